package graph

import "github.com/heapscan/heapscan/heap"

// pendingLoose is the loose part, so far, of the node at one depth of a walker's stack.
type pendingLoose struct {
	depth int
	Loose
}

// tally sums up what the outermost nodes of a kind or group retain.
type tally struct {
	entered uint32 // how many nodes on the path from the top are in it
	groups  [Groupings]uint32
	units   uint64
}

func (w *walker) tallyLeaf(kind *tally, units uint64) {
	if kind.entered == 0 {
		kind.units += units
		for _, group := range &kind.groups {
			if t := &w.tallies[group]; t.entered == 0 {
				t.units += units
			}
		}
	}
}

// tallyEntry counts only the outermost node of a kind as entered in its groups.
func (w *walker) tallyEntry(kind *tally) {
	if kind.entered++; kind.entered == 1 {
		for _, group := range &kind.groups {
			w.tallies[group].entered++
		}
	}
}

func (w *walker) tallyExit(kind *tally, units uint64) {
	if kind.entered--; kind.entered == 0 {
		kind.units += units
		for _, group := range &kind.groups {
			t := &w.tallies[group]
			if t.entered--; t.entered == 0 {
				t.units += units
			}
		}
	}
}

// passLoose returns the loose part of the node that has just left the stack, and adds to its dominator's.
func (w *walker) passLoose(strength heap.Strength, size heap.Bytes) (own Loose) {
	depth := len(w.stack)
	if last := len(w.pending) - 1; last >= 0 && w.pending[last].depth == depth {
		own, w.pending = w.pending[last].Loose, w.pending[:last]
	}
	passed := own
	switch strength {
	case w.stack[depth-1].strength:
	case heap.Soft:
		passed.Soft = size - own.Weak
	case heap.Weak:
		passed.Weak = size
	}
	if passed != (Loose{}) {
		w.addPending(passed)
	}
	return own
}

// addPending adds to the loose part of the node on top of the stack.
func (w *walker) addPending(more Loose) {
	depth := len(w.stack) - 1
	if len(w.pending) == 0 || w.pending[len(w.pending)-1].depth != depth {
		w.pending = append(w.pending, pendingLoose{depth: depth})
	}
	last := &w.pending[len(w.pending)-1]
	last.Soft += more.Soft
	last.Weak += more.Weak
}
