package hprof_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/scan"
)

// checkHistogram compares a dump with the JVM's histogram: in full for the
// classes of the program, and by size for every other class of fixed size.
func checkHistogram(t *testing.T, c contents, jvm map[string]jvmtest.Tally, program string) {
	t.Helper()
	ours, compared := c.histogram(), 0
	for name, want := range jvm {
		got := ours[name]
		switch {
		case strings.HasPrefix(name, program) && !strings.Contains(name, "$$Lambda"):
			if got != want {
				t.Errorf("%s: %+v, the JVM says %+v", name, got, want)
			}
		case got.Count == 0 || name == heap.ClassClass || strings.HasSuffix(name, "[]"):
		case name == "jdk.internal.vm.StackChunk" && got.Count != want.Count:
		default:
			if compared++; got.Bytes*heap.Bytes(want.Count) != want.Bytes*heap.Bytes(got.Count) {
				t.Errorf("%s: %+v, the JVM says %+v", name, got, want)
			}
		}
	}
	if compared < 100 {
		t.Errorf("only %d classes were compared", compared)
	}
}

// checkNoOverlap tests every size, those of arrays and class objects too, against the next address.
func checkNoOverlap(t *testing.T, c contents) {
	t.Helper()
	starts := map[heap.Addr]bool{}
	for _, h := range c.objects {
		starts[h.Addr] = true
	}
	adjoining := 0
	for _, h := range c.objects {
		if c.Catalog().Info.Layout.Guessed && c.className(h) == heap.ClassClass {
			continue
		}
		end := h.Addr + heap.Addr(h.Size)
		if starts[end] {
			adjoining++
		}
		for addr := h.Addr + 8; addr < min(end, h.Addr+4096); addr += 8 {
			if starts[addr] {
				t.Fatalf("the %s at %v, of %d bytes, covers the object at %v", c.className(h), h.Addr, h.Size, addr)
			}
		}
	}
	if adjoining < len(c.objects)/2 {
		t.Errorf("only %d of %d objects end where another begins", adjoining, len(c.objects))
	}
}

func readHistogram(t *testing.T, path string) map[string]jvmtest.Tally {
	t.Helper()
	return jvmtest.ParseHistogram(t, string(readPlain(t, path)))
}

func fieldNames(class *heap.Class) []string {
	var names []string
	for _, field := range class.Fields {
		names = append(names, field.Name)
	}
	return names
}

func TestFixtures(t *testing.T) {
	for name, layout := range map[string]heap.Layout{
		"jdk8-parallel": {Header: 12, RefSize: 4, Alignment: 8},
		"jdk17-g1":      {Header: 12, RefSize: 4, Alignment: 8},
		"jdk21-zgc":     {Header: 12, RefSize: 8, Alignment: 8},
		"jdk25-compact": {Header: 8, RefSize: 4, Alignment: 8},
	} {
		t.Run(name, func(t *testing.T) {
			data := readPlain(t, "../testdata/"+name+".hprof.gz")
			c := mustRead(t, data)
			if info := c.Catalog().Info; info.Layout != layout || info.Producer != "HotSpot" || len(c.warnings) > 0 {
				t.Errorf("info %+v, warnings %v", info, c.warnings)
			}
			checkHistogram(t, c, readHistogram(t, "../testdata/"+name+".histo"), "Workload")
			checkNoOverlap(t, c)
			if got := fieldNames(c.class(t, "Workload$Line")); !slices.Equal(got, []string{"sku", "quantity", "price"}) {
				t.Errorf("fields are in the order %v", got)
			}
			if first := c.class(t, "Workload").Statics[0]; first.Name != "NEEDLES" || first.Value.Int() != 1000 {
				t.Errorf("the first static is %v", first)
			}
			checkWorkers(t, c)
			checkOtherReadings(t, c, data)
		})
	}
}

// checkWorkers finds the array that each of the workload's four workers holds only in a frame.
func checkWorkers(t *testing.T, c contents) {
	t.Helper()
	roots, holders := c.roots(t), map[int32]bool{}
	for _, root := range roots.Roots {
		if root.Kind != heap.RootLocal || root.Frame < 0 {
			continue
		}
		frame := roots.Frames[roots.Threads[root.Thread].Frames[root.Frame]]
		if frame.Class == "Workload" && frame.File == "Workload.java" && frame.Line > 0 && c.find(t, root.Addr).Length == 1<<19 {
			holders[root.Thread] = true
		}
	}
	if len(holders) != 4 {
		t.Errorf("%d threads hold a large array, want 4", len(holders))
	}
}

