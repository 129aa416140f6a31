/** Runs Workload, and prints "STALL SECONDS" whenever a thread that wakes every millisecond was held up. */
public class Ticker {
    static final long NOTABLE_NANOS = 5_000_000;

    public static void main(String[] args) throws Exception {
        Thread ticker = new Thread(() -> {
            for (long last = System.nanoTime(), now; ; last = now) {
                java.util.concurrent.locks.LockSupport.parkNanos(1_000_000);
                now = System.nanoTime();
                if (now - last > NOTABLE_NANOS) System.out.println("STALL " + (now - last) / 1e9);
            }
        }, "ticker");
        ticker.setDaemon(true);
        ticker.start();
        Workload.main(args);
    }
}
