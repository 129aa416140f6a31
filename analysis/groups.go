package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// GroupsOptions adjusts [Groups].
type GroupsOptions struct {
	Selection
	Page
	By       Expr[Value]
	Retained bool
	Sort     Order // count, shallow or retained; by default retained size if that is asked for, and else count
}

// GroupRow is the selected objects for which the expression has one value.
type GroupRow struct {
	Count   int64      `json:"count"`
	Shallow heap.Bytes `json:"shallow"`
	// Retained is the sum of the objects' own retained sizes.
	Retained *heap.Bytes `json:"retained,omitempty"`
	Value    Value       `json:"value"`

	retained heap.Bytes
}

// groups keeps rows in the order of their first objects.
type groups struct {
	rows     []GroupRow
	position map[any]int
}

func (g *groups) add(more GroupRow) {
	key := groupKey(more.Value)
	i, seen := g.position[key]
	if !seen {
		if g.position == nil {
			g.position = map[any]int{}
		}
		g.position[key], g.rows = len(g.rows), append(g.rows, more)
		return
	}
	row := &g.rows[i]
	row.Count, row.Shallow, row.retained = row.Count+more.Count, row.Shallow+more.Shallow, row.retained+more.retained
}

// groupKey returns a comparable stand-in for a value.
func groupKey(v Value) any {
	type spelled string
	switch v := v.(type) {
	case nil, bool, int64, string, Enum:
		return v
	case Ref:
		return v.Address
	default: // lists, and floats since NaN differs from itself
		return spelled(fmt.Sprintf("%T %s", v, Format(v)))
	}
}

// Groups counts the selected objects for each value of an expression.
func Groups(ctx context.Context, snap *snapshot.Snapshot, options GroupsOptions) (Table[GroupRow], error) {
	return mapped.Guarded(func() (none Table[GroupRow], err error) {
		classes, err := snap.Catalog().SelectSet(options.Class, options.Exact)
		if err = cmp.Or(oneOf("the order", options.Sort, OrderCount, OrderShallow, OrderRetained), err); err != nil {
			return none, err
		}
		set, err := options.members(ctx, snap, classes)
		if err != nil {
			return none, err
		}
		objects := snap.Indexed()
		graph, err := graphIf(ctx, snap, options.Retained || options.Sort == OrderRetained)
		if err != nil {
			return none, err
		}
		var all groups
		err = index.Each(ctx, "grouping", set,
			func(batch *groups, nodes []heap.Node) error {
				batch.rows = batch.rows[:0]
				clear(batch.position)
				for _, n := range nodes {
					o := objects.Object(n)
					if value, err := options.By(n, o); err == nil {
						row := GroupRow{Count: 1, Shallow: o.Size, Value: value}
						if graph != nil {
							row.retained = graph.Retained(n)
						}
						batch.add(row)
					} else if !errors.Is(err, ErrSkip) {
						return err
					}
				}
				return nil
			},
			func(batch *groups) error {
				for _, row := range batch.rows {
					all.add(row)
				}
				return nil
			})
		order := cmp.Or(options.Sort, OrderCount)
		for i := 0; graph != nil && i < len(all.rows); i++ {
			all.rows[i].Retained, order = new(all.rows[i].retained), cmp.Or(options.Sort, OrderRetained)
		}
		slices.SortStableFunc(all.rows, func(a, b GroupRow) int {
			return cmp.Compare(sortKey(order, b.Count, b.Shallow, b.retained), sortKey(order, a.Count, a.Shallow, a.retained))
		})
		return newTable(snap, all.rows, options.Page), err
	})
}
