package graph

import (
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
	edges    Pile[pair] // between vertices, keyed by their source

	// Long climbs to an anchor leave shortcuts, so that all climbs together take linear time.
	shortcuts   map[heap.Node]heap.Node
	hasShortcut Bits
}

// shortcutSpacing is the number of steps between the shortcuts that one climb leaves.
const shortcutSpacing = 16

// fold returns the core of the whole graph.
func fold(s *search) *core {
	meter := startMeter(s.ctx, "folding trees", s.len())
	defer meter.end()
	settled := settle(s)
	c := newCore(s, s.joins.Blocks(), meter)
	defer mapped.Free(s.scratch, c.hasShortcut)
	c.hoistImplied(settled, meter)
	c.shortcuts = nil
	return c
}

// settle reports, by kind, whether the implied target is known to have no
// dominator. That spares the core an edge for each node of the kind.
//
// It solves a small part of the graph: the search's tree and a sample of edges near
// the roots. More edges never add a dominator, so a node that has none there has none at all.
func settle(s *search) []bool {
	ctx := progress.Listen(s.ctx, nil)
	c := newCore(s, [][]pair{s.joins.Blocks()[0][:min(s.sample.joins, maxSampleJoins)], s.sample.implied}, quietMeter(ctx))
	defer mapped.Free(s.scratch, c.members)
	mapped.Free(s.scratch, c.hasShortcut)
	places := dominators(ctx, s.scratch, c.vertices, &c.edges)
	defer mapped.Free(s.scratch, places)
	settled := make([]bool, len(s.kinds))
	for i, kind := range s.kinds {
		settled[i] = c.isImplied(kind.Implied) && places[c.vertex(kind.Implied)].dominator == origin
	}
	return settled
}

// isImplied reports whether a kind's implied edges can matter, given their target.
func (s *search) isImplied(n heap.Node) bool { return n != heap.NoNode && !s.roots.has(n) }

// newCore returns the core of the search's tree with the given joins. It lacks the implied edges.
func newCore(s *search, joins [][]pair, meter *meter) *core {
	c := &core{
		search: s, edges: Pile[pair]{scratch: s.scratch},
		shortcuts: map[heap.Node]heap.Node{}, hasShortcut: makeBits(s.scratch, s.len()),
	}
	c.members, c.vertices = c.findMembers(joins).intoRanks(s.scratch, origin+1)
	for n := range c.members.all() {
		c.edges.add(pair{c.vertex(s.paths.Parents[n]), c.vertex(n)})
	}
	for _, block := range joins {
		meter.report()
		for _, join := range block {
			c.edges.add(pair{c.anchor(join.item), c.vertex(join.key)})
		}
	}
	return c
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
			c.shared.add(kind.Implied)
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

// anchor returns the vertex of n or of its nearest ancestor that has one.
func (c *core) anchor(n heap.Node) heap.Node {
	parents := c.paths.Parents
	top, steps := n, 0
	for ; top != heap.NoNode && !c.members.has(top); top, steps = parents[top], steps+1 {
		if steps >= shortcutSpacing/2 && c.hasShortcut.has(top) {
			top = c.shortcuts[top]
			break
		}
	}
	for step := 0; step+shortcutSpacing/2 <= steps && steps >= shortcutSpacing; step, n = step+1, parents[n] {
		if step%shortcutSpacing == shortcutSpacing/2 {
			c.hasShortcut.add(n)
			c.shortcuts[n] = top
		}
	}
	return c.vertex(top)
}

// hoistImplied adds the valid implied edges, leaving out most repeats.
func (c *core) hoistImplied(settled []bool, meter *meter) {
	type target struct {
		vertex   heap.Node // the origin once no edge can change its dominator
		last     heap.Node // the anchor of the last edge to it
		strength heap.Strength
	}
	targets := make([]target, len(c.kinds))
	for i, kind := range c.kinds {
		switch {
		case settled[i]:
			c.edges.add(pair{origin, c.vertex(kind.Implied)})
		case c.isImplied(kind.Implied):
			targets[i] = target{c.vertex(kind.Implied), heap.NoNode, c.strengths.of(kind.Implied)}
		}
	}
	for n := range heap.Node(c.len()) {
		meter.step()
		t := &targets[c.kindOf(n)]
		if t.vertex == origin || c.strengths.of(n) != t.strength {
			continue
		}
		if from := c.anchor(n); from != t.last {
			c.edges.add(pair{from, t.vertex})
			if t.last = from; from == origin {
				t.vertex = origin
			}
		}
	}
}

// dominate fills in the tree's dominators and open nodes. It returns the far
// nodes that have a dominator, keyed by it, and frees the core.
func (c *core) dominate(tree *Tree) Table {
	scratch := c.scratch
	var places []dominance
	var branches []branch
	sideBySide(c.ctx,
		func() { places = dominators(c.ctx, scratch, c.vertices, &c.edges) },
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
