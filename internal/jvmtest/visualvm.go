package jvmtest

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
)

// debianHeapJar is where Debian's package visualvm has the heap library.
const debianHeapJar = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"

// Seen is what VisualVM finds in a dump. Classes without instances are left out.
type Seen struct {
	Counts map[string]int64 // instances by [heap.Class.Name]; class objects are not among them
	Rooted map[string]int64 // those with a path from a GC root
	Frames []string         // of all threads, as "Main.run"
}

// VisualVM reads a dump with VisualVM's heap library, which leaves its cache
// beside the file. The library is VISUALVM_HEAP_JAR, or Debian's.
func VisualVM(tb testing.TB, dump string) Seen {
	tb.Helper()
	jdk, jar := AtLeast(tb, 17), cmp.Or(os.Getenv("VISUALVM_HEAP_JAR"), debianHeapJar)
	if _, err := os.Stat(jar); err != nil {
		Lack(tb, "VisualVM's heap library (install visualvm, or set VISUALVM_HEAP_JAR)")
	}
	classes := jdk.Compile(tb, "internal/jvmtest/testdata/VisualVmCounts.java", "-cp", jar)
	seen := Seen{Counts: map[string]int64{}, Rooted: map[string]int64{}}
	for line := range strings.Lines(Run(tb, jdk.Tool("java"), "-cp", classes+string(os.PathListSeparator)+jar, "VisualVmCounts", dump)) {
		var name string
		var count, rooted int64
		if _, err := fmt.Sscanf(line, "frame %s", &name); err == nil {
			seen.Frames = append(seen.Frames, name)
		} else if _, err := fmt.Sscanf(line, "class %s %d %d", &name, &count, &rooted); err == nil && count > 0 {
			seen.Counts[heap.JavaName(name)] += count
			seen.Rooted[heap.JavaName(name)] += rooted
		}
	}
	return seen
}
