package graph

import (
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// shortcutSpacing is the number of steps between the shortcuts that one climb leaves.
const shortcutSpacing = 16

// hoister finds some of the edges of a core, on one goroutine.
type hoister struct {
	*core
	meter meter
	edges Pile[pair] // between vertices, keyed by their source

	// Long climbs to an anchor leave shortcuts, so that all climbs together take linear time.
	shortcuts   map[heap.Node]heap.Node
	hasShortcut Bits
}

// hoist runs the tasks in parallel, each with a hoister of its own.
func (c *core) hoist(m *meter, tasks ...func(*hoister)) {
	var bound []func()
	for _, task := range tasks {
		h := &hoister{core: c, meter: *m, edges: Pile[pair]{scratch: c.scratch}}
		c.hoisters = append(c.hoisters, h)
		bound = append(bound, func() {
			h.shortcuts, h.hasShortcut = map[heap.Node]heap.Node{}, makeBits(c.scratch, c.len())
			task(h)
			mapped.Free(c.scratch, h.hasShortcut)
			h.shortcuts = nil
		})
	}
	sideBySide(c.ctx, bound...)
}

// addTree adds the edges of the search's tree.
func (h *hoister) addTree() {
	for n := range h.members.all() {
		h.edges.add(pair{h.vertex(h.paths.Parents[n]), h.vertex(n)})
	}
}

func (h *hoister) addJoins(blocks ...[]pair) {
	for _, block := range blocks {
		for _, join := range block {
			h.meter.step()
			h.edges.add(pair{h.anchor(join.item), h.vertex(join.key)})
		}
	}
}

// addImplied adds the valid implied edges, leaving out most repeats, and one edge for each settled kind.
func (h *hoister) addImplied(settled []bool) {
	type target struct {
		vertex   heap.Node // the origin once no edge can change its dominator
		last     heap.Node // the anchor of the last edge to it
		strength heap.Strength
	}
	targets := make([]target, len(h.kinds))
	for i, kind := range h.kinds {
		switch {
		case settled[i]:
			h.edges.add(pair{origin, h.vertex(kind.Implied)})
		case h.isImplied(kind.Implied):
			targets[i] = target{h.vertex(kind.Implied), heap.NoNode, h.strengths.of(kind.Implied)}
		}
	}
	in := h.Input
	for n := range heap.Node(in.len()) {
		h.meter.step()
		t := &targets[in.kindOf(n)]
		if t.vertex == origin || h.strengths.of(n) != t.strength {
			continue
		}
		if from := h.anchor(n); from != t.last {
			h.edges.add(pair{from, t.vertex})
			if t.last = from; from == origin {
				t.vertex = origin
			}
		}
	}
}

// anchor returns the vertex of n or of its nearest ancestor that has one.
func (h *hoister) anchor(n heap.Node) heap.Node {
	parents := h.paths.Parents
	top, steps := n, 0
	for ; top != heap.NoNode && !h.members.has(top); top, steps = parents[top], steps+1 {
		if steps >= shortcutSpacing/2 && h.hasShortcut.has(top) {
			top = h.shortcuts[top]
			break
		}
	}
	for step := 0; step+shortcutSpacing/2 <= steps && steps >= shortcutSpacing; step, n = step+1, parents[n] {
		if step%shortcutSpacing == shortcutSpacing/2 {
			h.hasShortcut.add(n)
			h.shortcuts[n] = top
		}
	}
	return h.vertex(top)
}
