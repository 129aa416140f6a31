package sagen_test

import (
	"maps"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/sagen"
)

func TestVisualVMReadsGeneratedDumps(t *testing.T) {
	for _, idSize := range []int{8, 4} {
		h := describe(t, sagen.Spec{Objects: 50_000, Classes: 300, Skew: 1, Needles: 50, Shape: sagen.Tangle})
		dump := save(t, t.TempDir(), h, sagen.Output{IDSize: idSize})
		want := map[string]int64{}
		for _, row := range h.Manifest().Rows {
			want[row.Class] = row.Count
		}
		delete(want, heap.ClassClass) // VisualVM does not count class objects
		if seen := jvmtest.VisualVM(t, dump); !maps.Equal(seen.Counts, want) || !maps.Equal(seen.Rooted, want) {
			t.Errorf("VisualVM finds %+v, want %v", seen, want)
		}
	}
}
