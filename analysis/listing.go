package analysis

import (
	"context"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// sortedAhead is how many objects a [Listing] puts in order for its first pages.
const sortedAhead = 10_000

// Listing is a selection that is read a page at a time. It filters once, and
// sorts at most twice for each order. It is valid until the snapshot is closed.
type Listing struct {
	snap   *snapshot.Snapshot
	set    *roaring.Bitmap
	hints  []heap.Warning
	sorted sync.Map // from an Order to the first objects in it
}

// NewListing selects objects. It builds the objects layer.
func NewListing(ctx context.Context, snap *snapshot.Snapshot, selection Selection) (*Listing, error) {
	return mapped.Guarded(func() (*Listing, error) {
		classes, err := snap.Catalog().SelectSet(selection.Class, selection.Exact)
		if err != nil {
			return nil, err
		}
		l := &Listing{snap: snap}
		if l.set, err = selection.members(ctx, snap, classes); err != nil {
			return nil, err
		}
		if l.set.IsEmpty() {
			l.hints = selection.explainEmpty(snap.Catalog())
		}
		return l, nil
	})
}

// Instances gives what [InstancesTable] would. It ignores the options' Selection and Select.
func (l *Listing) Instances(ctx context.Context, options InstancesOptions) (Table[InstanceRow], error) {
	return mapped.Guarded(func() (table Table[InstanceRow], err error) {
		if err := oneOf("the order", options.Sort, OrderShallow, OrderRetained); err != nil {
			return table, err
		}
		options.Select = nil
		objects := l.snap.Indexed()
		maker := rowMaker{options: options, objects: objects, describe: NewDescriber(objects.Heap(), options.TextLimit)}
		if maker.graph, err = graphIf(ctx, l.snap, options.Retained || options.Sort == OrderRetained); err != nil {
			return table, err
		}
		nodes, err := l.page(ctx, &maker)
		if err != nil {
			return table, err
		}
		table = Table[InstanceRow]{[]InstanceRow{}, newSummary(l.snap, int(l.set.GetCardinality()), l.hints...)}
		err = index.EachOf(quietly(ctx), "", nodes, maker.fill, func(b *rowBatch) error {
			table.Rows = append(table.Rows, b.rows...)
			return nil
		})
		return table, err
	})
}

func (l *Listing) page(ctx context.Context, maker *rowMaker) ([]heap.Node, error) {
	total, order := int(l.set.GetCardinality()), maker.options.Sort
	from, to := maker.options.bounds(total)
	if from == to {
		return nil, nil
	}
	if order == "" {
		first, err := l.set.Select(uint32(from))
		members, nodes := l.set.Iterator(), make([]heap.Node, to-from)
		members.AdvanceIfNeeded(first)
		for i := range nodes {
			nodes[i] = heap.Node(members.Next())
		}
		return nodes, err
	}
	if kept, ok := l.sorted.Load(order); ok && len(kept.([]heap.Node)) >= to {
		return kept.([]heap.Node)[from:to], nil
	}
	if to <= sortedAhead {
		total = min(total, sortedAhead)
	}
	nodes, err := largest(ctx, l.set, total, maker.sortKey)
	if err != nil {
		return nil, err
	}
	l.sorted.Store(order, nodes)
	return nodes[from:to], nil
}
