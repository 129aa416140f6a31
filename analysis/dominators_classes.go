package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/graph"
	"github.com/heapscan/heapscan/internal/progress"
)

// siblings is the objects of one class at one level of the dominator tree.
type siblings struct {
	members []heap.Node
	largest sized

	objects                       int64
	shallow, retained, soft, weak heap.Bytes
}

func (s *siblings) add(more *siblings) {
	if len(s.members) == 0 || bySizeDescending(more.largest, s.largest) < 0 {
		s.largest = more.largest
	}
	s.members = append(s.members, more.members...)
	s.objects += more.objects
	s.shallow += more.shallow
	s.retained += more.retained
	s.soft += more.soft
	s.weak += more.weak
}

type siblingsByClass map[heap.ClassID]*siblings

func (m *siblingsByClass) of(class heap.ClassID) *siblings {
	group := (*m)[class]
	if group == nil {
		if *m == nil {
			*m = siblingsByClass{}
		}
		group = new(siblings)
		(*m)[class] = group
	}
	return group
}

// groupByClass returns the groups by retained size, descending.
func (t *dominatorTree) groupByClass(lists []index.Nodes) []*siblings {
	var all siblingsByClass
	work := func(batch *siblingsByClass, nodes []heap.Node) error {
		for i, n := range nodes {
			o, retained := t.objects.Object(n), t.graph.Retained(n)
			one := siblings{
				members: nodes[i : i+1], largest: sized{retained, n},
				objects: t.graph.RetainedCount(n), shallow: o.Size, retained: retained,
			}
			one.soft, one.weak = t.graph.Loose(n)
			batch.of(o.Class).add(&one)
		}
		return nil
	}
	commit := func(batch *siblingsByClass) error {
		for class, group := range *batch {
			all.of(class).add(group)
		}
		clear(*batch)
		return nil
	}
	for _, list := range lists {
		nodes := list.Page(0, 0)
		graph.Sort(nodes, make([]heap.Node, len(nodes))) // to read the snapshot in order
		t.check(index.EachOf(quietly(t.ctx), "", nodes, work, commit))
	}
	return slices.SortedFunc(maps.Values(all), func(a, b *siblings) int {
		return cmp.Or(cmp.Compare(b.retained, a.retained), bySizeDescending(a.largest, b.largest))
	})
}

func (t *dominatorTree) classRows(lists []index.Nodes, page Page, depth int) ([]DominatorRow, int) {
	groups := t.groupByClass(lists)
	from, to := page.bounds(len(groups))
	rows, largest := make([]DominatorRow, to-from), make([]heap.Node, to-from)
	for i, group := range groups[from:to] {
		row := t.row(group.largest.node)
		row.Count, row.Shallow, row.Retained = int64(len(group.members)), group.shallow, group.retained
		row.Objects, row.Soft, row.Weak = group.objects, group.soft, group.weak
		t.open(&row, group.members, depth)
		rows[i], largest[i] = row, group.largest.node
	}
	t.nameEdges(rows, largest)
	return rows, len(groups)
}

// childrenOfAll returns the children of some objects. Only those of a single one are in order.
func (t *dominatorTree) childrenOfAll(members []heap.Node) index.Nodes {
	if len(members) == 1 {
		return t.graph.Children(members[0])
	}
	var all []heap.Node
	work := func(found *[]heap.Node, nodes []heap.Node) error {
		for _, n := range nodes {
			*found = slices.AppendSeq(*found, t.graph.Children(n).All())
		}
		return nil
	}
	commit := func(found *[]heap.Node) error {
		all, *found = append(all, *found...), (*found)[:0]
		return nil
	}
	t.check(index.EachOf(quietly(t.ctx), "", members, work, commit))
	return index.NodesOf(all...)
}

// quietly returns a context under which work reports no progress.
func quietly(ctx context.Context) context.Context { return progress.Listen(ctx, nil) }
