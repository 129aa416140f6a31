package graph

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// A level that holds more than one node in wideLevel is put in ascending order,
// which turns the search's random reads into a sweep.
const wideLevel = 512

// search is a breadth-first search, made once for each strength, strongest first.
type search struct {
	*Input
	ctx     context.Context
	scratch *mapped.Scratch
	meter   *meter

	paths     Paths
	strengths strengths
	roots     Bits // with the fallbacks and the entries to unreachable nodes
	depth     int  // of the deepest node

	// The listed edges outside the tree, keyed by their target. Joins are valid
	// and lead to no root; the idle ones cannot affect a dominator.
	joins, idle pile[pair]

	seen     Bits
	sorter   Bits        // empty between uses
	queue    []heap.Node // one level, and then the next
	strength heap.Strength
	seeds    [Strengths][]seed
}

// seed is an edge that waits for the search at its own strength.
type seed struct {
	from, to heap.Node
	depth    uint32 // of from
}

func newSearch(ctx context.Context, scratch *mapped.Scratch, in *Input) *search {
	nodes := len(in.KindOf)
	s := &search{
		Input: in, ctx: ctx, scratch: scratch,
		strengths: mapped.Make[StrengthWord](scratch, nodes/NodesPerStrengthWord+1),
		roots:     makeBits(scratch, nodes), seen: makeBits(scratch, nodes), sorter: makeBits(scratch, nodes),
		joins: pile[pair]{scratch: scratch}, idle: pile[pair]{scratch: scratch},
	}
	s.paths = Paths{Parents: mapped.Make[heap.Node](scratch, nodes), Strengths: s.strengths}
	s.queue = mapped.Make[heap.Node](scratch, nodes)[:0]
	return s
}

func (s *search) run() *search {
	s.meter = startMeter(s.ctx, "finding paths", len(s.KindOf))
	defer s.meter.end()
	s.spreadFrom(s.Roots...)
	s.spreadFrom(s.Fallbacks...)
	for s.strength = heap.Soft; s.strength < heap.Unreachable; s.strength++ {
		seeds := s.seeds[s.strength]
		s.seeds[s.strength] = nil
		slices.SortStableFunc(seeds, func(a, b seed) int { return cmp.Compare(a.depth, b.depth) })
		s.spread(seeds)
	}
	s.spreadOverUnreachable()

	slices.Sort(s.paths.Implied)
	mapped.Free(s.scratch, s.seen)
	mapped.Free(s.scratch, s.sorter)
	mapped.Free(s.scratch, s.queue)
	return s
}

// spreadFrom makes roots of those nodes that have not been seen, and searches from them.
func (s *search) spreadFrom(nodes ...heap.Node) {
	for _, n := range nodes {
		if s.seen.claim(n) {
			s.roots.add(n)
			s.adopt(heap.NoNode, n)
		}
	}
	s.spread(nil)
}

// spread searches from the queue, level by level, and takes in each seed at its depth.
func (s *search) spread(seeds []seed) {
	for depth := uint32(0); len(s.queue) > 0 || len(seeds) > 0; depth++ {
		if len(s.queue) == 0 {
			depth = seeds[0].depth
		}
		s.depth = max(s.depth, int(depth)+1)
		level := s.queue
		s.expand(level, depth)
		for ; len(seeds) > 0 && seeds[0].depth == depth; seeds = seeds[1:] {
			s.follow(seeds[0].from, seeds[0].to)
		}
		s.advance(s.queue[len(level):])
	}
}

// expand follows the edges of a level.
func (s *search) expand(level []heap.Node, depth uint32) {
	for _, n := range level {
		s.meter.step()
		kind, targets := s.Kinds[s.KindOf[n]], s.Edges.of(n)
		if kind.First != heap.Strong && len(targets) > 0 {
			s.followFirst(seed{n, targets[0], depth}, kind.First)
			targets = targets[1:]
		}
		for _, to := range targets {
			if s.seen.claim(to) {
				s.adopt(n, to)
			} else {
				s.setAside(n, to)
			}
		}
		if kind.Implied != heap.NoNode && s.seen.claim(kind.Implied) {
			s.adopt(n, kind.Implied)
			s.paths.Implied = append(s.paths.Implied, kind.Implied)
		}
	}
}

func (s *search) followFirst(edge seed, strength heap.Strength) {
	switch {
	case edge.to == heap.NoNode:
	case strength > s.strength:
		s.seeds[strength] = append(s.seeds[strength], edge)
	default:
		s.follow(edge.from, edge.to)
	}
}

func (s *search) follow(from, to heap.Node) {
	if s.seen.claim(to) {
		s.adopt(from, to)
	} else {
		s.setAside(from, to)
	}
}

func (s *search) adopt(parent, n heap.Node) {
	s.paths.Parents[n] = parent
	s.queue = append(s.queue, n)
	if s.strength != heap.Strong {
		s.strengths.set(n, s.strength)
	}
}

// setAside records an edge to a node that has been seen.
func (s *search) setAside(from, to heap.Node) {
	if from == to || s.roots.has(to) || s.strength != heap.Strong && s.strengths.of(to) != s.strength {
		s.idle.add(pair{to, from})
	} else {
		s.joins.add(pair{to, from})
	}
}

// advance moves the next level to the front of the queue.
func (s *search) advance(next []heap.Node) {
	if len(next) <= len(s.KindOf)/wideLevel {
		s.queue = append(s.queue[:0], next...)
		return
	}
	for _, n := range next {
		s.sorter.add(n)
	}
	queue := s.queue[:0]
	for n := range s.sorter.all() {
		queue = append(queue, n)
	}
	s.queue = queue
	clear(s.sorter)
}

// spreadOverUnreachable searches all that is left, from as few roots as can be.
//
// A trial marks all that each unmarked node leads to. No earlier such node leads
// to a later one, so in reverse order each that is still unseen lies in a
// strongly connected component that no edge enters.
func (s *search) spreadOverUnreachable() {
	nodes := len(s.KindOf)
	marked, entries := makeBits(s.scratch, nodes), pile[heap.Node]{scratch: s.scratch}
	defer mapped.Free(s.scratch, marked)
	defer entries.free()
	copy(marked, s.seen)
	for i := range marked {
		for marked[i] != 1<<WordBits-1 {
			n := i*WordBits + bits.TrailingZeros64(^marked[i])
			if n >= nodes {
				break
			}
			entries.add(heap.Node(n))
			s.mark(marked, heap.Node(n))
		}
	}
	for _, block := range slices.Backward(entries.blocks()) {
		for _, n := range slices.Backward(block) {
			s.spreadFrom(n)
		}
	}
}

// mark adds n and all that it leads to.
func (s *search) mark(marked Bits, n heap.Node) {
	marked.add(n)
	for stack := append(s.queue, n); len(stack) > 0; {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for _, to := range s.Edges.of(n) {
			if to != heap.NoNode && marked.claim(to) {
				stack = append(stack, to)
			}
		}
		if to := s.Kinds[s.KindOf[n]].Implied; to != heap.NoNode && marked.claim(to) {
			stack = append(stack, to)
		}
	}
}
