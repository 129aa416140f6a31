package hotspot_test

import (
	"fmt"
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
