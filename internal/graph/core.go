package graph

import (
	"context"
	"math"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
)

// origin is the vertex above all roots.
const origin = 0

// core is the graph with its plain trees folded away.
//
// Every dominator of a node is among its ancestors in the search's tree. So a
// node with no shared node at or below it dominates no shared node, and its edges
// to those can be hoisted to its nearest ancestor that has one: its anchor.
//
// The nodes that remain are its vertices, numbered from 1 in ascending order.
type core struct {
	*search
	members  Ranks
	vertices int        // with the origin
	hoisters []*hoister // which between them hold its edges
}

// fold returns the core of the whole graph.
func fold(s *search) *core {
	var c *core
	var settled []bool
	joins := s.joins.Blocks()
	sideBySide(s.ctx, func() { c = newCore(s, joins) }, func() { settled = settle(s) })

	meter := startMeter(s.ctx, "folding trees", s.len()+s.joins.len())
	defer meter.end()
	half := len(joins) / 2
	c.hoist(meter,
		func(h *hoister) { h.addJoins(joins[:half]...) }, func(h *hoister) { h.addJoins(joins[half:]...) },
		func(h *hoister) { h.addImplied(settled) }, (*hoister).addTree)
	return c
}

// settle reports, by kind, whether the implied target is known to have no
// dominator. That spares the core an edge for each node of the kind.
//
// It solves a small part of the graph: the search's tree and a sample of edges near
// the roots. More edges never add a dominator, so a node that has none there has none at all.
func settle(s *search) []bool {
	ctx := progress.Listen(s.ctx, nil)
	joins := [][]pair{s.joins.Blocks()[0][:min(s.sample.joins, maxSampleJoins)], s.sample.implied}
	c := newCore(s, joins)
	defer mapped.Free(s.scratch, c.members)
	c.hoist(quietMeter(ctx), (*hoister).addTree, func(h *hoister) { h.addJoins(joins...) })
	places := c.solve(ctx)
	defer mapped.Free(s.scratch, places)
	settled := make([]bool, len(s.kinds))
	for i, kind := range s.kinds {
		settled[i] = c.isImplied(kind.Implied) && places[c.vertex(kind.Implied)].dominator == origin
	}
	return settled
}

// isImplied reports whether a kind's implied edges can matter, given their target.
func (s *search) isImplied(n heap.Node) bool { return n != heap.NoNode && !s.roots.has(n) }

// newCore returns the vertices of the core of the search's tree with the given joins.
func newCore(s *search, joins [][]pair) *core {
	c := &core{search: s}
	c.members, c.vertices = c.findMembers(joins).intoRanks(s.scratch, origin+1)
	return c
}

// solve returns the place of each vertex, and frees the edges.
func (c *core) solve(ctx context.Context) []dominance {
	var edges [][]pair
	for _, h := range c.hoisters {
		edges = append(edges, h.edges.Blocks()...)
	}
	successors := group(c.scratch, c.vertices, nil, edges)
	for _, h := range c.hoisters {
		h.edges.free()
	}
	return dominators(ctx, c.scratch, &successors)
}

// findMembers returns the shared nodes and their ancestors. The target of an implied edge counts as shared.
func (c *core) findMembers(joins [][]pair) Bits {
	members := makeBits(c.scratch, c.len())
	for _, block := range joins {
		for _, join := range block {
			members.add(join.key)
		}
	}
	for _, kind := range c.kinds {
		if c.isImplied(kind.Implied) {
			members.add(kind.Implied)
		}
	}
	parents := c.paths.Parents
	for n := range members.all() {
		for n = parents[n]; n != heap.NoNode && members.claim(n); {
			n = parents[n]
		}
	}
	return members
}

// vertex returns the vertex of a member, and the origin for [heap.NoNode].
func (c *core) vertex(n heap.Node) heap.Node {
	if n == heap.NoNode {
		return origin
	}
	return heap.Node(c.members.rank(n))
}

// dominate fills in the tree's dominators and open nodes. It returns the far
// nodes that have a dominator, keyed by it, and frees the core.
func (c *core) dominate(tree *Tree) Table {
	scratch := c.scratch
	var places []dominance
	var branches []branch
	sideBySide(c.ctx,
		func() { places = c.solve(c.ctx) },
		func() { branches = c.branches() })
	defer mapped.Free(scratch, places)
	defer mapped.Free(scratch, branches)
	mapped.Free(scratch, c.members)

	far, children := makeBits(scratch, c.len()), Pile[pair]{scratch: scratch}
	defer children.free()
	for _, n := range c.paths.Implied {
		far.add(n)
	}
	tree.Open, tree.Dominators.scratch = makeBits(scratch, c.len()), scratch
	for v := origin + 1; v < c.vertices; v++ {
		place, n := places[v], branches[v].node
		if place.dominated != branches[v].below {
			tree.Open.add(n)
		}
		if place.dominator == branches[v].parent && !far.has(n) {
			continue
		}
		dominator := branches[place.dominator].node
		far.add(n)
		tree.Dominators.add(dominator)
		if dominator == heap.NoNode {
			c.roots.add(n) // which from here on marks the top of the tree
		} else {
			children.add(pair{dominator, n})
		}
	}
	tree.Far, _ = far.intoRanks(scratch, 0)
	return gather(scratch, c.len(), &children)
}

// branch is a vertex's place in the search's tree.
type branch struct {
	node          heap.Node
	parent, below uint32 // a vertex, and a number of them
}

// branches returns the branch of each vertex. It counts by peeling off leaves.
func (c *core) branches() []branch {
	branches, waiting := mapped.Make[branch](c.scratch, c.vertices), mapped.Make[uint32](c.scratch, c.vertices)
	defer mapped.Free(c.scratch, waiting)
	branches[origin].node = heap.NoNode
	for n := range c.members.all() {
		parent := uint32(c.vertex(c.paths.Parents[n]))
		branches[c.vertex(n)] = branch{node: n, parent: parent}
		waiting[parent]++
	}
	const peeled = math.MaxUint32
	for leaf := origin + 1; leaf < c.vertices; leaf++ {
		for v := uint32(leaf); v != origin && waiting[v] == 0; v = branches[v].parent {
			parent := branches[v].parent
			waiting[v] = peeled
			waiting[parent]--
			branches[parent].below += branches[v].below + 1
		}
	}
	return branches
}
