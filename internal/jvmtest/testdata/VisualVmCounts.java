import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.GCRoot;
import org.graalvm.visualvm.lib.jfluid.heap.Heap;
import org.graalvm.visualvm.lib.jfluid.heap.HeapFactory;
import org.graalvm.visualvm.lib.jfluid.heap.Instance;
import org.graalvm.visualvm.lib.jfluid.heap.JavaClass;
import org.graalvm.visualvm.lib.jfluid.heap.ThreadObjectGCRoot;

/** Prints what VisualVM's heap library finds in a dump: each class with its instances, and each stack frame. */
public class VisualVmCounts {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        for (JavaClass type : heap.getAllClasses()) {
            int rooted = 0;
            for (Instance instance : type.getInstances()) {
                rooted += instance.getNearestGCRootPointer() == null ? 0 : 1;
            }
            System.out.println("class " + type.getName() + " " + type.getInstancesCount() + " " + rooted);
        }
        for (GCRoot root : heap.getGCRoots()) {
            if (root instanceof ThreadObjectGCRoot) {
                for (StackTraceElement frame : ((ThreadObjectGCRoot) root).getStackTrace()) {
                    System.out.println("frame " + frame.getClassName() + "." + frame.getMethodName());
                }
            }
        }
    }
}
