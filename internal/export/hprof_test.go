package export_test

import (
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// values returns an object's elements, or the fields that its class declares in Java.
func values(h *heap.Heap, o heap.Object) (all []heap.Value) {
	for i := range int(o.Length) {
		all = append(all, h.Element(o, i))
	}
	for _, field := range h.Fields(o.Class) {
		if !strings.HasPrefix(field.Name, "<") {
			all = append(all, h.Read(o, field))
		}
	}
	return all
}

// dumpedName returns the name of an object's class. HPROF names an array of primitives, even a filler, by its elements.
func dumpedName(h *heap.Heap, o heap.Object) string {
	class := h.Class(o.Class)
	if class.Elem > heap.Ref {
		return class.Elem.String() + "[]"
	}
	return class.Name
}

// checkSame fails unless a dump has the objects, statics, roots and stacks of a snapshot.
func checkSame(t *testing.T, snap, dump *snapshot.Snapshot) {
	t.Helper()
	from, to := must(snap.Objects(t.Context())), must(dump.Objects(t.Context()))
	a, b := from.Heap(), to.Heap()
	if from.Len() != to.Len() || len(dump.Warnings()) > 0 {
		t.Errorf("%d objects became %d, with the warnings %v", from.Len(), to.Len(), dump.Warnings())
	}
	for n := range heap.Node(from.Len()) {
		want := from.Object(n)
		got, ok := to.Find(want.Addr)
		if !ok || dumpedName(b, got) != dumpedName(a, want) {
			t.Fatalf("the %s at %s is missing", dumpedName(a, want), want.Addr)
		}
		if class := a.ClassAt(want.Addr); class != heap.NoClass {
			was, is := a.Class(class), b.Class(b.ClassAt(want.Addr))
			if is.Name != was.Name || is.Loader != was.Loader || !slices.Equal(is.Statics[:len(was.Statics)], was.Statics) {
				t.Fatalf("%+v became %+v", was, is)
			}
		} else if !slices.Equal(values(b, got), values(a, want)) {
			t.Fatalf("the %s at %s had %v, and has %v", dumpedName(a, want), want.Addr, values(a, want), values(b, got))
		}
	}
	if was, is := stacks(t, snap), stacks(t, dump); !maps.EqualFunc(was, is, slices.Equal) {
		t.Errorf("the stacks %v became %v", was, is)
	}
	was, _ := reachable(t, snap)
	if is, _ := reachable(t, dump); is < was*995/1000 || is > was {
		t.Errorf("%d objects were reachable, and %d are", was, is)
	}
}

func stacks(t *testing.T, snap *snapshot.Snapshot) map[heap.Addr][]heap.Frame {
	t.Helper()
	roots, byThread := must(snap.Source().Roots(t.Context())), map[heap.Addr][]heap.Frame{}
	for _, thread := range roots.Threads {
		for _, frame := range thread.Frames {
			byThread[thread.Addr] = append(byThread[thread.Addr], roots.Frames[frame])
		}
	}
	return byThread
}

func TestHPROFKeepsEveryValue(t *testing.T) {
	const long = 1<<16 + 3 // is written in pieces
	b := sagen.NewBuilder()
	base := b.Class("app.Base", "byte b", "long j", "next")
	leaf := b.Class("app.Läuf😀", "char c", "float f", "next").Extends(base).LoadedBy(b.Loader("app.Loader")).Static("name", "€")
	x := leaf.New("b", -1, "j", 1<<40, "c", 'x', "f", 0.5, "next", base.New())
	for _, element := range []string{"boolean", "char", "short", "int", "long", "float", "double"} {
		b.Root(b.Array(element, 1, 0, 1), b.NewArray(element, long).SetAt(1, 1).SetAt(long-1, 1))
	}
	b.Root(b.NewArray("app.Base", long).SetAt(long-1, x), b.Objects())
	b.Thread("main").Frame("app.Main", "wait", -1).Frame("app.Main", "run", 7, b.Weak(b.Box(3)))
	b.String("garbage")

	for _, kind := range []sagen.Kind{sagen.HPROF, sagen.Core} {
		snap := generated(t, b.Heap(), kind)
		checkSame(t, snap, open(t, dumpOf(t, snap)))
	}
}

func TestHPROFOfRealDumps(t *testing.T) {
	for _, path := range must(filepath.Glob(jvmtest.Path(t, "testdata/*.hprof*"))) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			snap := open(t, path)
			checkSame(t, snap, open(t, dumpOf(t, snap)))
		})
	}
}

func TestHPROFOfRealCores(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("cores are captured on Linux x86-64")
	}
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		vm := jdk.Start(t, jvmtest.Program{Source: jvmtest.Workload, Args: []string{"service", "1"}})
		histogram := vm.Histogram(t)
		core := create(t, t.TempDir(), "core")
		if err := snapshot.Capture(t.Context(), snapshot.JVM{PID: vm.PID}, core, filepath.Dir(core.Name())); err != nil {
			t.Fatal(err)
		}
		snap := open(t, core.Name())
		dump := dumpOf(t, snap)
		checkSame(t, snap, open(t, dump))

		want := map[string]int64{}
		objects := snap.Indexed()
		for n := range heap.Node(objects.Len()) {
			if o := objects.Object(n); objects.Heap().ClassAt(o.Addr) == heap.NoClass {
				want[dumpedName(objects.Heap(), o)]++
			}
		}
		seen := jvmtest.VisualVM(t, dump)
		for class, count := range want {
			if seen.Counts[class] != count {
				t.Errorf("VisualVM finds %d of %s, and the core has %d", seen.Counts[class], class, count)
			}
		}
		const needle = "Workload$Needle"
		if seen.Counts[needle] != histogram[needle].Count || seen.Rooted[needle] != histogram[needle].Count || !slices.Contains(seen.Frames, "Workload.main") {
			t.Errorf("VisualVM finds %d needles, %d with a path from a root, and the frames %v", seen.Counts[needle], seen.Rooted[needle], seen.Frames)
		}
	})
}
