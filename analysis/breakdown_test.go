package analysis_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

func breakdownOf(t *testing.T, snap *snapshot.Snapshot) []analysis.BreakdownRow {
	t.Helper()
	table, err := analysis.Breakdown(t.Context(), snap)
	if err != nil {
		t.Fatal(err)
	}
	return table.Rows
}

func outlineOf(rows []analysis.BreakdownRow, indent string) (lines []string) {
	for _, row := range rows {
		lines = append(lines, fmt.Sprintf("%s%d %s %d", indent, row.Count, strings.TrimSpace(row.Via+" "+row.Class), row.Retained))
		lines = append(lines, outlineOf(row.Children, indent+" ")...)
	}
	return lines
}

func TestBreakdownGroupsSiblingsAndFoldsChains(t *testing.T) {
	b := sagen.NewBuilder()
	item, link := b.Class("app.Item", "data"), b.Class("app.Link", "next", "data")
	var items []any
	var chain any
	for range 100 {
		items = append(items, item.New("data", b.NewArray("byte", 984))) // 16 and 1000 bytes
		chain = link.New("next", chain, "data", b.NewArray("int", 44))   // 24 and 192 bytes
	}
	items = append(items, item.New("data", b.NewArray("byte", 49_984)))
	b.Root(b.Class("app.Shop", "items", "log").New("items", b.Objects(items...), "log", chain))
	b.NewArray("long", 998)

	rows := breakdownOf(t, openFile(t, b.File(t)))
	want := []string{
		"1 app.Shop 173664",
		" 1 items java.lang.Object[] 152040",
		"  100 app.Item 101600",
		"   100 byte[] 100000",
		"  1 app.Item 50016",
		"   1 data byte[] 50000",
		" 100 log app.Link 21600",
		"  100 int[] 19200",
	}
	if got := outlineOf(rows[0].Children[:1], ""); !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
	if dead := rows[len(rows)-1]; dead.Reachability != heap.Unreachable || dead.Children[0].Class != "long[]" || dead.Children[0].Retained != 8000 {
		t.Errorf("the unreachable objects are %+v", dead)
	}
}

// The heaps are large enough that only a sample of their objects adds rows.
func TestBreakdownAgreesWithTheDominatorTree(t *testing.T) {
	for _, shape := range []sagen.Shape{sagen.Tree, sagen.List, sagen.Tangle} {
		spec := sagen.DefaultSpec()
		spec.Objects, spec.Classes, spec.Shape = 300_000, 50, shape
		snap := openFile(t, generatedFile(t, spec))
		rows := breakdownOf(t, snap)
		top := ask(t, analysis.Dominators, snap, analysis.DominatorsOptions{ByClass: true, Reachability: new(heap.Strong)})
		var total heap.Bytes
		for _, row := range rows {
			total += row.Retained
			checkParts(t, row)
		}
		if total != top.Heap {
			t.Errorf("%v: the rows retain %d of %d bytes", shape, total, top.Heap)
		}
		byClass := map[string]heap.Bytes{}
		for _, row := range rows[0].Children {
			byClass[row.Class] += row.Retained
		}
		for _, want := range top.Rows {
			if got := byClass[want.Class]; got > want.Retained || want.Retained-got > rows[0].Rest {
				t.Errorf("%v: %s retains %d at the top, want %d", shape, want.Class, got, want.Retained)
			}
		}
	}
}

// checkParts requires that what is not in a row's children could be the shallow size of its own objects.
func checkParts(t *testing.T, row analysis.BreakdownRow) {
	t.Helper()
	own := row.Retained - row.Rest
	for _, child := range row.Children {
		own -= child.Retained
		checkParts(t, child)
	}
	if row.Class == "" && own != 0 || row.Class != "" && own < heap.Bytes(16*row.Count) {
		t.Errorf("%d of %q have %d bytes of their own", row.Count, row.Class, own)
	}
}

func generatedFile(t *testing.T, spec sagen.Spec) string {
	t.Helper()
	described, err := sagen.Describe(spec)
	if err != nil {
		t.Fatal(err)
	}
	f, err := os.Create(filepath.Join(t.TempDir(), "generated.hprof"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := described.Write(t.Context(), f, sagen.Output{}); err != nil {
		t.Fatal(err)
	}
	return f.Name()
}

func TestListingGivesThePagesOfInstances(t *testing.T) {
	b := sagen.NewBuilder()
	for i := range 24_000 {
		b.Root(b.NewArray("byte", i*7%100))
	}
	snap := openFile(t, b.File(t))
	selection := analysis.Selection{Class: "byte[]", Where: func(_ heap.Node, o heap.Object) (bool, error) { return o.Length%2 == 0, nil }}
	listing := ask(t, analysis.NewListing, snap, selection)
	for _, order := range []analysis.Order{"", analysis.OrderShallow, analysis.OrderRetained} {
		for _, offset := range []int{0, 9980, 9995, 11_995, 5, 12_000} {
			options := analysis.InstancesOptions{Selection: selection, Page: analysis.Page{Offset: offset, Limit: 10}, Sort: order, Retained: true}
			got, err := listing.Instances(t.Context(), options)
			if want := ask(t, analysis.InstancesTable, snap, options); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("by %q from %d: got %v and %v, want %v", order, offset, got, err, want)
			}
		}
	}
}
