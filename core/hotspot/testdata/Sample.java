import java.io.DataInputStream;
import java.lang.instrument.Instrumentation;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** A small heap with one case of each thing that a core shows. It is its own agent. */
public class Sample {
    static class Needle { int serial; String label; }

    interface Shape { }
    interface Round extends Shape { }
    static class Circle implements Round { double radius = 1.5; }
    static class Ring extends Circle { }
    static class Disc extends Circle { }

    /** Defined again by each loader, with no instance. */
    public static class Plugin { public static final long[] CARGO = new long[77]; }
    /** Only a stack reaches these. */
    static class Held { long value; }

    static boolean aBoolean = true;
    static byte aByte = -2;
    static char aChar = '\u6771';
    static short aShort = -300;
    static int anInt = 70_000;
    static long aLong = 1L << 40;
    static float aFloat = 0.25f;
    static double aDouble = -1e100;

    static final List<Object> KEPT = new ArrayList<>();
    static final byte[] LARGE = new byte[1_200_000];
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 1000; i++) {
            Needle needle = new Needle();
            needle.serial = i;
            needle.label = "needle-".concat(Integer.toString(i));
            KEPT.add(needle);
        }
        for (Shape shape : new Shape[] {new Circle(), new Circle(), new Ring(), new Disc()}) KEPT.add(shape);
        Instrumented.agent.retransformClasses(Circle.class);
        Instrumented.agent.retransformClasses(Ring.class);
        Instrumented.agent.retransformClasses(Ring.class);

        Runnable hold = new Runnable() { @Override public void run() { hold(); } };
        Thread holder = new Thread(hold, "holder");
        holder.setDaemon(true);
        holder.start();
        awaitParked(holder);
        if (args.length > 0) awaitParked((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, hold));

        KEPT.add(loadPlugin());
        for (int i = 0; i < 2; i++) System.gc();
        addWeakPlugin();
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static void hold() {
        Held held = new Held();
        while (sink == 0) LockSupport.park();
        sink = held.value;
    }

    static void awaitParked(Thread thread) throws InterruptedException {
        while (thread.getState() != Thread.State.WAITING) Thread.sleep(5);
        KEPT.add(thread);
    }

    static void addWeakPlugin() throws Exception { KEPT.add(new WeakReference<>(loadPlugin())); }

    static class PluginLoader extends ClassLoader {
        PluginLoader(byte[] code) {
            super(null);
            defineClass("Sample$Plugin", code, 0, code.length);
        }
    }

    static ClassLoader loadPlugin() throws Exception {
        try (DataInputStream in = new DataInputStream(Sample.class.getResourceAsStream("Sample$Plugin.class"))) {
            byte[] code = new byte[in.available()];
            in.readFully(code);
            return Class.forName("Sample$Plugin", true, new PluginLoader(code)).getClassLoader();
        }
    }
}

class Instrumented {
    static Instrumentation agent;

    public static void premain(String options, Instrumentation given) { agent = given; }
}
