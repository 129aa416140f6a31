package jdk_test

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/snapshot"
)

func open(t *testing.T, path string) *jdk.Reader {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, snapshot.Options{IndexDir: t.TempDir()})
	return read(t, snap, err)
}

func read(t *testing.T, snap *snapshot.Snapshot, err error) *jdk.Reader {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	objects, err := snap.Objects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return jdk.New(objects.Heap())
}

func TestSpecimensOfTheFixture(t *testing.T) {
	checkSpecimens(t, open(t, jvmtest.Path(t, "testdata/jdk/specimens.hprof.zst")))
}

func TestSpecimensOfRealJVMs(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, j jvmtest.JDK) {
		t.Helper()
		vm := j.Start(t, jvmtest.Program{Source: "testdata/jdk/Specimens.java"})
		checkSpecimens(t, open(t, vm.HeapDump(t)))
		if runtime.GOOS == "linux" { // a core has the machine's byte order, and the JVM's own layout
			core, err := snapshot.OpenLive(t.Context(), snapshot.JVM{PID: vm.PID}, snapshot.Options{IndexDir: t.TempDir()})
			checkSpecimens(t, read(t, core, err))
		}
	})
}

// checkSpecimens compares what the reader says of each specimen with what the JVM said.
func checkSpecimens(t *testing.T, r *jdk.Reader) {
	t.Helper()
	count := 0
	specimen, ok := r.Find(r.Class(r.Named("Specimens")[0]).Static("first").Addr())
	for ; ok; specimen, ok = r.Follow(specimen, "next") {
		text := func(field string) string { return r.TextAt(r.Get(specimen, field).Addr(), 0) }
		subject, _ := r.Follow(specimen, "subject")
		method := text("method")
		got, want := strings.Split(ask(r, method, subject), "\n"), strings.Split(text("answer"), "\n")
		if method == "unordered" {
			slices.Sort(got)
			slices.Sort(want)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s of %s:\n got %q\nwant %q", method, text("name"), got, want)
		}
		if c, ok := r.Collection(subject); ok {
			checkIndexing(t, text("name"), c)
			checkSteps(t, r, subject)
		}
		count++
	}
	if count < 150 {
		t.Errorf("found only %d specimens", count)
	}
	if got := r.Properties()["specimen"]; got != "Zürich" {
		t.Errorf("the system property is %q", got)
	}
}

func ask(r *jdk.Reader, method string, o heap.Object) string {
	switch method {
	case "label":
		return r.Label(o.Addr)
	case "text":
		text, _ := r.Text(o, 0)
		var points strings.Builder
		for _, point := range text {
			fmt.Fprint(&points, point, " ")
		}
		return points.String()
	case "referent":
		field, strength := jdk.Referent(r.Catalog, o.Class)
		return fmt.Sprint(strength, " ", r.Label(r.Read(o, field).Addr()))
	case "capacity":
		c, _ := r.Collection(o)
		return strconv.Itoa(c.Capacity())
	case "thread":
		t, _ := r.Thread(o)
		return fmt.Sprintf("%s %d %s %t %t %t", t.Name, t.ID, t.State, t.Daemon, t.Virtual, t.ContextLoader != 0)
	case "locals":
		t, _ := r.Thread(o)
		return strings.Join(entries(r, t.Locals[0]), "\n")
	case "loader":
		l, _ := r.Loader(o)
		return fmt.Sprintf("%s %s %t", l.Label, l.State, l.Stopped)
	case "buffer":
		memory, capacity := r.Buffer(o)
		return fmt.Sprint(memory, " ", capacity)
	}
	c, ok := r.Collection(o)
	if !ok {
		return "no collection"
	}
	return strings.Join(append([]string{fmt.Sprint(c.Family, " ", c.Size())}, entries(r, o.Addr)...), "\n")
}

func entries(r *jdk.Reader, collection heap.Addr) (labels []string) {
	c, ok := r.CollectionAt(collection)
	if !ok {
		return nil
	}
	for e := range c.All() {
		switch {
		case e.Stale:
			labels = append(labels, "stale="+r.Label(e.Value))
		case c.Family == jdk.Map:
			labels = append(labels, r.Label(e.Key)+"="+r.Label(e.Value))
		default:
			labels = append(labels, r.Label(e.Value))
		}
	}
	return labels
}

func checkIndexing(t *testing.T, name string, c jdk.Collection) {
	t.Helper()
	all := slices.Collect(c.All())
	for i := -1; i <= len(all); i++ {
		if got, ok := c.At(i); ok != (0 <= i && i < len(all)) || ok && got != all[i] {
			t.Errorf("%s: At(%d) = %v, %t; the entries are %v", name, i, got, ok, all)
		}
	}
}

// checkSteps folds a shortest path to each key, value and element of a collection.
func checkSteps(t *testing.T, r *jdk.Reader, collection heap.Object) {
	t.Helper()
	c, _ := r.Collection(collection)
	name := r.Class(collection.Class).Name
	if strings.Contains(name, "Enum") { // the constants are held by their class
		return
	}
	for index, e := range slices.Collect(c.All()) {
		holds := map[jdk.Hold]heap.Addr{jdk.AsElement: e.Value}
		if c.Family == jdk.Map {
			holds = map[jdk.Hold]heap.Addr{jdk.AsKey: e.Key, jdk.AsValue: e.Value}
		}
		for hold, held := range holds {
			if held == 0 {
				continue
			}
			path := shortestPath(r, collection, held)
			got, ok := r.Step(len(path), func(i int) heap.Object { return path[i] })
			want := jdk.Step{Hops: len(path) - 1, Hold: hold, Index: -1, Entry: e}
			// These queues have no count, so a path from their tail gives no index.
			uncounted := strings.Contains(name, "ConcurrentLinked") || strings.Contains(name, "Transfer")
			if c.Family == jdk.List || c.Family == jdk.Queue && (!uncounted || got.Index >= 0) {
				want.Index = index
			}
			if !ok || got != want {
				t.Errorf("%s: the step to %s is %+v, %t; want %+v", name, r.Label(held), got, ok, want)
			}
		}
	}
}

func shortestPath(r *jdk.Reader, from heap.Object, to heap.Addr) []heap.Object {
	seen := map[heap.Addr]bool{}
	for paths := [][]heap.Object{{from}}; len(paths) > 0; paths = paths[1:] {
		o := paths[0][len(paths[0])-1]
		if o.Addr == to {
			return paths[0]
		}
		for _, v := range values(r, o) {
			if next, ok := r.Find(v.Addr()); ok && !seen[next.Addr] {
				seen[next.Addr], paths = true, append(paths, append(slices.Clip(paths[0]), next))
			}
		}
	}
	return nil
}
