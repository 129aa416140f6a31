import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/**
 * "virtual N" parks N virtual threads, prints READY and idles until standard input closes; it needs JDK 21.
 * "oom" fills a local list in the thread "importer" until the heap is full.
 */
public class Stacks {
    static final ThreadLocal<long[]> REQUEST = new ThreadLocal<>();
    static final List<Thread> THREADS = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        if (args[0].equals("oom")) {
            new Thread(Stacks::fill, "importer").start();
            return;
        }
        ThreadFactory virtual = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory")
            .invoke(Thread.class.getMethod("ofVirtual").invoke(null));
        for (int i = Integer.parseInt(args[1]); i > 0; i--) THREADS.add(virtual.newThread(Stacks::serve));
        for (Thread t : THREADS) t.start();
        for (Thread t : THREADS) while (t.getState() != Thread.State.WAITING) Thread.sleep(1);
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static void fill() {
        List<byte[]> rows = new ArrayList<>();
        while (true) rows.add(new byte[1 << 16]);
    }

    static void serve() {
        REQUEST.set(new long[8]);
        for (int[] state = new int[28]; ; state[0]++) LockSupport.park();
    }
}
