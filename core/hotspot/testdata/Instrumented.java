import java.lang.instrument.Instrumentation;

/** Its own agent: retransforms Patched twice, and leaves the methods of Work in each state of compilation. */
public class Instrumented {
    static class Patched { }

    abstract static class Work {
        static int hot(int i) { int sum = 0; while (i > 0) { sum += i % 7; i /= 3; } return sum; }
        static int excluded(int i) { return i * 17 + 3; }
        static int cold(int i) { return i; }
        static native void foreign();
        abstract void missing();
    }

    static Instrumentation instrumentation;
    static volatile int sink;

    public static void premain(String options, Instrumentation given) { instrumentation = given; }

    public static void main(String[] args) throws Exception {
        instrumentation.retransformClasses(Patched.class);
        instrumentation.retransformClasses(Patched.class);
        sink = Work.cold(1);
        for (int i = 0; i < 200_000; i++) sink = Work.hot(i) + Work.excluded(i);
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }
}
