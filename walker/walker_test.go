package walker_test

import (
	"slices"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

func TestIterateOverInstancesOfClass(t *testing.T) {
	b := sagen.NewBuilder()
	order := b.Class("app.Order", "long id")
	rush := b.Class("app.RushOrder", "long deadline").Extends(order)
	first := order.New()
	b.NewArray("byte", 100_000)
	second, third := rush.New(), order.New()
	snap, err := snapshot.Open(t.Context(), b.File(t), snapshot.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer snap.Close()

	for _, mode := range []walker.Mode{walker.Auto, walker.Remote, walker.Scan, walker.Index} {
		for name, c := range map[string]struct {
			exact bool
			stop  int
			want  []heap.Addr
		}{
			"with subclasses": {want: []heap.Addr{first.Addr, second.Addr, third.Addr}},
			"exact":           {exact: true, want: []heap.Addr{first.Addr, third.Addr}},
			"stopped early":   {stop: 2, want: []heap.Addr{first.Addr, second.Addr}},
		} {
			var got []heap.Addr
			report, err := walker.IterateOverInstancesOfClass(t.Context(), snap, snap.Catalog().Named("app.Order")[0],
				walker.Options{Mode: mode, Exact: c.exact},
				func(h heap.Header) bool { got = append(got, h.Addr); return len(got) != c.stop })
			if err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%v, %s: %v, %v; want %v", mode, name, got, err, c.want)
			}
			if mode == walker.Remote && c.stop == 0 && (report.Reads == 0 || report.BytesRead > 10_000) {
				t.Errorf("remote: %d reads of %d bytes; want headers read and bodies skipped", report.Reads, report.BytesRead)
			}
		}
		if built := snap.Indexed() != nil; built != (mode == walker.Index) {
			t.Errorf("after mode %v, indexed is %v", mode, built)
		}
	}
}