// checkOtherReadings reads the same objects one by one, in small chunks, word by word, and from the catalog.
func checkOtherReadings(t *testing.T, c contents, data []byte) {
	t.Helper()
	for _, h := range c.objects {
		if o, err := c.Object(h.Place); err != nil || o.Header != h {
			t.Fatalf("Object gives %+v, %v; the scan gave %+v", o.Header, err, h)
		}
	}
	reopened, err := hprof.Open(t.Context(), data, hprof.Options{Catalog: c.Catalog(), File: bytes.NewReader(data)})
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range []scan.Job[[]heap.Header]{{ChunkBytes: 3000}, {Remote: true}} {
		if got, _ := listObjects(t, reopened, job); !slices.Equal(got, c.objects) {
			t.Errorf("chunks of %d bytes, remote %v: the objects differ", job.ChunkBytes, job.Remote)
		}
	}
}

func TestCorpus(t *testing.T) {
	dir := os.Getenv("HEAPSCAN_CORPUS")
	if dir == "" {
		t.Skip("HEAPSCAN_CORPUS is not set")
	}
	const agent = "sun_jdk6_31_hprofagent_compressedOops.hprof"
	for _, want := range []struct {
		file                   string
		dump, classes, objects int
		producer, histogram    string
	}{
		{"sun_jdk5_13_x32.hprof", 0, 336, 1029, "HotSpot", "histogram_sun_jdk5_13_x32.txt"},
		{"sun_jdk5_64bit.hprof", 0, 411, 3453, "HotSpot", ""},
		{"sun_jdk6_18_x64.hprof", 0, 1262, 26870, "HotSpot", "histogram_sun_jdk6_18_x64.txt"},
		{agent, 1, 377, 2456, "hprof agent", ""},
		{agent, 0, 380, 2506, "hprof agent", ""},
		{"oracle_jdk8_05_x64.hprof", 0, 603, 14637, "HotSpot", ""},
		{"openjdk_jdk11_04_x64.hprof.gz", 0, 1912, 186037, "HotSpot", ""},
		{"leak_service_binder.hprof", 0, 3645, 40773, "Android", ""},
	} {
		t.Run(want.file, func(t *testing.T) {
			data := readPlain(t, filepath.Join(dir, want.file))
			c, err := tryRead(t, data, hprof.Options{Dump: want.dump})
			if err != nil {
				t.Fatal(err)
			}
			classes := 0
			for _, h := range c.objects {
				if c.Catalog().ClassAt(h.Addr) != heap.NoClass {
					classes++
				}
			}
			if classes != want.classes || len(c.objects)-classes != want.objects {
				t.Errorf("%d classes and %d objects, want %d and %d", classes, len(c.objects)-classes, want.classes, want.objects)
			}
			if got := c.Catalog().Info.Producer; got != want.producer || len(c.warnings) > 0 || len(c.roots(t).Threads) == 0 {
				t.Errorf("producer %q, warnings %v, %d threads", got, c.warnings, len(c.roots(t).Threads))
			}
			if want.histogram != "" {
				// These histograms lack the column of ranks.
				text := strings.ReplaceAll("\n"+string(readPlain(t, filepath.Join(dir, want.histogram))), "\n", "\n1: ")
				checkHistogram(t, c, jvmtest.ParseHistogram(t, text), "no program")
			}
			if want.producer == "HotSpot" {
				checkNoOverlap(t, c)
			}
			checkOtherReadings(t, c, data)
		})
	}
}

const shapes = "hprof/testdata/Shapes.java"

