package hotspot_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
)

var wholeMatrix = flag.Bool("matrix", false, "run every cell of TestMatrix, and print its table")

// option is a row's collector or its layout.
type option struct {
	name        string
	flags       []string
	first, last int // the releases that have it; last is zero if it is current
}

func (o option) in(jdk jvmtest.JDK) bool {
	return jdk.Version >= o.first && (o.last == 0 || jdk.Version <= o.last)
}

var (
	serial     = option{name: "Serial", flags: []string{"-XX:+UseSerialGC"}}
	parallel   = option{name: "Parallel", flags: []string{"-XX:+UseParallelGC"}}
	g1         = option{name: "G1", flags: []string{"-XX:+UseG1GC"}}
	shenandoah = option{name: "Shenandoah", flags: []string{"-XX:+UseShenandoahGC"}, first: 17}
	epsilon    = option{name: "Epsilon", flags: []string{"-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC"}, first: 11}
	// A heap of this size puts the workload's buffers in medium pages.
	zgc             = option{name: "ZGC", flags: []string{"-XX:+UseZGC", "-Xms16m", "-Xmx512m"}, first: 17, last: 23}
	generationalZGC = option{
		name: "generational ZGC", first: 21,
		flags: slices.Concat(zgc.flags, []string{"-XX:+IgnoreUnrecognizedVMOptions", "-XX:+ZGenerational"}),
	}
	generationalShenandoah = option{
		name: "generational Shenandoah", flags: []string{"-XX:+UseShenandoahGC", "-XX:ShenandoahGCMode=generational"}, first: 25,
	}

	usual       = option{name: "default"}
	wideRefs    = option{name: "wide references", flags: []string{"-XX:-UseCompressedOops"}}
	wideClasses = option{name: "wide class pointers", flags: []string{"-XX:-UseCompressedClassPointers"}, last: 26}
	aligned     = option{name: "16-byte alignment", flags: []string{"-XX:ObjectAlignmentInBytes=16"}}
	heapBased   = option{name: "references with a base", flags: []string{"-XX:HeapBaseMinAddress=64g"}}
	compact     = option{name: "compact headers", flags: []string{"-XX:+UseCompactObjectHeaders"}, first: 25}
)

type row struct{ collector, layout option }

func (r row) String() string { return r.collector.name + ", " + r.layout.name }

// mayAddDead reports whether the heap can hold dead objects that the JVM does not count. ZGC and
// Shenandoah count only what they reach.
func (r row) mayAddDead() bool {
	return strings.HasSuffix(r.collector.name, "ZGC") || strings.HasSuffix(r.collector.name, "Shenandoah")
}

func allRows() []row {
	var rows []row
	for _, collector := range []option{serial, parallel, g1, zgc, generationalZGC, shenandoah, generationalShenandoah, epsilon} {
		for _, layout := range []option{usual, wideRefs, wideClasses, aligned, heapBased, compact} {
			neverCompressed := strings.HasSuffix(collector.name, "ZGC") && strings.Contains(layout.name, "references")
			if !neverCompressed {
				rows = append(rows, row{collector, layout})
			}
		}
	}
	return rows
}

// quickRows take each collector and each layout once on JDK 8, 17 and 25.
var quickRows = map[int][]row{
	8:  {{parallel, usual}, {g1, wideRefs}},
	11: {{g1, aligned}},
	17: {{g1, heapBased}, {zgc, usual}},
	21: {{serial, wideClasses}},
	25: {{generationalZGC, usual}, {shenandoah, compact}},
}

// TestMatrix checks the cores of real JVMs against what those JVMs say of themselves.
func TestMatrix(t *testing.T) {
	jdks := jvmtest.JDKs(t)
	table := "| Collector | Layout |"
	for _, jdk := range jdks {
		table += fmt.Sprintf(" %d |", jdk.Version)
	}
	table += "\n|---|---|" + strings.Repeat("---|", len(jdks))
	for _, r := range allRows() {
		table += fmt.Sprintf("\n| %s | %s |", r.collector.name, r.layout.name)
		for _, jdk := range jdks {
			cell := ""
			quick := slices.ContainsFunc(quickRows[jdk.Version], func(q row) bool { return q.String() == r.String() })
			if r.collector.in(jdk) && r.layout.in(jdk) && (quick || *wholeMatrix) {
				if !t.Run(fmt.Sprint(jdk, ", ", r), func(t *testing.T) { cell = checkCell(t, jdk, r) }) {
					cell = "failed"
				}
			}
			table += " " + cell + " |"
		}
	}
	if *wholeMatrix {
		fmt.Println(table)
	}
}

// checkCell returns how far the core agrees with the JVM.
func checkCell(t *testing.T, jdk jvmtest.JDK, r row) string {
	t.Helper()
	flags := slices.Concat([]string{"-Xmx96m"}, r.collector.flags, r.layout.flags)
	skipIfLacking(t, jdk, flags)
	vm, takeCore := startForCore(t, jdk, jvmtest.Program{Source: jvmtest.Workload, Flags: flags, Args: []string{"service", "4"}})
	dump := openSnapshot(t, vm.HeapDump(t))
	live := vm.Histogram(t)
	all := vm.Histogram(t, "-all")
	core := openSnapshot(t, takeCore())
	core.wantNoDamage(t)

	if got := core.Catalog().Info.Collector; !strings.HasSuffix(r.collector.name, got) {
		t.Errorf("the collector is %q", got)
	}
	for class, fields := range map[string][]string{
		"Workload$Needle": {"serial", "label"},
		"Workload$Order":  {"id", "status", "customer.name", "customer.city", "tags.size"},
		"Workload$Line":   {"sku", "quantity", "price"},
	} {
		if got, want := core.fieldValues(t, class, fields...), dump.fieldValues(t, class, fields...); len(want) < 1000 || !slices.Equal(got, want) {
			t.Errorf("the %d instances of %s differ from the %d in the HPROF dump", len(got), class, len(want))
		}
	}
	reached := core.tallies(heap.Weak)
	for name, want := range live {
		if strings.HasPrefix(name, "Workload") && !strings.Contains(name, "Lambda") && reached[name] != want && r.collector.name != epsilon.name {
			t.Errorf("%s: the roots lead to %v, and the JVM has %v", name, reached[name], want)
		}
	}
	return compareCounts(t, core.tallies(heap.Unreachable), all, r.mayAddDead())
}
