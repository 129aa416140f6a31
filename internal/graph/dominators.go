package graph

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// dominance is a vertex's place in the dominator tree.
type dominance struct {
	dominator uint32
	dominated uint32 // how many other vertices it dominates
}

// dominators returns the place of each vertex. All must be reachable from the
// origin, and no edge may lead to that. It frees successors.
//
// This is Lengauer and Tarjan, "A Fast Algorithm for Finding Dominators in a
// Flowgraph" (1979), with balanced trees, which takes O(m α(m, n)) time. The
// simple version misses the cache several times as often on a deep graph, and
// Semi-NCA takes quadratic time on a doubly linked list.
func dominators(ctx context.Context, scratch *mapped.Scratch, successors *Lists) []dominance {
	const passes = 2
	vertices := len(successors.Starts) - 1
	l := lengauerTarjan{scratch: scratch, meter: startMeter(ctx, "finding dominators", passes*vertices)}
	defer l.meter.end()

	l.steps = makeResident[step](scratch, vertices)
	defer mapped.Free(scratch, l.steps)
	number, later := l.number(successors)
	defer mapped.Free(scratch, number)
	successors.free(scratch)

	predecessors := group(scratch, vertices, nil, later.Blocks())
	later.free()
	l.solve(&predecessors)
	predecessors.free(scratch)

	// The semidominators and buckets are done with, and make room for each vertex's count and name.
	for v, w := range number {
		l.steps[w].semi, l.steps[w].bucket = 0, uint32(v)
	}
	places := makeResident[dominance](scratch, vertices)
	for w := vertices - 1; w > origin; w-- {
		self := l.steps[w]
		dom := &l.steps[self.dom]
		dom.semi += self.semi + 1
		places[self.bucket] = dominance{dominator: dom.bucket, dominated: self.semi}
	}
	return places
}

// lengauerTarjan names vertices by their numbers in depth-first preorder. The
// origin is never linked, so it also serves as the paper's sentinel.
type lengauerTarjan struct {
	scratch *mapped.Scratch
	meter   *meter
	steps   []step
	forest  []link
}

// step is what the algorithm knows of a vertex. In brackets is what a field holds until the vertex is processed.
type step struct {
	dom    uint32 // (its parent in the depth-first tree)
	semi   uint32 // (its least predecessor)
	bucket uint32 // the next in the bucket that it is in (the first of its own)
}

// link is a vertex in the forest of LINK and EVAL.
type link struct {
	ancestor uint32
	best
	size, child uint32
}

// best is the vertex with the least semidominator on some path, and that semidominator.
type best struct{ label, semi uint32 }

// number is step 1. It returns the number of each vertex, and the edges that
// need an EVAL, keyed by their target. Other edges count at once.
func (l *lengauerTarjan) number(successors *Lists) (number []uint32, later *Pile[pair]) {
	type frame struct {
		at           int64 // of the next successor
		left, number uint32
	}
	number, later = makeResident[uint32](l.scratch, len(l.steps)), &Pile[pair]{scratch: l.scratch}
	stack := mapped.Make[frame](l.scratch, len(l.steps))[:0]
	defer mapped.Free(l.scratch, stack)

	var numbered, top uint32 // top is the latest child of the origin
	for f := (frame{left: uint32(len(successors.at(origin)))}); f.left > 0 || len(stack) > 0; {
		if f.left == 0 {
			f, stack = stack[len(stack)-1], stack[:len(stack)-1]
		}
		v := successors.Items[f.at]
		f.at, f.left = f.at+1, f.left-1
		switch w := number[v]; {
		case w == origin:
			l.meter.step()
			numbered++
			number[v], l.steps[numbered] = numbered, step{dom: f.number, semi: f.number}
			if f.number == origin {
				top = numbered
			}
			if f.left > 0 {
				stack = append(stack, f)
			}
			next := successors.at(uint32(v))
			nearestFirst(next, v)
			f = frame{successors.Starts[v], uint32(len(next)), numbered}
		case w > f.number:
			l.steps[w].semi = min(l.steps[w].semi, f.number)
		case w < top:
			l.steps[w].semi = origin
		case w < f.number:
			later.add(pair{heap.Node(w), heap.Node(f.number)})
		}
	}
	return number, later
}

// nearestFirst moves the successor that is nearest to v to the front. A collector
// lays objects out in the order of its own search, so to follow that is to read memory in order.
func nearestFirst(successors []heap.Node, v heap.Node) {
	distance := func(i int) heap.Node { return max(successors[i], v) - min(successors[i], v) }
	for i := 1; i < len(successors); i++ {
		if distance(i) < distance(0) {
			successors[0], successors[i] = successors[i], successors[0]
		}
	}
}

// solve is steps 2 to 4.
//
// A vertex's bucket is emptied just before the vertex is processed, as in
// Georgiadis, Tarjan and Werneck, "Finding Dominators in Practice" (2006).
func (l *lengauerTarjan) solve(predecessors *Lists) {
	steps := l.steps
	l.forest = makeResident[link](l.scratch, len(steps))
	defer mapped.Free(l.scratch, l.forest)
	for w := uint32(origin + 1); int(w) < len(steps); w++ {
		l.forest[w] = link{best: best{w, w}, size: 1}
	}
	for w := uint32(len(steps) - 1); w > origin; w-- {
		l.meter.step()
		self := &steps[w]
		for v := self.bucket; v != origin; v = steps[v].bucket {
			steps[v].dom = w
			if u := l.eval(v); u.semi < w {
				steps[v].dom = u.label
			}
		}
		for _, v := range predecessors.at(w) {
			if self.semi == origin {
				break
			}
			self.semi = min(self.semi, l.eval(uint32(v)).semi)
		}
		parent := self.dom
		if self.semi == parent || self.semi == origin {
			self.dom = self.semi
		} else {
			self.bucket, steps[self.semi].bucket = steps[self.semi].bucket, w
		}
		if l.forest[w].semi = self.semi; parent != origin {
			l.link(parent, w)
		}
	}
	for w := range steps {
		if self := &steps[w]; self.dom != self.semi {
			self.dom = steps[self.dom].dom
		}
	}
}

// link is LINK: it makes v the parent of w.
func (l *lengauerTarjan) link(v, w uint32) {
	forest := l.forest
	label, s := forest[w].best, w
	for label.semi < forest[forest[s].child].semi {
		root := &forest[s]
		child := &forest[root.child]
		if uint64(root.size)+uint64(forest[child.child].size) >= 2*uint64(child.size) {
			child.ancestor, root.child = s, child.child
		} else {
			child.size, root.ancestor, s = root.size, root.child, root.child
		}
	}
	forest[s].best = label
	parent, size := &forest[v], forest[w].size
	if parent.size < size {
		s, parent.child = parent.child, s
	}
	for parent.size += size; s != origin; s = forest[s].child {
		forest[s].ancestor = v
	}
}

// eval is EVAL. COMPRESS needs no stack: the way up reverses the ancestors, and the way down restores them.
func (l *lengauerTarjan) eval(v uint32) best {
	forest := l.forest
	if forest[v].ancestor == origin {
		return forest[v].best
	}
	below := uint32(origin)
	for forest[forest[v].ancestor].ancestor != origin {
		forest[v].ancestor, below, v = below, v, forest[v].ancestor
	}
	root, found := forest[v].ancestor, forest[v].best
	for below != origin {
		next := &forest[below]
		if below = next.ancestor; next.semi <= found.semi {
			found = next.best
		}
		next.ancestor, next.best = root, found
	}
	if forest[root].semi < found.semi {
		return forest[root].best
	}
	return found
}
