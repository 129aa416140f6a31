package analysis

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

// InstancesOptions adjusts [Instances].
type InstancesOptions struct {
	Selection
	Page
	Fields    bool         // give each row the object's fields
	Select    Expr[Fields] // give each row these in place of its fields
	TextLimit int          // cut strings in fields after this many characters; zero keeps them whole
	Retained  bool         // give each row its retained size and reachability
	Sort      Order        // shallow or retained; by default snapshot order
}

// InstanceRow is one object.
type InstanceRow struct {
	Address      heap.Addr      `json:"address"`
	Class        string         `json:"class"`
	Shallow      heap.Bytes     `json:"shallow"`
	Retained     *heap.Bytes    `json:"retained,omitempty"`
	Reachability *heap.Strength `json:"reachability,omitempty"`
	Fields       Fields         `json:"fields,omitzero"`
}

func (o InstancesOptions) needsIndex() bool {
	return o.filters() || o.Fields || o.Select != nil || o.Retained || o.Sort != "" || o.Mode == walker.Index
}

// Instances passes the selected objects to emit in batches, on the calling
// goroutine and in flat memory. The slice is reused, but what its rows point to is not.
// A plain listing builds no index.
func Instances(ctx context.Context, snap *snapshot.Snapshot, options InstancesOptions, emit func([]InstanceRow) error) (Summary, error) {
	return mapped.Guarded(func() (Summary, error) {
		classes, err := snap.Catalog().SelectSet(options.Class, options.Exact)
		if err = cmp.Or(oneOf("the order", options.Sort, OrderShallow, OrderRetained), err); err != nil {
			return Summary{}, err
		}
		list := listWalked
		if options.needsIndex() || options.Mode == walker.Auto && snap.Indexed() != nil {
			list = listIndexed
		}
		total, warnings, err := list(ctx, snap, classes, options, emit)
		if total == 0 {
			warnings = append(warnings, options.explainEmpty(snap.Catalog())...)
		}
		return newSummary(snap, total, warnings...), err
	})
}

// InstancesTable is [Instances] for an answer that is to be held whole, such as one page.
func InstancesTable(ctx context.Context, snap *snapshot.Snapshot, options InstancesOptions) (table Table[InstanceRow], err error) {
	table.Rows = []InstanceRow{}
	table.Summary, err = Instances(ctx, snap, options, func(rows []InstanceRow) error {
		table.Rows = append(table.Rows, rows...)
		return nil
	})
	return table, err
}

// CountInstances gives the number of selected objects as the summary's total.
// Without a filter it builds no index.
func CountInstances(ctx context.Context, snap *snapshot.Snapshot, selection Selection) (Summary, error) {
	return mapped.Guarded(func() (Summary, error) {
		classes, err := snap.Catalog().SelectSet(selection.Class, selection.Exact)
		if err != nil {
			return Summary{}, err
		}
		if selection.filters() {
			set, err := selection.members(ctx, snap, classes)
			if err != nil {
				return Summary{}, err
			}
			return newSummary(snap, int(set.GetCardinality())), nil
		}
		_, report, err := walker.Count(ctx, snap, classes, selection.Mode)
		if report.Matches == 0 {
			report.Warnings = append(report.Warnings, selection.explainEmpty(snap.Catalog())...)
		}
		return newSummary(snap, int(report.Matches), report.Warnings...), err
	})
}

func headerRow(catalog *heap.Catalog, h *heap.Header) InstanceRow {
	return InstanceRow{Address: h.Addr, Class: catalog.Class(h.Class).Name, Shallow: h.Size}
}

// walkedBatch bounds the rows that are held at once.
const walkedBatch = 4096

func listWalked(ctx context.Context, snap *snapshot.Snapshot, classes heap.ClassSet, options InstancesOptions, emit func([]InstanceRow) error) (int, []heap.Warning, error) {
	catalog, total := snap.Catalog(), 0
	var rows []InstanceRow
	report, err := walker.Walk(ctx, snap, classes, walker.Options{Mode: options.Mode}, func(headers []heap.Header) error {
		passed := total
		total += len(headers)
		from, to := options.bounds(total)
		for batch := range slices.Chunk(headers[max(from-passed, 0):max(to-passed, 0)], walkedBatch) {
			rows = rows[:0]
			for i := range batch {
				rows = append(rows, headerRow(catalog, &batch[i]))
			}
			if err := emit(rows); err != nil {
				return err
			}
		}
		return nil
	})
	return total, report.Warnings, err
}

func listIndexed(ctx context.Context, snap *snapshot.Snapshot, classes heap.ClassSet, options InstancesOptions, emit func([]InstanceRow) error) (int, []heap.Warning, error) {
	set, err := options.members(ctx, snap, classes)
	if err != nil {
		return 0, nil, err
	}
	maker := rowMaker{options: options, objects: snap.Indexed(), describe: NewDescriber(snap.Indexed().Heap(), options.TextLimit)}
	if maker.graph, err = graphIf(ctx, snap, options.Retained || options.Sort == OrderRetained); err != nil {
		return 0, nil, err
	}
	if options.Select != nil && options.Page != (Page{}) { // a page is counted in the rows that are not skipped
		set, err = filter(ctx, set, func(n heap.Node) (bool, error) {
			_, err := options.Select(n, maker.objects.Object(n))
			return true, err
		})
		if err != nil {
			return 0, nil, err
		}
	}
	total := int(set.GetCardinality())
	from, to := options.bounds(total)
	commit := func(b *rowBatch) error {
		if total -= b.skipped; len(b.rows) == 0 {
			return nil
		}
		return emit(b.rows)
	}
	const task = "reading instances"
	if options.Sort == "" {
		err = index.Each(ctx, task, ranks(set, from, to), maker.fill, commit)
		return total, nil, err
	}
	nodes, err := largest(ctx, set, to, maker.sortKey)
	if err == nil {
		err = index.EachOf(ctx, task, nodes[from:], maker.fill, commit)
	}
	return total, nil, err
}

// ranks cuts a set down to its members of rank [from, to).
func ranks(set *roaring.Bitmap, from, to int) *roaring.Bitmap {
	if first, err := set.Select(uint32(to)); err == nil {
		set.RemoveRange(uint64(first), roaring.MaxRange)
	}
	first, err := set.Select(uint32(from))
	if err != nil { // there is no such rank
		return roaring.New()
	}
	set.RemoveRange(0, uint64(first))
	return set
}

type rowMaker struct {
	options  InstancesOptions
	objects  *index.Objects
	graph    *index.Graph // nil unless rows have retained sizes
	describe *Describer
}

type rowBatch struct {
	rows    []InstanceRow
	skipped int
}

func (m *rowMaker) sortKey(n heap.Node) heap.Bytes {
	if m.options.Sort == OrderRetained {
		return m.graph.Retained(n)
	}
	return m.objects.Object(n).Size
}

func (m *rowMaker) fill(b *rowBatch, nodes []heap.Node) (err error) {
	b.rows, b.skipped = b.rows[:0], 0
	for _, n := range nodes {
		o := m.objects.Object(n)
		row := headerRow(m.objects.Heap().Catalog, &o.Header)
		if m.options.Select != nil {
			if row.Fields, err = m.options.Select(n, o); errors.Is(err, ErrSkip) {
				b.skipped++
				continue
			} else if err != nil {
				return err
			}
		} else if m.options.Fields {
			row.Fields = m.describe.Fields(o)
		}
		if m.graph != nil {
			row.Retained, row.Reachability = new(m.graph.Retained(n)), new(m.graph.Strength(n))
		}
		b.rows = append(b.rows, row)
	}
	return nil
}
