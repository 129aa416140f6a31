import java.io.FileOutputStream;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * With the argument "busy", does what a careless debugger breaks: starts threads, takes SIGSEGV for
 * NullPointerException, and allocates. With "collecting" it is nearly always in a full collection; else it idles.
 * It adds a byte to the file "beats" whenever every worker has made progress, and halts on a wrong result.
 */
public class Busy {
    static class Needle { int serial; }

    static final Needle[] NEEDLES = new Needle[1000];
    static final long[][] BALLAST = new long[200_000][8];
    static volatile Needle absent;
    static volatile Object garbage;

    public static void main(String[] args) throws Exception {
        Thread.setDefaultUncaughtExceptionHandler((t, e) -> Runtime.getRuntime().halt(1));
        for (int i = 0; i < NEEDLES.length; i++) (NEEDLES[i] = new Needle()).serial = i;
        Runnable[] steps = args[0].equals("busy") ? new Runnable[] {Busy::churn, Busy::fault, Busy::allocate}
            : args[0].equals("collecting") ? new Runnable[] {Busy::collect} : new Runnable[0];
        AtomicLongArray progress = new AtomicLongArray(steps.length);
        for (int i = 0; i < steps.length; i++) {
            int worker = i;
            start(() -> { for (; ; progress.incrementAndGet(worker)) steps[worker].run(); });
        }
        FileOutputStream beats = new FileOutputStream("beats");
        start(() -> {
            try {
                for (; ; beats.write(1), Thread.sleep(2)) {
                    for (int i = 0; i < steps.length; i++) {
                        for (long seen = progress.get(i); progress.get(i) == seen; ) Thread.sleep(1);
                    }
                }
            } catch (Exception e) {
                throw new AssertionError(e);
            }
        });
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static Thread start(Runnable body) {
        Thread t = new Thread(body);
        t.setDaemon(true);
        t.start();
        return t;
    }

    static void collect() {
        System.gc();
        java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
    }

    static void churn() {
        try {
            start(Busy::fault).join();
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    static void fault() {
        try {
            throw new AssertionError("read " + absent.serial + " through null");
        } catch (NullPointerException expected) {
            garbage = expected;
        }
    }

    static void allocate() {
        for (int i = 0; i < NEEDLES.length; i++) {
            garbage = new byte[i % 64];
            if (NEEDLES[i].serial != i) throw new AssertionError("needle " + i + " changed");
        }
        Thread.yield();
    }
}
