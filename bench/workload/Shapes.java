import java.util.*;
import java.util.concurrent.*;

/**
 * Builds one of the shapes that are hard for graph algorithms, prints READY, and idles until standard input closes.
 * Usage: java Shapes lru|list|islands|virtual MEGABYTES [SEED]. Compiles on JDK 8; virtual needs JDK 21.
 */
public class Shapes {
    static class Island { Island other; Object cargo; }

    static Object retained;

    public static void main(String[] args) throws Exception {
        long bytes = Long.parseLong(args[1]) * 1_000_000;
        Random random = new Random(args.length > 2 ? Long.parseLong(args[2]) : 1);
        switch (args[0]) {
            case "lru": lru((int) (bytes / 80), random); break;
            case "list": list((int) (bytes / 40)); break;
            case "islands": islands((int) (bytes / 80)); break;
            case "virtual": virtual((int) (bytes / 2000)); break;
            default: throw new IllegalArgumentException("unknown shape: " + args[0]);
        }
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    /** A cache in access order: a doubly linked list that crosses the hash table at random. 400 MB is 5 million entries. */
    static void lru(int count, Random random) {
        Map<Integer, Object> cache = new LinkedHashMap<>(16, 0.75f, true);
        for (int i = 0; i < count; i++) cache.put(i, new Object());
        for (int i = 0; i < 2 * count; i++) cache.get(random.nextInt(count));
        retained = cache;
    }

    /** A LinkedList. 400 MB is 10 million elements. */
    static void list(int count) {
        List<Object> list = new LinkedList<>();
        for (int i = 0; i < count; i++) list.add(new Object());
        retained = list;
    }

    /**
     * Dead pairs that refer to each other, each with a third object. 400 MB is 5 million. They are old by the
     * time they die, so they stay until a full collection: dump them with GC.heap_dump -all and no histogram.
     */
    static void islands(int count) {
        Island[] islands = new Island[count];
        for (int i = 0; i < count; i++) {
            Island island = islands[i] = new Island();
            island.other = new Island();
            island.other.other = island;
            island.other.cargo = new int[2];
        }
        retained = islands;
        System.gc();
        retained = null;
    }

    /** Parked virtual threads, each with an array that only its stack reaches. 400 MB is 200,000. */
    static void virtual(int count) throws Exception {
        CountDownLatch started = new CountDownLatch(count), never = new CountDownLatch(1);
        Executor threads = (Executor) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
        for (int i = 0; i < count; i++) {
            threads.execute(() -> {
                long[] onStack = new long[16];
                started.countDown();
                try { never.await(); } catch (InterruptedException e) { retained = onStack; }
            });
        }
        started.await();
        retained = never;
    }
}
