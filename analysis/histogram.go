package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/scan"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

// Grouping says what one row of a histogram covers. The zero value is [ByClass].
type Grouping string

// The groupings.
const (
	ByClass   Grouping = "class"
	ByPackage Grouping = "package"
	ByLoader  Grouping = "loader"
)

// HistogramOptions adjusts [Histogram].
type HistogramOptions struct {
	Page
	By       Grouping
	Class    string // if set, only the classes that it selects, as [heap.Catalog.Select] does
	Retained bool
	// Reachability, if set, counts only the objects of that strength.
	Reachability *heap.Strength
	Sort         Order // any; by default retained size if that is asked for, and else shallow size
	Mode         walker.Mode
}

// HistogramRow is the objects of one class, package or loader.
type HistogramRow struct {
	// Class is the class's name, a glob for a package, or the name of a loader's own class.
	Class   string     `json:"class"`
	Count   int64      `json:"count"`
	Shallow heap.Bytes `json:"shallow"`
	// Retained counts an object once, even if several of the row's objects hold it. It
	// is that of the whole class, package or loader, whatever else the options select.
	Retained *heap.Bytes `json:"retained,omitempty"`

	Address heap.Addr `json:"address,omitzero" text:"-"` // of the class object
	Package *string   `json:"package,omitempty" text:"-"`
	Loader  heap.Addr `json:"loader,omitzero" text:"-"` // absent for the boot loader
	Label   string    `json:"label,omitempty"`          // of the loader, in a row by loader

	sample heap.ClassID // one of the row's classes
}

// HistogramResult is a histogram with the totals of all its rows.
type HistogramResult struct {
	Table[HistogramRow]
	Objects int64      `json:"objects"`
	Shallow heap.Bytes `json:"shallow"`
}

// Histogram says what fills the heap. By class or package, and without retained
// sizes or reachability, it builds no index.
func Histogram(ctx context.Context, snap *snapshot.Snapshot, options HistogramOptions) (HistogramResult, error) {
	return mapped.Guarded(func() (result HistogramResult, err error) {
		err = cmp.Or(oneOf("the grouping", options.By, ByClass, ByPackage, ByLoader),
			oneOf("the order", options.Sort, OrderShallow, OrderRetained, OrderCount, OrderName))
		if err != nil {
			return result, err
		}
		classes, err := selectOrAll(snap.Catalog(), options.Class)
		if err != nil {
			return result, err
		}
		totals, warnings, err := options.count(ctx, snap, classes)
		if err != nil {
			return result, err
		}
		rows := groupClasses(snap.Catalog(), totals, options.By)
		if options.By == ByLoader {
			err = labelLoaders(ctx, snap, rows)
		}
		order := cmp.Or(options.Sort, OrderShallow)
		if err == nil && (options.Retained || options.Sort == OrderRetained) {
			order, err = cmp.Or(options.Sort, OrderRetained), addRetained(ctx, snap, rows, options.By)
		}
		sortHistogram(rows, order)
		for _, row := range rows {
			result.Objects += row.Count
			result.Shallow += row.Shallow
		}
		result.Table = newTable(snap, rows, options.Page, warnings...)
		return result, err
	})
}

func (o HistogramOptions) count(ctx context.Context, snap *snapshot.Snapshot, classes heap.ClassSet) ([]index.Total, []heap.Warning, error) {
	if o.Reachability == nil {
		totals, report, err := walker.Count(ctx, snap, classes, o.Mode)
		return totals, report.Warnings, err
	}
	graph, err := snap.Graph(ctx)
	if err != nil {
		return nil, nil, err
	}
	totals := make([]index.Total, len(classes))
	err = index.Scan(ctx, graph.Objects(), index.Pass[scan.Tally]{
		Task: "counting",
		Visit: func(tally *scan.Tally, first heap.Node, batch index.Batch) {
			kept := batch.Headers[:0]
			for i, header := range batch.Headers {
				if classes[header.Class] && graph.Strength(first+heap.Node(i)) == *o.Reachability {
					kept = append(kept, header)
				}
			}
			tally.Add(index.Batch{Headers: kept})
		},
		Begin:  func(tally *scan.Tally) { tally.Reset(len(classes)) },
		Commit: func(tally *scan.Tally) error { tally.AddTo(totals); return nil },
	})
	return totals, nil, err
}

// bootLoader stands for the loader that has no object.
const bootLoader = "<boot loader>"

func labelLoaders(ctx context.Context, snap *snapshot.Snapshot, rows []HistogramRow) error {
	objects, err := snap.Objects(ctx)
	if err != nil {
		return err
	}
	describe := NewDescriber(objects.Heap(), 0)
	for i := range rows {
		rows[i].Class = bootLoader
		if loader, ok := describe.Value(heap.RefTo(rows[i].Loader)).(Ref); ok {
			rows[i].Class, rows[i].Label = loader.Class, loader.Name
		}
	}
	return nil
}

func addRetained(ctx context.Context, snap *snapshot.Snapshot, rows []HistogramRow, by Grouping) error {
	graph, err := snap.Graph(ctx)
	if err != nil {
		return err
	}
	var retained func(*HistogramRow) heap.Bytes
	switch by {
	case ByPackage:
		sizes := graph.RetainedByPackage()
		retained = func(row *HistogramRow) heap.Bytes { return sizes[*row.Package] }
	case ByLoader:
		sizes := graph.RetainedByLoader()
		retained = func(row *HistogramRow) heap.Bytes { return sizes[row.Loader] }
	default:
		sizes := graph.RetainedByClass()
		retained = func(row *HistogramRow) heap.Bytes { return sizes[row.sample] }
	}
	for i := range rows {
		rows[i].Retained = new(retained(&rows[i]))
	}
	return nil
}

// selectOrAll returns exactly the classes that name selects, or all if it is empty.
func selectOrAll(catalog *heap.Catalog, name string) (heap.ClassSet, error) {
	if name == "" {
		return catalog.All(), nil
	}
	return catalog.SelectSet(name, true)
}

func groupClasses(catalog *heap.Catalog, totals []index.Total, by Grouping) []HistogramRow {
	type group struct {
		name   string
		loader heap.Addr
	}
	var rows []HistogramRow
	position := map[group]int{}
	for id, total := range totals {
		if total.Count == 0 {
			continue
		}
		class := &catalog.Classes[id]
		row := HistogramRow{Count: total.Count, Shallow: total.Size, sample: heap.ClassID(id)}
		switch by {
		case ByPackage:
			row.Package = new(class.Package())
			row.Class = strings.TrimPrefix(*row.Package+".*", ".")
		case ByLoader:
			row.Loader = class.Loader
		default:
			row.Class, row.Address, row.Loader = class.Name, class.Addr, class.Loader
			rows = append(rows, row)
			continue
		}
		if i, seen := position[group{row.Class, row.Loader}]; seen {
			rows[i].Count += row.Count
			rows[i].Shallow += row.Shallow
		} else {
			position[group{row.Class, row.Loader}], rows = len(rows), append(rows, row)
		}
	}
	return rows
}

func sortHistogram(rows []HistogramRow, order Order) {
	key := func(row *HistogramRow) int64 {
		var retained heap.Bytes
		if row.Retained != nil {
			retained = *row.Retained
		}
		return sortKey(order, row.Count, row.Shallow, retained)
	}
	slices.SortFunc(rows, func(a, b HistogramRow) int {
		if byKey := cmp.Compare(key(&b), key(&a)); byKey != 0 {
			return byKey
		}
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Loader, b.Loader), cmp.Compare(a.sample, b.sample))
	})
}
