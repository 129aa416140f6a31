package hotspot_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/snapshot"
)

func ok(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// opened is a snapshot with both layers of its index.
type opened struct {
	*snapshot.Snapshot
	objects *index.Objects
	graph   *index.Graph
}

func openSnapshot(t *testing.T, path string) opened {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, snapshot.Options{IndexDir: t.TempDir()})
	ok(t, err)
	t.Cleanup(func() { snap.Close() })
	graph, err := snap.Graph(t.Context())
	ok(t, err)
	return opened{snap, graph.Objects(), graph}
}

// tallies returns the histogram of the objects that are held at least so firmly, by class name.
func (o opened) tallies(weakest heap.Strength) map[string]jvmtest.Tally {
	tallies := map[string]jvmtest.Tally{}
	for n := range heap.Node(o.objects.Len()) {
		if o.graph.Strength(n) <= weakest {
			object := o.objects.Object(n)
			name := o.Catalog().Class(object.Class).Name
			tallies[name] = jvmtest.Tally{Count: tallies[name].Count + 1, Bytes: tallies[name].Bytes + object.Size}
		}
	}
	return tallies
}

// fieldValues returns a sorted line for each instance of a class that is alive, with the values of some fields.
func (o opened) fieldValues(t *testing.T, class string, fields ...string) []string {
	t.Helper()
	var lines []string
	for object, err := range o.Instances(t.Context(), class) {
		ok(t, err)
		if o.graph.Strength(o.objects.Node(object.Addr)) == heap.Unreachable {
			continue
		}
		var line strings.Builder
		for _, field := range fields {
			value, err := object.Get(strings.Split(field, ".")...)
			ok(t, err)
			fmt.Fprintf(&line, "%s=%v ", field, value)
		}
		lines = append(lines, line.String())
	}
	slices.Sort(lines)
	return lines
}

func (o opened) wantNoDamage(t *testing.T) {
	t.Helper()
	for _, w := range o.Warnings() {
		if w.Damage {
			t.Errorf("damage: %s", w)
		} else {
			t.Logf("warning: %s", w)
		}
	}
}

// compareCounts requires the JVM's count and bytes of every class but the fillers.
func compareCounts(t *testing.T, got, want map[string]jvmtest.Tally, mayAddDead bool) string {
	t.Helper()
	got, want = withoutFillers(got), withoutFillers(want)
	verdict := "exact"
	names := slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch g, w := got[name], want[name]; {
		case g == w:
		case mayAddDead && g.Count > w.Count && g.Bytes > w.Bytes:
			verdict = "with dead"
		default:
			t.Errorf("%s: got %v, and the JVM has %v", name, g, w)
		}
	}
	return verdict
}

// withoutFillers drops the fillers, which the JVM makes as it counts, and the numbers that end the names of hidden classes.
func withoutFillers(tallies map[string]jvmtest.Tally) map[string]jvmtest.Tally {
	sums := map[string]jvmtest.Tally{}
	for name, tally := range tallies {
		if name != "int[]" && !strings.HasPrefix(name, "jdk.internal.vm.Filler") {
			name, _, _ = strings.Cut(name, "/")
			sums[name] = jvmtest.Tally{Count: sums[name].Count + tally.Count, Bytes: sums[name].Bytes + tally.Bytes}
		}
	}
	return sums
}