func TestSizesEqualTheJVMs(t *testing.T) {
	modes := []struct {
		since   int
		program string
		flags   string
	}{
		{8, shapes, "-XX:+UseG1GC -Xshare:off"},
		{8, shapes, "-XX:+UseSerialGC -XX:-UseCompressedOops"},
		{8, shapes, "-XX:+UseSerialGC -XX:-UseCompressedClassPointers -XX:ObjectAlignmentInBytes=16"},
		{25, shapes, "-XX:+UseZGC -XX:+UseCompactObjectHeaders"},
		{8, jvmtest.Workload, "-XX:+UseG1GC"},
		{8, jvmtest.Workload, "-XX:+UseParallelGC -XX:-UseCompressedOops"},
		{17, jvmtest.Workload, "-XX:+UseZGC"},
		{25, jvmtest.Workload, "-XX:+UseParallelGC -XX:+UseCompactObjectHeaders"},
	}
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		for _, mode := range modes {
			if jdk.Version < mode.since {
				continue
			}
			program := strings.TrimSuffix(filepath.Base(mode.program), ".java")
			t.Run(program+" "+mode.flags, func(t *testing.T) {
				t.Parallel()
				args := map[string][]string{"Shapes": {"40"}, "Workload": {"service", "1"}}[program]
				vm := jdk.Start(t, jvmtest.Program{Source: mode.program, Flags: strings.Fields(mode.flags), Args: args})
				vm.Histogram(t)
				jvm := vm.Histogram(t)
				c := mustRead(t, readPlain(t, vm.HeapDump(t)))
				checkHistogram(t, c, jvm, program)
				checkNoOverlap(t, c)
				if program == "Shapes" {
					checkShapes(t, c, jvm, jdk)
				}
			})
		}
	})
}

func checkShapes(t *testing.T, c contents, jvm map[string]jvmtest.Tally, jdk jvmtest.JDK) {
	t.Helper()
	// With an archive of classes the JVM also counts class objects that it does not dump.
	if got, want := c.histogram()[heap.ClassClass], jvm[heap.ClassClass]; got.Count == want.Count && got != want {
		t.Errorf("class objects: %+v, the JVM says %+v", got, want)
	}
	if got := fieldNames(c.class(t, "Shapes$Names")); !slices.Equal(got, []string{"größe", "𝑥"}) {
		t.Errorf("the fields are named %q", got)
	}
	if threads := len(c.roots(t).Threads); jdk.Version >= 25 && threads < 40 {
		t.Errorf("%d threads, with 40 virtual ones", threads)
	}
}

func TestServiceabilityAgent(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		t.Parallel()
		vm := jdk.Start(t, jvmtest.Program{Source: jvmtest.Workload, Flags: []string{"-XX:+UseSerialGC"}, Args: []string{"service", "1"}})
		vm.Histogram(t)
		jvm := vm.Histogram(t)
		path, pid := filepath.Join(t.TempDir(), "sa.hprof"), strconv.Itoa(vm.PID)
		tool := exec.Command(jdk.Tool("jhsdb"), "jmap", "--binaryheap", "--dumpfile", path, "--pid", pid)
		if jdk.Version == 8 {
			tool = exec.Command(jdk.Tool("jmap"), "-F", "-dump:format=b,file="+path, pid)
		}
		if out, err := tool.CombinedOutput(); bytes.Contains(out, []byte("does not appear to be polymorphic")) {
			t.Skip("this JDK was built without the symbols that its jhsdb needs")
		} else if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		c := mustRead(t, readPlain(t, path))
		checkHistogram(t, c, jvm, "Workload$")
		if producer := c.Catalog().Info.Producer; !strings.Contains(producer, "jhsdb") || c.damaged() {
			t.Errorf("producer %q, warnings %v", producer, c.warnings)
		}
		system := heap.Root{Addr: c.class(t, "java.lang.System").Addr, Thread: -1, Frame: -1, Kind: heap.RootClass}
		if !slices.Contains(c.roots(t).Roots, system) {
			t.Error("java.lang.System is no root")
		}
	})
}

func BenchmarkScan(b *testing.B) {
	c := mustRead(b, readPlain(b, "../testdata/jdk17-g1.hprof.gz"))
	for b.Loop() {
		if _, _, err := scan.Totals(b.Context(), c, c.Catalog().All(), false); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkOpen(b *testing.B) {
	data := readPlain(b, "../testdata/jdk17-g1.hprof.gz")
	for name, catalog := range map[string]*heap.Catalog{"parse": nil, "reopen": mustRead(b, data).Catalog()} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := hprof.Open(b.Context(), data, hprof.Options{Catalog: catalog}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkObject(b *testing.B) {
	c := mustRead(b, readPlain(b, "../testdata/jdk17-g1.hprof.gz"))
	for i := 0; b.Loop(); i++ {
		if _, err := c.Object(c.objects[len(c.objects)/2+i%1024].Place); err != nil {
			b.Fatal(err)
		}
	}
}
