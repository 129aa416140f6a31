import java.io.DataInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/**
 * Keeps a chain of LINKS objects while it troubles the collector.
 * Usage: java Busy churn|compact|exhaust|unload
 */
public class Busy {
    static final int LINKS = 100_000, SURVIVORS = 4000;

    static class Link { Link next; int position; byte[] payload; }
    static class Survivor { long value; }
    public static class Plugin { long a, b, c; }

    static final Link FIRST = new Link();
    static final Object[] RECENT = new Object[1 << 16];
    static final List<Object> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Link last = FIRST;
        for (int i = 1; i < LINKS; i++) {
            last = last.next = new Link();
            last.position = i;
            last.payload = new byte[i % 40];
            RECENT[i % RECENT.length] = new long[i % 8]; // garbage between the links, so that they are moved
        }
        switch (args[0]) {
            case "churn": repeat(Busy::churn); repeat(Busy::churn); break;
            case "compact": repeat(Busy::churn); repeat(System::gc); break;
            case "exhaust": while (true) KEPT.add(new long[1000]);
            case "unload": unload(); break;
            default: throw new IllegalArgumentException(args[0]);
        }
        Thread.sleep(300);
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static void repeat(Runnable step) {
        Thread thread = new Thread(() -> { while (true) step.run(); });
        thread.setDaemon(true);
        thread.start();
    }

    static void churn() {
        Random random = new Random();
        for (int i = 0; i < 100_000; i++) {
            RECENT[random.nextInt(RECENT.length)] = i % 2 == 0 ? new byte[random.nextInt(300)] : "text" + i;
        }
    }

    /** Leaves live objects between dead ones whose class a concurrent cycle has unloaded. */
    static void unload() throws Exception {
        Object[] mixed = mixWithPlugins();
        for (int i = 0; i < 30; i++) churn(); // makes them old
        for (int i = 0; i < mixed.length; i += 2) mixed[i] = null;
        KEPT.add(mixed);
        for (int i = 0; i < 3; i++) System.gc();
    }

    static Object[] mixWithPlugins() throws Exception {
        byte[] code;
        try (DataInputStream in = new DataInputStream(Busy.class.getResourceAsStream("Busy$Plugin.class"))) {
            in.readFully(code = new byte[in.available()]);
        }
        Class<?> plugin = new ClassLoader(null) {
            Class<?> define() { return defineClass("Busy$Plugin", code, 0, code.length); }
        }.define();
        Object[] mixed = new Object[2 * SURVIVORS];
        for (int i = 0; i < mixed.length; i++) mixed[i] = i % 2 == 0 ? plugin.getConstructor().newInstance() : new Survivor();
        return mixed;
    }
}
