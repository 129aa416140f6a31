package graph

import (
	"context"
	"iter"

	"github.com/heapscan/heapscan/heap"
)

// Solved is a graph with the results of [Analyze].
type Solved interface {
	Len() int
	Parent(heap.Node) heap.Node
	IsOpen(heap.Node) bool // see [Tree.Open]
	Size(heap.Node) heap.Bytes
	Retained(heap.Node) Total
	// Targets yields the target of every edge from a node, implied ones too. They may repeat.
	Targets(heap.Node) iter.Seq[heap.Node]
	// Holders yields the source of every valid edge to a node, implied ones too.
	// It may leave out the node's parent.
	Holders(heap.Node) iter.Seq[heap.Node]
}

// Freed returns what would have no valid path left if all the nodes of set
// went, they included. It iterates over set twice, and runs under a guard.
//
// Only a node whose chain of parents passes through the set can be affected.
// Those are the candidates, except that a node which dominates all below it
// stands for them, so the cost is that of the open nodes below the set and their edges.
func Freed(ctx context.Context, g Solved, set iter.Seq[heap.Node]) Total {
	newBits := func() Bits { return make(Bits, wordsFor(g.Len())) }
	r := removal{
		Solved: g, meter: quietMeter(ctx), units: map[heap.Node]heap.Node{},
		removed: newBits(), aboveRemoved: newBits(), candidates: newBits(),
	}
	for n := range set {
		r.meter.step()
		r.removed.add(n)
		for n = g.Parent(n); n != heap.NoNode && r.aboveRemoved.claim(n); {
			n = g.Parent(n)
		}
	}
	for n := range set {
		r.collect(n)
	}
	r.rescue()

	var freed Total
	for _, n := range r.found {
		switch r.meter.step(); {
		case !r.candidates.has(n):
		case r.standsAlone(n):
			freed = Total{freed.Count + 1, freed.Size + g.Size(n)}
		default:
			retained := g.Retained(n)
			freed = Total{freed.Count + retained.Count, freed.Size + retained.Size}
		}
	}
	return freed
}

type removal struct {
	Solved
	meter *meter

	removed, aboveRemoved Bits
	candidates            Bits // rescue takes the survivors out
	found                 []heap.Node
	units                 map[heap.Node]heap.Node // some results of unit
}

// standsAlone reports whether the nodes below n need not share its fate.
func (r *removal) standsAlone(n heap.Node) bool { return r.aboveRemoved.has(n) || r.IsOpen(n) }

// collect adds the candidates at and below top.
func (r *removal) collect(top heap.Node) {
	if !r.candidates.claim(top) {
		return
	}
	next := len(r.found)
	for r.found = append(r.found, top); next < len(r.found); next++ {
		n := r.found[next]
		if !r.standsAlone(n) {
			continue
		}
		for to := range r.Targets(n) {
			if r.meter.step(); r.Parent(to) == n && r.candidates.claim(to) {
				r.found = append(r.found, to)
			}
		}
	}
}

// rescue takes out the candidates that something else still holds.
func (r *removal) rescue() {
	var survivors []heap.Node
	held := map[heap.Node][]heap.Node{} // by candidate: those it holds, other than as their parent
	for _, n := range r.found {
		if r.removed.has(n) {
			continue
		}
		last := heap.NoNode
		for holder := range r.Holders(n) {
			unit := r.unit(holder)
			if unit == heap.NoNode {
				survivors = append(survivors, n)
				break
			}
			if unit != last {
				held[unit], last = append(held[unit], n), unit
			}
		}
	}
	for len(survivors) > 0 {
		n := survivors[len(survivors)-1]
		survivors = survivors[:len(survivors)-1]
		if r.removed.has(n) || !r.candidates.has(n) {
			continue
		}
		r.candidates.remove(n)
		survivors = append(survivors, held[n]...)
		if !r.standsAlone(n) {
			continue
		}
		for to := range r.Targets(n) {
			if r.meter.step(); r.Parent(to) == n {
				survivors = append(survivors, to)
			}
		}
	}
}

// unit returns the candidate whose fate n shares, or [heap.NoNode] if n is unaffected.
func (r *removal) unit(n heap.Node) heap.Node {
	var marks []heap.Node
	for steps := 1; n != heap.NoNode && !r.candidates.has(n); n, steps = r.Parent(n), steps+1 {
		r.meter.step()
		if steps < shortcutSpacing {
			continue
		}
		if known, ok := r.units[n]; ok {
			n = known
			break
		}
		if steps%shortcutSpacing == 0 {
			marks = append(marks, n)
		}
	}
	for _, mark := range marks {
		r.units[mark] = n
	}
	return n
}
