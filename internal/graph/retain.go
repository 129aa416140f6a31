package graph

import (
	"context"
	"errors"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// FewEdges is the number of edges up to which a node's children are not
// listed, unless it has far ones: they are quickly found among its edges.
const FewEdges = 64

// Packed is what a node retains, itself included. As a rule that is a count of
// nodes in 11 bits and a size in 20. If the top bit is set, the rest is an index into [Tree.Large].
type Packed uint32

const (
	sizeBits  = 20
	countBits = 11
	isLarge   = 1 << (sizeBits + countBits)
)

// Large returns the index into [Tree.Large], if that is what p holds.
func (p Packed) Large() (int, bool) { return int(p &^ isLarge), p&isLarge != 0 }

// Small returns what p says, if it holds no index.
func (p Packed) Small() Large {
	return Large{Size: heap.Bytes(p%(1<<sizeBits)) * SizeUnit, Count: uint32(p >> sizeBits)}
}

// Large is what a node retains, where a [Packed] cannot say it.
type Large struct {
	Size  heap.Bytes
	Count uint32
	// Loose is an index into [Tree.Loose]. It is zero if all the nodes are of one strength.
	Loose uint32
}

// Loose is how much of a retained size is in nodes that are weaker than the one that retains it.
type Loose struct{ Soft, Weak heap.Bytes }

var errTooDeep = errors.New("more than two billion objects each retain thousands of others")

// walk is a depth-first walk of the dominator tree.
type walk struct {
	*search
	tree  *Tree
	far   Table
	meter *meter

	stack []frame
	// running sums up the nodes entered so far, so that a subtree's total is a difference.
	running struct {
		units uint64
		count uint32
	}
	pending []pendingLoose // for nodes on the stack, the deepest last

	kinds    tally
	groups   []tally
	children pile[pair]
	large    pile[Large]
	loose    pile[Loose]
	counts   struct{ large, loose uint32 }
}

type frame struct {
	units    uint64 // the running totals before the node
	count    uint32
	node     heap.Node
	next     uint32 // how many of its edges, and then of its far children, are done
	strength heap.Strength
	listed   bool // its children are stored
}

type pendingLoose struct {
	depth int
	Loose
}

// tally sums up what the outermost nodes of each group retain.
type tally struct {
	groupOf []uint32
	entered []uint32 // by group: how many on the stack are in it
	sizes   []heap.Bytes
}

func newTally(groupOf []uint32, kinds int) tally {
	return tally{groupOf, make([]uint32, kinds), make([]heap.Bytes, kinds)}
}

// retain fills in the tree's sizes and children. far holds the far children of each node.
func retain(ctx context.Context, s *search, tree *Tree, far Table) error {
	scratch, nodes := s.scratch, len(s.KindOf)
	w := walk{
		search: s, tree: tree, far: far, meter: startMeter(ctx, "adding up sizes", nodes),
		stack: mapped.Make[frame](scratch, min(nodes, s.depth+1))[:0], kinds: newTally(nil, len(s.Kinds)),
		children: pile[pair]{scratch: scratch}, large: pile[Large]{scratch: scratch}, loose: pile[Loose]{scratch: scratch},
	}
	defer w.meter.end()
	for _, groupOf := range s.Groupings {
		w.groups = append(w.groups, newTally(groupOf, len(s.Kinds)))
	}
	w.loose.add(Loose{})
	var top [Strengths]pile[heap.Node]
	for i := range top {
		top[i].scratch = scratch
	}
	for n := range s.roots.all() {
		top[s.strengths.of(n)].add(n)
		w.descend(n)
	}
	mapped.Free(scratch, w.stack)
	far.free(scratch)

	tree.Retained = mapped.Cast[Packed](mapped.Bytes(s.Sizes))
	tree.Large, tree.Loose = w.large.flatten(), w.loose.flatten()
	tree.ByKind = w.kinds.sizes
	for _, t := range w.groups {
		tree.ByGroup = append(tree.ByGroup, t.sizes)
	}
	for i := range top {
		tree.Top[i] = top[i].flatten()
	}
	tree.Children = gather(scratch, nodes, &w.children)
	w.children.free()
	return tree.sortChildren(ctx, scratch)
}

// descend walks the subtree of top.
func (w *walk) descend(top heap.Node) {
	for w.enter(top); len(w.stack) > 0; {
		f := &w.stack[len(w.stack)-1]
		child := w.nextChild(f)
		if child == heap.NoNode {
			w.leave()
			continue
		}
		if f.listed {
			w.children.add(pair{f.node, child})
		}
		w.enter(child)
	}
}

func (w *walk) nextChild(f *frame) heap.Node {
	targets := w.Edges.of(f.node)
	for int(f.next) < len(targets) {
		to := targets[f.next]
		f.next++
		if to != heap.NoNode && w.paths.Parents[to] == f.node && !w.tree.Far.has(to) {
			return to
		}
	}
	if !f.listed {
		return heap.NoNode
	}
	far := w.far.of(f.node)[int(f.next)-len(targets):]
	if len(far) == 0 {
		return heap.NoNode
	}
	f.next++
	return far[0]
}

func (w *walk) enter(n heap.Node) {
	w.meter.step()
	strength, units := w.strengths.of(n), uint64(w.Sizes[n])
	listed := len(w.Edges.of(n)) > FewEdges || w.far.Keys.has(n)
	w.stack = append(w.stack, frame{units: w.running.units, count: w.running.count, node: n, strength: strength, listed: listed})
	w.running.units += units
	w.running.count++
	w.tree.Totals[strength].Count++
	w.tree.Totals[strength].Size += heap.Bytes(units) * SizeUnit

	kind := w.KindOf[n]
	if w.kinds.entered[kind]++; w.kinds.entered[kind] == 1 {
		for i := range w.groups {
			t := &w.groups[i]
			t.entered[t.groupOf[kind]]++
		}
	}
}

func (w *walk) leave() {
	depth := len(w.stack) - 1
	f := &w.stack[depth]
	w.stack = w.stack[:depth]
	units, count := w.running.units-f.units, w.running.count-f.count
	size := heap.Bytes(units) * SizeUnit

	kind := w.KindOf[f.node]
	if w.kinds.entered[kind]--; w.kinds.entered[kind] == 0 {
		w.kinds.sizes[kind] += size
		for i := range w.groups {
			t := &w.groups[i]
			group := t.groupOf[kind]
			if t.entered[group]--; t.entered[group] == 0 {
				t.sizes[group] += size
			}
		}
	}

	var loose Loose
	if f.strength != heap.Strong || len(w.pending) > 0 && w.pending[len(w.pending)-1].depth == depth {
		loose = w.passLoose(f.strength, size)
	}
	if units < 1<<sizeBits && count < 1<<countBits && loose == (Loose{}) {
		w.Sizes[f.node] = count<<sizeBits | uint32(units)
	} else {
		w.Sizes[f.node] = w.addLarge(Large{Size: size, Count: count}, loose)
	}
}

// passLoose returns the loose part of the node that has just left the stack, and adds to its dominator's.
func (w *walk) passLoose(strength heap.Strength, size heap.Bytes) (own Loose) {
	depth := len(w.stack)
	if last := len(w.pending) - 1; last >= 0 && w.pending[last].depth == depth {
		own, w.pending = w.pending[last].Loose, w.pending[:last]
	}
	if depth == 0 {
		return own
	}
	passed := own
	switch {
	case strength == w.stack[depth-1].strength:
	case strength == heap.Soft:
		passed.Soft = size - own.Weak
	default:
		passed.Weak = size
	}
	switch last := len(w.pending) - 1; {
	case passed == Loose{}:
	case last >= 0 && w.pending[last].depth == depth-1:
		w.pending[last].Soft += passed.Soft
		w.pending[last].Weak += passed.Weak
	default:
		w.pending = append(w.pending, pendingLoose{depth - 1, passed})
	}
	return own
}

func (w *walk) addLarge(large Large, loose Loose) uint32 {
	if w.counts.large == isLarge {
		mapped.Abort(errTooDeep)
	}
	if loose != (Loose{}) {
		w.counts.loose++
		large.Loose = w.counts.loose
		w.loose.add(loose)
	}
	w.large.add(large)
	w.counts.large++
	return isLarge | (w.counts.large - 1)
}
