import java.lang.reflect.Field;
import java.net.URI;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds an instance of each class whose size is hard to work out: the JDK's own, with their padded and
 * injected fields, and hierarchies that leave holes. Prints READY, and idles until standard input closes.
 * Its argument is the number of virtual threads to park, where the JDK has them.
 */
public class Shapes {
    static class A { byte a; }
    static class B extends A { byte b; }
    static class C extends B { long c; }
    static class D extends C { short d; Object e; }
    static class E extends D { byte f; double g; int h; }
    static class F { long a; }
    static class G extends F { int b; }
    static class H extends G { Object c; long d; char e; }
    static class Worker extends Thread { byte a; }
    static class SubWorker extends Worker { long b; int c; }
    static class SubSubWorker extends SubWorker { }
    static class Loader extends ClassLoader { byte a; }
    static class Statics { static byte a; static long b; static Object c; static short d; }
    /** HotSpot writes the supplementary character as two surrogates. */
    static class Names { int gr\u00f6\u00dfe, \ud835\udc65; }

    static final List<Object> HELD = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        sun.misc.Unsafe unsafe = (sun.misc.Unsafe) field.get(null);
        for (Class<?> shape : Shapes.class.getDeclaredClasses()) HELD.add(unsafe.allocateInstance(shape));
        for (String name : jdkClasses()) {
            try {
                HELD.add(unsafe.allocateInstance(Class.forName(name)));
            } catch (Throwable abstractOrUnusable) {
                continue;
            }
        }
        parkVirtualThreads(Integer.parseInt(args[0]));
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static List<String> jdkClasses() throws Exception {
        Path jar = Paths.get(System.getProperty("java.home"), "lib", "rt.jar");
        Path root = Files.exists(jar)
            ? FileSystems.newFileSystem(jar, (ClassLoader) null).getPath("/")
            : FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules/java.base");
        List<String> names = new ArrayList<>();
        Files.walk(root).map(path -> root.relativize(path).toString())
            .filter(path -> path.matches("(java/(lang|util)|jdk/internal/(vm|loader|reflect))/.*\\.class"))
            .forEach(path -> names.add(path.replace(".class", "").replace('/', '.')));
        return names;
    }

    static void parkVirtualThreads(int count) throws Exception {
        java.lang.reflect.Method start;
        try {
            start = Thread.class.getMethod("startVirtualThread", Runnable.class);
        } catch (NoSuchMethodException before21) {
            return;
        }
        CountDownLatch started = new CountDownLatch(count);
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int depth = i % 20;
            threads.add((Thread) start.invoke(null, (Runnable) () -> park(depth, started)));
        }
        started.await();
        for (Thread thread : threads) {
            while (thread.getState() != Thread.State.WAITING) Thread.yield();
        }
        HELD.add(threads);
    }

    static void park(int depth, CountDownLatch started) {
        if (depth > 0) park(depth - 1, started);
        started.countDown();
        while (true) LockSupport.park();
    }
}
