package graph

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
)

// FewEdges is the number of edges up to which a node's children are not
// listed, unless it has far ones: they are quickly found among its edges.
const FewEdges = 64

// manyChildren is the number of children from which several goroutines share them. Tests lower it.
var manyChildren = 1 << 15

const (
	// maxForks bounds how often the work on one path from the top is shared.
	maxForks = 6
	// batchesPerWalker evens out the shares.
	batchesPerWalker = 64
	// usualDepth is the length of a walker's first stack.
	usualDepth = 1 << 8
)

// walk is what the walkers of the dominator tree have in common.
type walk struct {
	*search
	tree     *Tree
	far      Table // the far children of each node
	meter    *meter
	overflow overflow

	mu       sync.Mutex
	finished []*Pile[pair] // the children that each walker has listed
}

// walker walks subtrees depth first.
type walker struct {
	*walk
	meter meter
	forks int

	stack []frame // the first stands for all that is above the subtrees
	// running sums up the nodes entered so far, so that a subtree's total is a difference.
	running amount
	totals  [Strengths]amount // but for the strong
	pending []pendingLoose    // for nodes on the stack, the deepest last
	// tallies has a run for the kinds, and then one as long for each grouping.
	tallies  []tally
	children Pile[pair]
}

type amount struct{ units, count uint64 }

func (a *amount) add(more amount) { a.units, a.count = a.units+more.units, a.count+more.count }

type frame struct {
	units    uint64 // the running totals before the node
	count    uint32
	node     heap.Node
	left     uint32 // how many of its edges and far children are still to be tried
	strength heap.Strength
	listed   bool // its children are stored
	mixed    bool // its children can be weaker than it
}

// retain fills in the tree's sizes and children. far holds the far children of each node.
func retain(s *search, tree *Tree, far Table) error {
	scratch, kinds := s.scratch, len(s.kinds)
	shared := &walk{search: s, tree: tree, far: far, meter: startMeter(s.ctx, "adding up sizes", s.len())}
	defer shared.meter.end()
	shared.overflow.large.scratch, shared.overflow.loose.scratch = scratch, scratch
	shared.overflow.loose.add(Loose{})

	w := walker{walk: shared, stack: []frame{{node: heap.NoNode, mixed: true}}, tallies: make([]tally, (1+Groupings)*kinds)}
	for i, kind := range s.kinds {
		for grouping, group := range kind.Groups {
			w.tallies[i].groups[grouping] = uint32((1+grouping)*kinds) + group
		}
	}
	top := s.listRoots(tree)
	w.fork(nil, top)
	far.free(scratch)

	w.report(tree)
	tree.Retained = mapped.Cast[Packed](mapped.Bytes(s.words))
	tree.Large, tree.Loose = shared.overflow.large, shared.overflow.loose
	tree.Children = gather(scratch, s.len(), shared.finished...)
	for _, children := range shared.finished {
		children.free()
	}
	return tree.sortChildren(s.ctx, scratch)
}

// listRoots returns the top of the tree, of which the tree's own lists are parts.
func (s *search) listRoots(tree *Tree) []heap.Node {
	var counts [Strengths]int
	total := 0
	for n := range s.roots.all() {
		counts[s.strengths.of(n)]++
		total++
	}
	top := mapped.Make[heap.Node](s.scratch, total)
	rest := top
	for strength, count := range counts {
		tree.Top[strength], rest = rest[:0], rest[count:]
	}
	for n := range s.roots.all() {
		list := &tree.Top[s.strengths.of(n)]
		*list = append(*list, n)
	}
	return top
}

func (w *walker) report(tree *Tree) {
	strong := w.running
	for _, weaker := range w.totals {
		strong = amount{strong.units - weaker.units, strong.count - weaker.count}
	}
	w.totals[heap.Strong] = strong
	for strength, total := range w.totals {
		tree.Totals[strength] = Total{int64(total.count), heap.Bytes(total.units) * SizeUnit}
	}
	for _, kind := range w.tallies[:len(w.kinds)] {
		tree.ByKind = append(tree.ByKind, heap.Bytes(kind.units)*SizeUnit)
		for grouping, group := range kind.groups {
			tree.ByGroup[grouping] = append(tree.ByGroup[grouping], heap.Bytes(w.tallies[group].units)*SizeUnit)
		}
	}
}

// fork has other walkers take the children of the node on top of the stack, given its targets and far children.
func (w *walker) fork(targets, far []heap.Node) {
	total := len(targets) + len(far)
	helpers := make(chan *walker, parallel.Workers())
	batch := int64(total/(batchesPerWalker*cap(helpers)) + 1)
	var taken atomic.Int64
	work := func() {
		h := w.newHelper()
		defer func() { mapped.Free(h.scratch, h.stack) }()
		for from := int(taken.Add(batch) - batch); from < total; from = int(taken.Add(batch) - batch) {
			for at := from; at < min(from+int(batch), total); at++ {
				if at >= len(targets) {
					h.descend(far[at-len(targets)])
				} else if h.isNear(h.stack[0].node, targets[at]) {
					h.descend(targets[at])
				}
			}
		}
		helpers <- h
	}
	sideBySide(w.ctx, slices.Repeat([]func(){work}, cap(helpers))...)
	for range cap(helpers) {
		w.join(<-helpers)
	}
}

