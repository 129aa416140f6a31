import java.net.URL;
import java.net.URLClassLoader;
import java.util.*;
import java.util.concurrent.*;

/** Plants the one leak that its argument names, prints READY and idles. "local" runs out of memory instead. */
public class Planted {
    interface Listener { void changed(); }
    static class Screen implements Listener { final byte[] pixels = new byte[2000]; public void changed() { } }
    static class Bus { final List<Listener> listeners = new CopyOnWriteArrayList<>(); }
    static class Message { final byte[] body = new byte[500]; }
    static class Link { Link next; final byte[] data = new byte[100]; }
    static class Handle {
        final byte[] buffer = new byte[2000];
        @Override protected void finalize() throws InterruptedException { Thread.sleep(Long.MAX_VALUE); }
    }
    public static class Plugin { static final byte[] TABLE = new byte[4 << 20]; }

    static final int COUNT = 10_000;
    static final Map<String, byte[]> CACHE = new HashMap<>();
    static final Bus BUS = new Bus();
    static final BlockingQueue<Message> OUTBOX = new LinkedBlockingQueue<>();
    static final ThreadLocal<List<Message>> HISTORY = ThreadLocal.withInitial(ArrayList::new);
    static final List<Object> PLUGINS = new ArrayList<>();
    static final ExecutorService POOL = Executors.newFixedThreadPool(4);
    static Link chain;
    static Object currentPlugin;

    public static void main(String[] args) throws Exception {
        for (int i = 0; i < COUNT; i++) plant(args[0], i);
        System.gc();
        System.out.println("READY");
        while (System.in.read() >= 0) { }
        System.exit(0);
    }

    static void plant(String leak, int i) throws Exception {
        switch (leak) {
            case "cache": CACHE.put("report-" + i, new byte[2000]); break;
            case "listeners": BUS.listeners.add(new Screen()); break;
            case "queue": for (int j = 0; j < 4; j++) OUTBOX.add(new Message()); break;
            case "threadlocal": POOL.submit(() -> { for (int j = 0; j < 4; j++) HISTORY.get().add(new Message()); }).get(); break;
            case "finalizer": new Handle(); break;
            case "chain": for (int j = 0; j < 20; j++) { Link link = new Link(); link.next = chain; chain = link; } break;
            case "plugins": if (i < 5) PLUGINS.add(currentPlugin = reload()); break;
            case "local": collect(); break;
            default: throw new IllegalArgumentException(leak);
        }
    }

    static Object reload() throws Exception {
        URL[] classPath = {Planted.class.getProtectionDomain().getCodeSource().getLocation()};
        return new URLClassLoader(classPath, null).loadClass("Planted$Plugin").getConstructor().newInstance();
    }

    static void collect() {
        List<Message> batch = new ArrayList<>();
        while (true) batch.add(new Message());
    }
}
