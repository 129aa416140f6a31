import java.net.URL;
import java.net.URLClassLoader;
import java.security.Principal;
import java.util.*;
import java.util.concurrent.*;

/** Holds something for each recipe to find. Its argument is the home of a Tomcat. */
public class Recipes {
    static class Job implements Runnable {
        final byte[] payload = new byte[1000];

        public void run() {
            try { Thread.sleep(Long.MAX_VALUE); } catch (InterruptedException stopped) { }
        }
    }

    static class User implements Principal {
        final String name = "admin";

        public String getName() { return name; }
    }

    public static class Plugin { }

    static final List<Object> KEPT = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(2, task -> {
            Thread thread = new Thread(task, "billing");
            thread.setDaemon(true);
            return thread;
        });
        for (int i = 0; i < 42; i++) pool.submit(new Job());

        URL[] own = {Recipes.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < 3; i++) {
            KEPT.add(new URLClassLoader(own, null).loadClass("Recipes$Plugin").getConstructor().newInstance());
        }

        List<URL> jars = new ArrayList<>();
        for (String jar : "lib/catalina lib/servlet-api lib/tomcat-util lib/tomcat-api lib/tomcat-coyote bin/tomcat-juli".split(" ")) {
            jars.add(new java.io.File(args[0], jar + ".jar").toURI().toURL());
        }
        ClassLoader tomcat = new URLClassLoader(jars.toArray(new URL[0]));
        for (int i = 0; i < 7; i++) KEPT.add(session(tomcat, i));

        System.out.println("READY");
        while (System.in.read() >= 0) { }
    }

    /** Makes one session with a principal, four of ann and two, larger, of bob. */
    @SuppressWarnings("unchecked")
    static Object session(ClassLoader tomcat, int i) throws Exception {
        Class<?> type = tomcat.loadClass("org.apache.catalina.session.StandardSession");
        Object session = type.getConstructor(tomcat.loadClass("org.apache.catalina.Manager")).newInstance((Object) null);
        if (i == 0) type.getMethod("setPrincipal", Principal.class).invoke(session, new User());
        java.lang.reflect.Field field = type.getDeclaredField("attributes");
        field.setAccessible(true);
        Map<String, Object> attributes = (Map<String, Object>) field.get(session);
        attributes.put("user", i < 5 ? "ann" : "bob");
        attributes.put("cart", new byte[i < 5 ? 0 : 100_000]);
        return session;
    }
}
