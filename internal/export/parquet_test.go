package export_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// tablesOf returns the folder of a snapshot's tables.
func tablesOf(t *testing.T, snap *snapshot.Snapshot, id string) string {
	t.Helper()
	dir := t.TempDir()
	err := export.Parquet(t.Context(), snap, id, export.Tables{
		Objects: create(t, dir, "objects.parquet"), References: create(t, dir, "references.parquet"),
		Classes: create(t, dir, "classes.parquet"), Snapshots: create(t, dir, "snapshots.parquet"),
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestParquetRows(t *testing.T) {
	b := sagen.NewBuilder()
	held, weakly := b.Array("int", 1, 2, 3), b.Objects()
	weak := b.Weak(weakly)
	array := b.Objects(nil, held, heap.Addr(0x7770), weak)
	main := b.Class("Main").Static("all", array)
	dir := tablesOf(t, open(t, b.File(t)), "one")

	type object struct {
		Snapshot     string     `parquet:"snapshot"`
		Address      heap.Addr  `parquet:"address"`
		Class        string     `parquet:"class"`
		Length       int64      `parquet:"length"`
		Retained     heap.Bytes `parquet:"retained"`
		Dominator    heap.Addr  `parquet:"dominator"`
		Reachability string     `parquet:"reachability"`
	}
	objects := must(parquet.ReadFile[object](filepath.Join(dir, "objects.parquet")))
	if want := []object{
		{"one", held.Addr, "int[]", 3, 32, array.Addr, "strong"},
		{"one", weakly.Addr, "java.lang.Object[]", 0, 16, weak.Addr, "weak"},
		{"one", weak.Addr, "java.lang.ref.WeakReference", 0, 32 + 16, array.Addr, "strong"},
		{"one", array.Addr, "java.lang.Object[]", 4, 32 + 48 + 32, main.Addr, "strong"},
	}; !slices.Equal(objects[len(objects)-len(want):], want) {
		t.Errorf("got %v\nwant at the end %v", objects, want)
	}

	type reference struct {
		Source   heap.Addr `parquet:"source"`
		Target   heap.Addr `parquet:"target"`
		Kind     string    `parquet:"kind"`
		Field    string    `parquet:"field"`
		Element  int64     `parquet:"element"`
		Strength string    `parquet:"strength"`
	}
	references := must(parquet.ReadFile[reference](filepath.Join(dir, "references.parquet")))
	if want := []reference{
		{main.Addr, array.Addr, "static", "all", 0, "strong"},
		{main.Addr, b.Lookup("java.lang.Object").Addr, "superclass", "", 0, "strong"},
		{weak.Addr, weakly.Addr, "field", "referent", 0, "weak"},
		{array.Addr, held.Addr, "element", "", 1, "strong"},
		{array.Addr, weak.Addr, "element", "", 3, "strong"},
	}; !slices.Equal(references[len(references)-len(want):], want) {
		t.Errorf("got %v\nwant at the end %v", references, want)
	}
}

func TestDuckDBAgreesWithTheHistogram(t *testing.T) {
	duckdb := jvmtest.Need(t, "duckdb")
	large := must(sagen.Describe(sagen.Spec{Objects: 1_200_000, Classes: 50, Skew: 1, Shape: sagen.Tangle})) // has several row groups
	for _, snap := range []*snapshot.Snapshot{open(t, jvmtest.Path(t, realDump)), generated(t, large, sagen.Core)} {
		dir := tablesOf(t, snap, "")
		query := func(sql string) []string {
			sql = fmt.Sprintf("SET file_search_path = '%s'; %s", dir, sql)
			return slices.Sorted(strings.Lines(jvmtest.Run(t, duckdb, "-list", "-noheader", "-c", sql)))
		}
		var want []string
		for _, row := range must(analysis.Histogram(t.Context(), snap, analysis.HistogramOptions{})).Rows {
			want = append(want, fmt.Sprintf("%s|%d|%d\n", row.Class, row.Count, row.Shallow))
		}
		slices.Sort(want)
		for _, sql := range []string{
			"SELECT class, count(*), sum(shallow) FROM 'objects.parquet' GROUP BY class_id, class",
			"SELECT class, count, shallow FROM 'classes.parquet' JOIN 'snapshots.parquet' USING (snapshot) WHERE count > 0",
		} {
			if got := query(sql); !slices.Equal(got, want) {
				t.Errorf("%s gives %v\nwant %v", sql, got, want)
			}
		}
		got := query(`SELECT count(*) > 1000, count(*) = count(o.address) FROM 'references.parquet' r
			LEFT JOIN 'objects.parquet' o ON o.snapshot = r.snapshot AND o.address = r.target`)
		if !slices.Equal(got, []string{"true|true\n"}) {
			t.Errorf("not every reference leads to an object: %v", got)
		}
	}
}