func (w *walker) newHelper() *walker {
	h := &walker{
		walk: w.walk, meter: *w.walk.meter, forks: w.forks + 1,
		tallies: slices.Clone(w.tallies), children: Pile[pair]{scratch: w.scratch},
	}
	for i := range h.tallies {
		h.tallies[i].units = 0
	}
	h.stack = make([]frame, 1, min(w.depth+1, usualDepth))
	h.stack[0] = w.stack[len(w.stack)-1]
	return h
}

func (w *walker) join(h *walker) {
	h.meter.report()
	w.running.add(h.running)
	for strength, total := range h.totals {
		w.totals[strength].add(total)
	}
	for i := range h.tallies {
		w.tallies[i].units += h.tallies[i].units
	}
	for _, loose := range h.pending {
		w.addPending(loose.Loose)
	}
	children := h.children
	w.mu.Lock()
	defer w.mu.Unlock()
	w.finished = append(w.finished, &children)
}

// isNear reports whether the target of one of n's edges is a child of n that is not far.
func (w *walker) isNear(n, to heap.Node) bool {
	return to != heap.NoNode && (!w.shared.has(to) || !w.tree.Far.has(to) && w.paths.Parents[to] == n)
}

// descend walks the subtree of a child of the first frame's node.
func (w *walker) descend(n heap.Node) {
	for {
		if n = w.enter(n); n != heap.NoNode {
			continue
		}
		for len(w.stack) > 1 {
			if f := &w.stack[len(w.stack)-1]; f.left > 0 {
				if n = w.nextChild(f, w.Edges.of(f.node)); n != heap.NoNode {
					break
				}
			}
			w.leave()
		}
		if n == heap.NoNode {
			return
		}
	}
}

// enter begins the visit of a child of the node on top of the stack, and returns its own first child.
// It pushes no frame for a node that plainly has none.
func (w *walker) enter(n heap.Node) heap.Node {
	w.meter.step()
	above := &w.stack[len(w.stack)-1]
	if above.listed {
		w.children.add(pair{above.node, n})
	}
	kind, units, strength := w.kindOf(n), w.unitsOf(n), above.strength
	if above.mixed {
		strength = w.strengths.of(n)
	}
	if strength != heap.Strong {
		w.totals[strength].add(amount{units, 1})
	}
	before := w.running
	w.running.add(amount{units, 1})

	targets := w.Edges.of(n)
	var far []heap.Node
	if w.far.Keys.has(n) {
		far = w.far.of(n)
	} else if len(targets) == 0 && strength == above.strength && units < 1<<sizeBits {
		w.words[n] = 1<<sizeBits | uint32(units)
		w.tallyLeaf(&w.tallies[kind], units)
		return heap.NoNode
	}
	w.tallyEntry(&w.tallies[kind])
	f := w.push()
	f.units, f.count, f.node, f.strength = before.units, uint32(before.count), n, strength
	f.left = uint32(len(targets) + len(far))
	f.listed, f.mixed = far != nil || len(targets) > FewEdges, far != nil || w.kinds[kind].First != heap.Strong
	if int(f.left) >= manyChildren && int(f.left) >= len(w.kinds) && w.forks < maxForks {
		f.left = 0
		w.fork(targets, far)
	}
	return w.nextChild(f, targets)
}

// push returns a new frame, whose fields are not cleared.
func (w *walker) push() *frame {
	if len(w.stack) == cap(w.stack) {
		w.deepen()
	}
	w.stack = w.stack[:len(w.stack)+1]
	return &w.stack[len(w.stack)-1]
}

// deepen makes room for the deepest path that there can be.
func (w *walker) deepen() {
	stack := mapped.Make[frame](w.scratch, w.depth+1)
	w.stack = stack[:copy(stack, w.stack)]
}

// nextChild tries the far children of a frame's node, and then its targets.
func (w *walker) nextChild(f *frame, targets []heap.Node) heap.Node {
	left := int(f.left)
	if left > len(targets) {
		far := w.far.of(f.node)
		f.left--
		return far[len(far)+len(targets)-left]
	}
	for ; left > 0; left-- {
		if to := targets[len(targets)-left]; w.isNear(f.node, to) {
			f.left = uint32(left - 1)
			return to
		}
	}
	f.left = 0
	return heap.NoNode
}

func (w *walker) leave() {
	depth := len(w.stack) - 1
	f := &w.stack[depth]
	w.stack = w.stack[:depth]
	units, count := w.running.units-f.units, uint32(w.running.count)-f.count
	w.tallyExit(&w.tallies[w.kindOf(f.node)], units)

	var loose Loose
	if f.strength != heap.Strong || len(w.pending) > 0 && w.pending[len(w.pending)-1].depth == depth {
		loose = w.passLoose(f.strength, heap.Bytes(units)*SizeUnit)
	}
	if units < 1<<sizeBits && count < 1<<countBits && loose == (Loose{}) {
		w.words[f.node] = count<<sizeBits | uint32(units)
	} else {
		w.words[f.node] = uint32(w.overflow.add(Large{Size: heap.Bytes(units) * SizeUnit, Count: count}, loose))
	}
}
