package analysis_test

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/walker"
)

func TestEveryPageIsAPartOfTheWholeListInEveryMode(t *testing.T) {
	b := sagen.NewBuilderWith(sagen.Options{SegmentSize: 1024})
	for i := range 1000 {
		b.Root(b.NewArray("int", i*7%50))
	}
	snap := openFile(t, b.File(t))
	all := ask(t, analysis.InstancesTable, snap, analysis.InstancesOptions{Selection: analysis.Selection{Class: "int[]"}}).Rows
	if len(all) != 1000 || snap.Indexed() != nil {
		t.Fatalf("%d rows; indexed: %v", len(all), snap.Indexed() != nil)
	}
	rapid.Check(t, func(rt *rapid.T) {
		options := analysis.InstancesOptions{
			Selection: analysis.Selection{Class: "[I", Mode: rapid.SampledFrom([]walker.Mode{walker.Scan, walker.Index}).Draw(rt, "mode")},
			Page:      analysis.Page{Offset: rapid.IntRange(0, 1010).Draw(rt, "offset"), Limit: rapid.IntRange(0, 1010).Draw(rt, "limit")},
			Sort:      rapid.SampledFrom([]analysis.Order{"", analysis.OrderShallow}).Draw(rt, "sort"),
		}
		want := slices.Clone(all)
		if options.Sort != "" {
			slices.SortStableFunc(want, func(a, b analysis.InstanceRow) int { return cmp.Compare(b.Shallow, a.Shallow) })
		}
		want = want[min(options.Offset, len(want)):]
		want = want[:min(cmp.Or(options.Limit, len(want)), len(want))]
		if got := ask(t, analysis.InstancesTable, snap, options); got.Total != 1000 || !reflect.DeepEqual(got.Rows, want) {
			rt.Fatalf("%d rows of %d, want %d", len(got.Rows), got.Total, len(want))
		}
	})
}

func TestFieldsReadAsInJava(t *testing.T) {
	b := sagen.NewBuilder()
	entity := b.Class("app.Entity", "long id", "name")
	order := b.Class("app.Order", "int id", "total", "codes", "lines", "missing", "none").Extends(entity)
	codes, lines := b.Array("int", 1, 2, 3, 4, 5, 6, 7, 8, 9), b.List("a")
	order.New("id", -1, "name", "Zürich 東京", "total", b.Box(2.5), "codes", codes, "lines", lines, "missing", heap.Addr(0x999)).SetAt(0, 7)

	options := analysis.InstancesOptions{Selection: analysis.Selection{Class: "Entity"}, Fields: true}
	var got []string
	for _, field := range ask(t, analysis.InstancesTable, openFile(t, b.File(t)), options).Rows[0].Fields {
		got = append(got, field.Name+"="+analysis.Format(field.Value))
	}
	want := []string{
		"Entity.id=7", `name="Zürich 東京"`, "id=-1", "total=2.5", fmt.Sprint("codes=int[9] {1, 2, 3, 4, 5, 6, 7, 8, ...} @", codes.Addr),
		fmt.Sprint("lines=java.util.ArrayList(1) @", lines.Addr), "missing=(absent) @0x999", "none=null",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestHistogramCountsNestedInstancesOnce(t *testing.T) {
	b := sagen.NewBuilder()
	node, leaf := b.Class("app.Node", "next"), b.Class("app.Leaf", "data")
	b.Root(node.New("next", node.New("next", leaf.New("data", b.NewArray("byte", 984)))))
	node.New()
	snap := openFile(t, b.File(t))
	row := func(options analysis.HistogramOptions) string {
		r := ask(t, analysis.Histogram, snap, options).Rows[0]
		return fmt.Sprint(r.Class, " ", r.Count, " ", r.Shallow, " ", *cmp.Or(r.Retained, new(heap.Bytes)))
	}
	for want, options := range map[string]analysis.HistogramOptions{
		"app.Node 3 48 0":    {Class: "app.*"},
		"app.Node 3 48 1064": {Class: "app.*", Retained: true},
		"app.* 4 64 1064":    {Class: "app.*", Retained: true, By: analysis.ByPackage},
		"app.Node 1 16 0":    {Class: "app.*", Reachability: new(heap.Unreachable)},
		"app.Leaf 1 16 0":    {Class: "app.*", Sort: analysis.OrderName},
	} {
		if got := row(options); got != want {
			t.Errorf("%+v: %s, want %s", options, got, want)
		}
	}
}
