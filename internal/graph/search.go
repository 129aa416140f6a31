package graph

import (
	"cmp"
	"context"
	"math/bits"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// A level that holds more than one node in wideLevel is kept as a set and taken
// in ascending order, which turns the search's random reads into a sweep.
const wideLevel = 512

// sweepWords is how much of such a set is taken at a time.
const sweepWords = 64

// search is a breadth-first search, made once for each strength, strongest first.
type search struct {
	*Input
	ctx     context.Context
	scratch *mapped.Scratch
	meter   *meter

	paths     Paths
	strengths strengths
	roots     Bits // with the fallbacks and the entries to unreachable nodes
	shared    Bits // the targets of implied edges, and of those outside the tree
	depth     int  // of the deepest node

	// The listed edges outside the tree, keyed by their target. Joins are valid
	// and lead to no root; the idle ones cannot affect a dominator.
	joins, idle Pile[pair]

	sample   sample
	sampling bool

	counts         []uint32 // by kind: the nodes expanded so far
	seen           Bits
	level, earlier Bits        // for a sweep: a level, and what was seen before the next
	queue          []heap.Node // one level, and then the next
	strength       heap.Strength
	seeds          [Strengths][]seed
}

// sample is some valid edges near the roots, for [settle].
type sample struct {
	joins   int // how many of the first joins belong to it
	implied []pair
}

// The bounds of a sample.
const (
	maxSampleDepth = 32
	maxSampleJoins = pileBlock / 4
)

// seed is an edge that waits for the search at its own strength.
type seed struct {
	from, to heap.Node
	depth    uint32 // of from
}

func newSearch(ctx context.Context, scratch *mapped.Scratch, in *Input) *search {
	nodes := in.len()
	s := &search{
		Input: in, ctx: ctx, scratch: scratch,
		strengths: mapped.Make[StrengthWord](scratch, nodes/NodesPerStrengthWord+1),
		roots:     makeBits(scratch, nodes), seen: makeBits(scratch, nodes), shared: makeBits(scratch, nodes),
		level: makeBits(scratch, nodes), earlier: makeBits(scratch, nodes),
		counts: make([]uint32, len(in.kinds)), joins: Pile[pair]{scratch: scratch}, idle: Pile[pair]{scratch: scratch},
	}
	s.paths = Paths{Parents: makeResident[heap.Node](scratch, nodes), Strengths: s.strengths}
	s.queue = mapped.Make[heap.Node](scratch, nodes)[:0]
	return s
}

func (s *search) run() *search {
	s.meter = startMeter(s.ctx, "finding paths", s.len())
	defer s.meter.end()
	s.sampling = true
	s.spreadFrom(s.Roots...)
	s.sampling = false
	s.spreadFrom(s.Fallbacks...)
	for s.strength = heap.Soft; s.strength < heap.Unreachable; s.strength++ {
		seeds := s.seeds[s.strength]
		s.seeds[s.strength] = nil
		slices.SortStableFunc(seeds, func(a, b seed) int { return cmp.Compare(a.depth, b.depth) })
		s.spread(seeds)
	}
	s.spreadOverUnreachable()

	for _, kind := range s.kinds {
		if kind.Implied != heap.NoNode {
			s.shared.add(kind.Implied)
		}
	}
	slices.Sort(s.paths.Implied)
	mapped.Free(s.scratch, s.seen)
	mapped.Free(s.scratch, s.level)
	mapped.Free(s.scratch, s.earlier)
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
		if s.isWide(len(s.queue)) {
			depth, seeds = s.sweep(depth, seeds)
		} else {
			done := len(s.queue)
			s.expand(s.queue, depth)
			seeds = s.sow(seeds, depth)
			s.queue = append(s.queue[:0], s.queue[done:]...)
		}
		s.depth = max(s.depth, int(depth)+1)
	}
}

func (s *search) isWide(level int) bool { return level > s.len()/wideLevel+1 }

// sow follows the seeds of one depth, and returns the deeper ones.
func (s *search) sow(seeds []seed, depth uint32) []seed {
	for ; len(seeds) > 0 && seeds[0].depth == depth; seeds = seeds[1:] {
		s.follow(seeds[0].from, seeds[0].to)
	}
	return seeds
}

// sweep takes the levels from the queue's on for as long as they are wide. It
// leaves the next in the queue, and returns the depth of the last.
func (s *search) sweep(depth uint32, seeds []seed) (uint32, []seed) {
	clear(s.level)
	for _, n := range s.queue {
		s.level.add(n)
	}
	copy(s.earlier, s.seen)
	for ; ; depth++ {
		for word := 0; word < len(s.level); word += sweepWords {
			s.queue = s.level.appendMembers(s.queue[:0], word, min(word+sweepWords, len(s.level)))
			s.expand(s.queue, depth)
		}
		s.queue = s.queue[:0]
		seeds = s.sow(seeds, depth)
		count := 0
		for i, word := range s.seen {
			s.level[i], s.earlier[i] = word&^s.earlier[i], word
			count += bits.OnesCount64(s.level[i])
		}
		if !s.isWide(count) {
			s.queue = s.level.appendMembers(s.queue[:0], 0, len(s.level))
			return depth, seeds
		}
	}
}

// expand follows the edges of a level.
func (s *search) expand(level []heap.Node, depth uint32) {
	for _, n := range level {
		s.meter.step()
		id, targets := s.kindOf(n), s.Edges.of(n)
		kind := &s.kinds[id]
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
		if s.counts[id]++; bits.OnesCount32(s.counts[id]) == 1 && kind.Implied != heap.NoNode {
			s.followImplied(n, kind.Implied, depth)
		}
	}
	if depth < maxSampleDepth && s.sampling {
		s.sample.joins = s.joins.len()
	}
}

// followImplied is called for the first node of a kind, and for ever fewer of the rest.
func (s *search) followImplied(from, to heap.Node, depth uint32) {
	switch {
	case s.seen.claim(to):
		s.adopt(from, to)
		s.paths.Implied = append(s.paths.Implied, to)
	case depth < maxSampleDepth && s.sampling && !s.roots.has(to):
		s.sample.implied = append(s.sample.implied, pair{to, from})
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
	s.shared.add(to)
	if from == to || s.roots.has(to) || s.strength != heap.Strong && s.strengths.of(to) != s.strength {
		s.idle.add(pair{to, from})
	} else {
		s.joins.add(pair{to, from})
	}
}

// spreadOverUnreachable searches all that is left, from as few roots as can be.
//
// A trial marks all that each unmarked node leads to. No earlier such node leads
// to a later one, so in reverse order each that is still unseen lies in a
// strongly connected component that no edge enters.
func (s *search) spreadOverUnreachable() {
	nodes := s.len()
	marked, entries := makeBits(s.scratch, nodes), Pile[heap.Node]{scratch: s.scratch}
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
	for _, block := range slices.Backward(entries.Blocks()) {
		for _, n := range slices.Backward(block) {
			s.spreadFrom(n)
		}
	}
}

// mark adds n and all that it leads to.
func (s *search) mark(marked Bits, n heap.Node) {
	marked.add(n)
	stack := s.queue[:1]
	for stack[0] = n; len(stack) > 0; {
		n, stack = stack[len(stack)-1], stack[:len(stack)-1]
		for _, to := range s.Edges.of(n) {
			if to != heap.NoNode && marked.claim(to) {
				stack = append(stack, to)
			}
		}
		if to := s.kinds[s.kindOf(n)].Implied; to != heap.NoNode && marked.claim(to) {
			stack = append(stack, to)
		}
	}
}
