package script

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

func (m *model) graph() (*index.Graph, error) { return m.snap.Graph(m.ctx) }

// graphFunctions is [model.objectFunctions] for those that build the graph.
func (m *model) graphFunctions() map[string]builtin {
	return map[string]builtin{
		"retained":     m.retained,
		"reachability": m.inGraph(func(g *index.Graph, n heap.Node) starlark.Value { return starlark.String(g.Strength(n).String()) }),
		"dominator":    m.inGraph(func(g *index.Graph, n heap.Node) starlark.Value { return m.node(g.Dominator(n)) }),
		"dominated":    m.inGraph(func(g *index.Graph, n heap.Node) starlark.Value { return m.setOf(g.Children(n)) }),
		"referrers":    m.inGraph(func(g *index.Graph, n heap.Node) starlark.Value { return m.setOf(g.Referrers(n)) }),
		"references":   m.inGraph(m.references),
		"path":         m.inGraph(m.path),
	}
}

func (m *model) inGraph(get func(*index.Graph, heap.Node) starlark.Value) builtin {
	return func(call arguments) (starlark.Value, error) {
		var o objectArg
		if err := call.unpack("object", &o); err != nil {
			return nil, err
		}
		g, err := m.graph()
		if err != nil {
			return nil, err
		}
		return get(g, o.node), nil
	}
}

func (m *model) setOf(nodes index.Nodes) *objectSet {
	members := roaring.New()
	for n := range nodes.All() {
		members.Add(uint32(n))
	}
	return m.newSet(members)
}

// retained takes an object, or a set, for which it gives what would be freed if all of it went.
func (m *model) retained(call arguments) (starlark.Value, error) {
	set, ok := call.onlySet()
	if !ok {
		return m.inGraph(func(g *index.Graph, n heap.Node) starlark.Value { return starlark.MakeInt64(int64(g.Retained(n))) })(call)
	}
	g, err := m.graph()
	if err != nil {
		return nil, err
	}
	total, err := g.RetainedBy(m.ctx, set.members)
	return starlark.MakeInt64(int64(total.Size)), err
}

// references leaves out an object's class, as referrers does.
func (m *model) references(g *index.Graph, n heap.Node) starlark.Value {
	members := roaring.New()
	for reference := range g.References(n) {
		if reference.Via != index.ViaClass {
			members.Add(uint32(reference.To))
		}
	}
	return m.newSet(members)
}

// path lists the objects from a root to n.
func (m *model) path(g *index.Graph, n heap.Node) starlark.Value {
	var steps []starlark.Value
	for ; n != heap.NoNode; n = g.Parent(n) {
		steps = append(steps, m.node(n))
	}
	slices.Reverse(steps)
	return starlark.NewList(steps)
}
