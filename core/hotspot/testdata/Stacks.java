import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Leaves threads in each kind of frame, each with a Held object that only its stack reaches. */
public class Stacks {
    static class Held { long value; }
    static class Shape { int sides() { return 3; } }
    static class Square extends Shape { @Override int sides() { return 4; } }
    static class Initializer { static { interpreted(0); } }

    static final int WARM_UP = 200_000;
    static final List<Thread> WAITING = new ArrayList<>();
    static volatile boolean spinning, thawed;
    static volatile long sink;

    public static void main(String[] args) throws Exception {
        start("interpreted", () -> interpreted(3));
        start("compiled", () -> { for (int i = WARM_UP; ; i--) outer(i); });
        start("deoptimized", () -> { Shape s = new Shape(); for (int i = WARM_UP; ; i--) speculate(s, i); });
        start("initializer", () -> new Initializer());
        start("reflection", () -> {
            try {
                Stacks.class.getDeclaredMethod("interpreted", int.class).invoke(null, 0);
            } catch (ReflectiveOperationException e) {
                throw new AssertionError(e);
            }
        });
        if (args.length > 0) startVirtualThreads();
        for (Thread t : WAITING) while (t.getState() != Thread.State.WAITING) Thread.sleep(5);
        Class.forName("Stacks$Square").getDeclaredConstructor().newInstance();

        start("running", () -> spin(new Held()));
        while (!spinning) Thread.sleep(5);
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static void start(String name, Runnable body) {
        Thread t = new Thread(body, name);
        t.setDaemon(true);
        t.start();
        WAITING.add(t);
    }

    static void park() {
        while (true) LockSupport.park();
    }

    static void interpreted(int depth) {
        Held held = new Held();
        if (depth == 0) park();
        else interpreted(depth - 1);
        sink = held.value;
    }

    static void outer(int i) {
        Held held = new Held();
        middle(held, i);
        sink = held.value;
    }

    static void middle(Held held, int i) {
        inner(held, i);
    }

    static void inner(Held held, int i) {
        held.value = leaf(held, i);
    }

    /** The test keeps this from being inlined, so that its callers see one path only. */
    static int leaf(Object escaping, int i) {
        if (i == 0) park();
        return i;
    }

    /** Compiled while Shape has no subclass, which main then loads. */
    static void speculate(Shape s, int i) {
        Held held = new Held();
        sink = leaf(held, i) + s.sides() + held.value;
    }

    static void spin(Held held) {
        for (long n = 0; ; n++) {
            held.value += leaf(held, 1) + System.nanoTime();
            if (n == WARM_UP) spinning = true;
        }
    }

    static void startVirtualThreads() throws Exception {
        Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        Runnable[] bodies = {() -> interpreted(3), () -> { for (int i = WARM_UP; ; i--) outer(i); }, () -> thaw(40)};
        String[] names = {"virtual interpreted", "virtual compiled", "virtual mounted"};
        for (int i = 0; i < bodies.length; i++) {
            Thread t = (Thread) start.invoke(null, bodies[i]);
            t.setName(names[i]);
            if (i < 2) WAITING.add(t);
        }
        while (!thawed) Thread.sleep(5);
    }

    /** After a yield only the innermost frames return to a stack. The read then keeps them there. */
    static void thaw(int depth) {
        Held held = new Held();
        if (depth > 0) {
            thaw(depth - 1);
        } else {
            Thread.yield();
            thawed = true;
            try {
                new java.io.FileInputStream(java.io.FileDescriptor.in).read();
            } catch (java.io.IOException e) {
                throw new AssertionError(e);
            }
        }
        sink = held.value;
    }
}
