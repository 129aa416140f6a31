package graph

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// dominators returns the immediate dominator of each vertex, and how many other
// vertices each dominates. All must be reachable from the origin. It frees edges,
// which are keyed by their source.
//
// This is the simple version of Lengauer and Tarjan, "A Fast Algorithm for
// Finding Dominators in a Flowgraph" (1979), which takes O(m log n) time.
// Semi-NCA is no alternative: it takes quadratic time on a doubly linked list.
func dominators(ctx context.Context, scratch *mapped.Scratch, vertices int, edges *Pile[pair]) (dominators, dominated []uint32) {
	const passes = 2
	l := lengauerTarjan{scratch: scratch, meter: startMeter(ctx, "finding dominators", passes*vertices)}
	defer l.meter.end()

	successors := group(scratch, vertices, nil, edges.Blocks())
	edges.free()
	l.forest = makeResident[link](scratch, vertices)
	number, later := l.number(&successors)
	defer mapped.Free(scratch, number)
	successors.free(scratch)

	predecessors := group(scratch, vertices, nil, later.Blocks())
	later.free()
	dom := l.solve(&predecessors)
	defer mapped.Free(scratch, dom)
	predecessors.free(scratch)
	mapped.Free(scratch, l.forest)

	below := makeResident[uint32](scratch, vertices)
	defer mapped.Free(scratch, below)
	for w := vertices - 1; w > origin; w-- {
		below[dom[w]] += below[w] + 1
	}
	vertex := makeResident[uint32](scratch, vertices)
	defer mapped.Free(scratch, vertex)
	for v, w := range number {
		vertex[w] = uint32(v)
	}
	dominators, dominated = makeResident[uint32](scratch, vertices), makeResident[uint32](scratch, vertices)
	for v, w := range number {
		dominators[v], dominated[v] = vertex[dom[w]], below[w]
	}
	return dominators, dominated
}

// lengauerTarjan names vertices by their numbers in depth-first preorder.
type lengauerTarjan struct {
	scratch *mapped.Scratch
	meter   *meter
	forest  []link
}

// link is a vertex in the forest of LINK and EVAL. The vertices above the one
// being processed are the linked ones, so that LINK has nothing to do.
type link struct {
	ancestor uint32 // at first the parent in the depth-first tree
	label    uint32 // the vertex of least semidominator on the way to ancestor, which is left out
	least    uint32 // that semidominator; before the vertex is processed, its least predecessor
}

// number is step 1. It returns the number of each vertex, and the edges from a
// later vertex to an earlier one, keyed by their target. Other edges need no EVAL, and count at once.
func (l *lengauerTarjan) number(successors *Lists) (number []uint32, later *Pile[pair]) {
	type frame struct {
		at, end int64 // the successors that are left
		number  uint32
	}
	number, later = makeResident[uint32](l.scratch, len(l.forest)), &Pile[pair]{scratch: l.scratch}
	stack := mapped.Make[frame](l.scratch, len(l.forest))[:0]
	defer mapped.Free(l.scratch, stack)

	numbered := uint32(origin)
	for f := (frame{at: 0, end: successors.Starts[origin+1]}); f.at < f.end || len(stack) > 0; {
		if f.at == f.end {
			f, stack = stack[len(stack)-1], stack[:len(stack)-1]
		}
		v := successors.Items[f.at]
		f.at++
		switch w := number[v]; {
		case w == origin: // no edge leads to the origin itself
			l.meter.step()
			numbered++
			number[v], l.forest[numbered] = numbered, link{ancestor: f.number, label: numbered, least: f.number}
			if f.at < f.end {
				stack = append(stack, f)
			}
			f = frame{successors.Starts[v], successors.Starts[int(v)+1], numbered}
		case w > f.number:
			l.forest[w].least = min(l.forest[w].least, f.number)
		case w < f.number:
			later.add(pair{heap.Node(w), heap.Node(f.number)})
		}
	}
	return number, later
}

// solve is steps 2 to 4. It returns the immediate dominator of each vertex.
//
// A vertex's bucket is emptied just before the vertex is processed, as in
// Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice" (2006).
func (l *lengauerTarjan) solve(predecessors *Lists) []uint32 {
	vertices := len(l.forest)
	dom, semi := makeResident[uint32](l.scratch, vertices), makeResident[uint32](l.scratch, vertices)
	defer mapped.Free(l.scratch, semi)
	// Until w is processed, bucket[w] is the first of its bucket; afterwards, the next in the one that w is in.
	bucket := makeResident[uint32](l.scratch, vertices)
	defer mapped.Free(l.scratch, bucket)

	for w := uint32(vertices - 1); w > origin; w-- {
		l.meter.step()
		for v := bucket[w]; v != origin; v = bucket[v] {
			dom[v] = w
			if u := l.eval(v, w); u.least < w {
				dom[v] = u.label
			}
		}
		self := &l.forest[w]
		for _, v := range predecessors.at(w) {
			self.least = min(self.least, l.eval(uint32(v), w).least)
		}
		semi[w] = self.least
		if self.least == self.ancestor || self.least == origin {
			dom[w] = self.least
		} else {
			bucket[w], bucket[self.least] = bucket[self.least], w
		}
	}
	for w := origin + 1; w < vertices; w++ {
		if dom[w] != semi[w] {
			dom[w] = dom[dom[w]]
		}
	}
	return dom
}

// eval returns the link of v, a vertex above w, once it spans the whole path to the root of its tree.
// COMPRESS needs no stack: the way up reverses the ancestors, and the way down restores them.
func (l *lengauerTarjan) eval(v, w uint32) link {
	forest := l.forest
	below := uint32(origin)
	for forest[v].ancestor > w {
		forest[v].ancestor, below, v = below, v, forest[v].ancestor
	}
	best := forest[v]
	for below != origin {
		next := &forest[below]
		if below = next.ancestor; next.least <= best.least {
			best.label, best.least = next.label, next.least
		}
		*next = best
	}
	return best
}
