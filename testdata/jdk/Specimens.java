import java.io.File;
import java.io.RandomAccessFile;
import java.lang.ref.*;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.LockSupport;

/**
 * Holds a specimen of each JDK class that heapscan knows, beside what the JVM itself says of it.
 * Prints READY and idles until standard input closes. Compiles on JDK 8 and later.
 */
public class Specimens {
    /** The method names what to ask of the subject. A newline separates the parts of the answer. */
    static class Specimen { String method, name, answer; Object subject; Specimen next; }

    enum Color { RED, GREEN { }, BLUE }

    /** Its own fields hide those of its superclass. */
    static class ShadowMap extends HashMap<Object, Object> { int size = 99; Object table = "decoy"; }
    static class ShadowThread extends Thread {
        final Object name = "decoy";
        ShadowThread(Runnable task) { super(task); }
    }
    static class ShadowReference extends SoftReference<Object> {
        final Object referent = "decoy";
        ShadowReference(Object held) { super(held); }
    }

    static final ThreadLocal<String> USER = new ThreadLocal<>();
    static Specimen first;

    public static void main(String[] args) throws Exception {
        values();
        sequences();
        maps();
        resizingMap();
        smallAndWrapped();
        threads();
        loaders();
        buffers();
        System.setProperty("specimen", "Z\u00fcrich");
        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    static void add(String method, String name, Object subject, Object answer) {
        Specimen s = new Specimen();
        s.method = method;
        s.name = name;
        s.subject = subject;
        s.answer = answer.toString();
        s.next = first;
        first = s;
    }

    static String label(Object o) {
        if (o instanceof Map.Entry) return label(((Map.Entry<?, ?>) o).getKey()) + "=" + label(((Map.Entry<?, ?>) o).getValue());
        return o instanceof String ? "\"" + o + "\"" : o instanceof Character ? "'" + o + "'" : String.valueOf(o);
    }

    /** Records the size and entries; the method is "ordered" if their order is defined. */
    static void collection(String method, String family, Object c) {
        Collection<?> entries = c instanceof Map ? ((Map<?, ?>) c).entrySet() : (Collection<?>) c;
        StringBuilder answer = new StringBuilder(family + " " + entries.size());
        for (Object entry : entries) answer.append('\n').append(label(entry));
        add(method, c.getClass().getName(), c, answer);
    }

    static void ordered(String family, Object... all) { for (Object c : all) collection("ordered", family, c); }

    static void unordered(String family, Object... all) { for (Object c : all) collection("unordered", family, c); }

    static <C extends Collection<Object>> C fill(C c, int n) {
        for (int i = 0; i < n; i++) c.add("e" + i * 7 % n);
        return c;
    }

    static <M extends Map<Object, Object>> M fill(M m, int n) {
        for (int i = 0; i < n; i++) m.put("k" + i * 7 % n, 1000 + i);
        return m;
    }

    /** Adds 32 keys of one hash code, which makes a tree of their bucket. */
    static <M extends Map<Object, Object>> M collide(M m) {
        for (int i = 32; i < 64; i++) m.put(Integer.toBinaryString(i).replace("0", "Aa").replace("1", "BB"), 2000 + i);
        return m;
    }

    /** Takes from the head and adds at the tail, until a ring has wrapped around. */
    static Queue<Object> rotate(Queue<Object> q) {
        fill(q, 6);
        for (int i = 0; i < 13; i++) q.add(q.remove());
        return q;
    }

    static void values() {
        for (Object box : new Object[] {true, 'x', (byte) -1, (short) -300, -70000, 1L << 40, 1.5f, -2.25, Color.RED, Color.GREEN}) {
            add("label", box.getClass().getName(), box, label(box));
        }
        for (Class<?> c : new Class<?>[] {int.class, char.class, void.class, Color.class, byte[].class}) {
            add("label", "class", c, c.getTypeName() + ".class");
        }
        add("label", "thread local", USER, "Specimens.USER");
        for (String text : new String[] {"", "plain", "Z\u00fcrich", "\u6771\u4eac", "a\ud83d\ude00b"}) {
            StringBuilder points = new StringBuilder();
            text.codePoints().forEach(point -> points.append(point).append(' '));
            add("text", "String", text, points);
            add("text", "StringBuilder", new StringBuilder(40).append(text), points);
            add("text", "StringBuffer", new StringBuffer(40).append(text), points);
            add("text", "char[]", text.toCharArray(), points);
        }
        add("referent", "soft", new ShadowReference(Color.RED), "soft RED");
        add("referent", "weak", new WeakReference<>(Color.RED), "weak RED");
        add("referent", "phantom", new PhantomReference<>(Color.RED, new ReferenceQueue<>()), "weak RED");
        add("referent", "none", new Object(), "strong null");
    }

    static void sequences() {
        for (int n : new int[] {0, 1, 20}) {
            ordered("list", fill(new ArrayList<>(), n), fill(new Vector<>(), n), fill(new Stack<>(), n),
                fill(new LinkedList<>(), n), fill(new CopyOnWriteArrayList<>(), n));
            ordered("queue", fill(new ArrayDeque<>(), n), fill(new PriorityQueue<>(), n), fill(new PriorityBlockingQueue<>(), n),
                fill(new ArrayBlockingQueue<>(20), n), fill(new LinkedBlockingQueue<>(), n), fill(new LinkedBlockingDeque<>(), n),
                fill(new ConcurrentLinkedQueue<>(), n), fill(new ConcurrentLinkedDeque<>(), n), fill(new LinkedTransferQueue<>(), n));
            ordered("set", fill(new LinkedHashSet<>(), n), fill(new TreeSet<>(), n), fill(new ConcurrentSkipListSet<>(), n),
                fill(new CopyOnWriteArraySet<>(), n));
            unordered("set", fill(new HashSet<>(), n), fill(ConcurrentHashMap.newKeySet(), n),
                fill(Collections.newSetFromMap(new IdentityHashMap<>()), n));
        }
        ordered("list", Arrays.asList("a", null, "c"), new ArrayList<>(Arrays.asList(null, "b")), new LinkedList<>(Arrays.asList("a", null, "c")));
        ordered("queue", rotate(new ArrayDeque<>()), rotate(new ArrayBlockingQueue<>(8)), rotate(new LinkedBlockingQueue<>()),
            rotate(new ConcurrentLinkedQueue<>()), rotate(new ConcurrentLinkedDeque<>()), rotate(new LinkedTransferQueue<>()));
        Deque<Object> pushed = new ConcurrentLinkedDeque<>();
        pushed.push("a");
        add("ordered", "a deque whose head lags", pushed, "queue 1\n\"a\"");
        ordered("set", EnumSet.of(Color.RED, Color.BLUE), EnumSet.of(Character.UnicodeScript.LATIN, Character.UnicodeScript.UNKNOWN));
        add("capacity", "ArrayList", fill(new ArrayList<>(50), 3), 50);
        add("capacity", "HashSet", fill(new HashSet<>(64), 3), 64);
        add("capacity", "IdentityHashMap", new IdentityHashMap<>(), 32);
        add("capacity", "TreeMap", fill(new TreeMap<>(), 3), 0);
    }

    static void maps() {
        for (int n : new int[] {0, 1, 40}) {
            unordered("map", fill(new HashMap<>(), n), fill(new ShadowMap(), n), fill(new Hashtable<>(), n), fill(new Properties(), n),
                fill(new IdentityHashMap<>(), n), fill(new ConcurrentHashMap<>(), n));
            ordered("map", fill(new LinkedHashMap<>(), n), fill(new TreeMap<>(), n), fill(new ConcurrentSkipListMap<>(), n));
        }
        unordered("map", collide(new HashMap<>()), collide(new ConcurrentHashMap<>()));
        Map<Object, Object> recent = collide(fill(new LinkedHashMap<>(16, 0.75f, true), 10));
        recent.get("k3");
        ordered("map", recent);
        Map<Object, Object> weak = new WeakHashMap<>();
        weak.put(Color.RED, "r");
        for (Map<Object, Object> m : Arrays.asList(weak, new HashMap<>(), new IdentityHashMap<>())) {
            m.put(null, "null key");
            m.put("null value", null);
            unordered("map", m);
        }
        Map<Color, String> colors = new EnumMap<>(Color.class);
        colors.put(Color.BLUE, "b");
        colors.put(Color.GREEN, null);
        ordered("map", colors);

        Map<Object, Object> stale = new WeakHashMap<>();
        stale.put(new Object(), "orphan");
        System.gc();
        add("ordered", "a cleared key", stale, "map 1\nstale=\"orphan\"");
    }

    /** One thread holds a bucket in the middle, so another gets stuck there while it moves the table. */
    static void resizingMap() throws Exception {
        Map<Object, Object> m = new ConcurrentHashMap<>();
        for (int i = 0; i < 11; i++) m.put(i * 3, "v" + i);
        until(Thread.State.WAITING, new Thread(() -> m.compute(6, (k, v) -> park(m))));
        until(Thread.State.BLOCKED, new Thread(() -> m.put(31, "last")));
        unordered("map", m);
    }

    static void smallAndWrapped() throws Exception {
        ordered("list", Collections.emptyList(), Collections.singletonList("a"), Collections.singletonList(null),
            Collections.unmodifiableList(Collections.synchronizedList(fill(new LinkedList<>(), 3))),
            Collections.checkedList(fill(new ArrayList<>(), 3), Object.class));
        ordered("set", Collections.emptySet(), Collections.singleton("a"), Collections.unmodifiableSortedSet(fill(new TreeSet<>(), 3)));
        ordered("queue", Collections.asLifoQueue(fill(new ArrayDeque<>(), 3)));
        ordered("map", Collections.emptyMap(), Collections.singletonMap("k", "v"), Collections.synchronizedMap(fill(new TreeMap<>(), 3)),
            Collections.unmodifiableMap(fill(new LinkedHashMap<>(), 3)), Collections.checkedMap(fill(new TreeMap<>(), 3), Object.class, Object.class));
        if (!since(11)) return;
        for (int n : new int[] {0, 1, 2, 5}) {
            ordered("list", List.class.getMethod("copyOf", Collection.class).invoke(null, fill(new ArrayList<>(), n)));
            unordered("set", Set.class.getMethod("copyOf", Collection.class).invoke(null, fill(new ArrayList<>(), n)));
            unordered("map", Map.class.getMethod("copyOf", Map.class).invoke(null, fill(new HashMap<>(), n)));
        }
    }

    static boolean since(int version) {
        return Double.parseDouble(System.getProperty("java.specification.version")) >= version;
    }

    static Object park(Object blocker) { while (true) LockSupport.park(blocker); }

    static Thread until(Thread.State state, Thread t) throws InterruptedException {
        t.setDaemon(true);
        t.start();
        while (t.getState() != state) Thread.sleep(1);
        return t;
    }

    static void threads() throws Exception {
        Runnable parks = () -> { USER.set("ada"); park(Color.RED); };
        Runnable sleeps = () -> { while (true) LockSupport.parkNanos(1L << 60); };
        Runnable locks = () -> { synchronized (Color.BLUE) { park(null); } };
        Thread worker = until(Thread.State.WAITING, new ShadowThread(parks));
        worker.setName("w\u00f6rker");
        add("locals", "platform", worker, "Specimens.USER=\"ada\"");
        List<Thread> all = new ArrayList<>(Arrays.asList(worker, new Thread(), until(Thread.State.TERMINATED, new Thread()),
            until(Thread.State.TIMED_WAITING, new Thread(sleeps)), until(Thread.State.WAITING, new Thread(locks)),
            until(Thread.State.BLOCKED, new Thread(locks))));
        int platform = all.size();
        if (since(21)) {
            ThreadFactory virtual = (ThreadFactory) Class.forName("java.lang.Thread$Builder").getMethod("factory")
                .invoke(Thread.class.getMethod("ofVirtual").invoke(null));
            all.addAll(Arrays.asList(virtual.newThread(parks), until(Thread.State.WAITING, virtual.newThread(parks)),
                until(Thread.State.TIMED_WAITING, virtual.newThread(sleeps)), until(Thread.State.TERMINATED, virtual.newThread(() -> { }))));
        }
        for (Thread t : all) {
            add("thread", t.toString(), t, t.getName() + " " + t.getId() + " " + t.getState() + " " + t.isDaemon() + " "
                + (all.indexOf(t) >= platform) + " " + (t.getContextClassLoader() != null));
        }
    }

    static void loaders() throws Exception {
        URL[] path = {new URL("file:/plugins/a.jar")};
        URLClassLoader closed = new URLClassLoader(path);
        closed.close();
        add("loader", "open", new URLClassLoader(path), "/plugins/a.jar  false");
        add("loader", "closed", closed, "/plugins/a.jar CLOSED true");
        if (since(9)) add("loader", "named", ClassLoader.getSystemClassLoader(), "app  false");
    }

    static void buffers() throws Exception {
        ByteBuffer allocated = ByteBuffer.allocateDirect(4096);
        add("buffer", "allocated", allocated, "allocated 4096");
        add("buffer", "view", allocated.asReadOnlyBuffer(), "view 4096");
        File file = File.createTempFile("specimen", null);
        try (RandomAccessFile open = new RandomAccessFile(file, "rw")) {
            ByteBuffer mapped = open.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 8192);
            add("buffer", "mapped", mapped, "mapped 8192");
            add("buffer", "view of mapped", mapped.duplicate(), "view 8192");
        }
        file.delete();
    }
}
