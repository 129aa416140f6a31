package jdk

import (
	"strconv"

	"github.com/heapscan/heapscan/heap"
)

// Hold is how a collection holds an object.
type Hold uint8

// The ways of being held.
const (
	AsElement Hold = iota
	AsKey
	AsValue
)

// Step leads from a collection, through its internal parts, to an object that it holds.
type Step struct {
	Hops  int // how many references of the path it stands for
	Hold  Hold
	Index int   // of an element of a list or queue; -1 if it has none, or it is not known
	Entry Entry // as [Collection.All] yields it
}

// Step folds the start of a path into one step. The path is the objects at(0)
// to at(n-1), each of which refers to the next, and the held object is at(Hops).
// Step returns false if the path does not begin at a collection, or does not
// reach one of its entries.
//
// It reads each object of the step once, and searches the array of a collection without nodes.
func (r *Reader) Step(n int, at func(int) heap.Object) (Step, bool) {
	if n < 2 {
		return Step{}, false
	}
	here := r.view(at(0))
	c, ok := r.Collection(at(0))
	if !ok {
		return Step{}, false
	}
	i := 0
	for ; here.addr != c.addr; i++ { // through the wrappers
		if i+2 >= n || at(i+1).Addr != r.ref(here, store) {
			return Step{}, false
		}
		here = r.view(at(i + 1))
	}

	var step Step
	switch c.form {
	case inline:
		step, ok = c.search(at(i+1).Addr, i+1)
	case flat, ring, probed, byOrdinal:
		if ok = i+2 < n && at(i+1).Addr == r.ref(here, store); ok {
			step, ok = c.search(at(i+2).Addr, i+2)
		}
	default:
		step, ok = c.throughNodes(i, n, at)
	}
	if c.Family == Set || c.Family == Map {
		step.Index = -1
	}
	return step, ok
}

func (c *Collection) search(held heap.Addr, hops int) (Step, bool) {
	index := 0
	for e := range c.All() {
		if hold, ok := c.holds(e, held); ok {
			return Step{hops, hold, index, e}, true
		}
		index++
	}
	return Step{}, false
}

func (c *Collection) holds(e Entry, held heap.Addr) (Hold, bool) {
	switch {
	case c.Family != Map:
		return AsElement, e.Value == held
	case e.Value == held:
		return AsValue, true
	default:
		return AsKey, e.Key == held
	}
}

// throughNodes follows the path from the collection at(i) for as long as it stays in parts.
func (c *Collection) throughNodes(i, n int, at func(int) heap.Object) (Step, bool) {
	if i+2 >= n {
		return Step{}, false
	}
	r := c.r
	node := r.view(at(i + 1))
	header := r.ref(c.view, sentinel)
	forward := node.addr == header || c.family != Map && node.addr == c.head()
	backward := node.addr == header || node.addr == r.ref(c.view, last)
	passed := 0 // entries before this node, counted from the end at which the path came in
	for i += 2; i < n && node.kind == KindPart; i++ {
		following := at(i)
		if e, ok := c.entry(node); ok && node.addr != header {
			e = c.present(e)
			if hold, ok := c.holds(e, following.Addr); ok {
				step := Step{i, hold, -1, e}
				if forward {
					step.Index = passed
				} else if backward {
					step.Index = max(-1, c.Size()-1-passed)
				}
				return step, true
			}
			passed++
		}
		forward = forward && following.Addr == r.ref(node, next)
		backward = backward && following.Addr == r.ref(node, prev)
		node = r.view(following)
	}
	return Step{}, false
}

// StepLabel writes a step for a path: `[3]`, `["key"]` for a map's value,
// `[stale key]`, and `{key}` or `{element}` for what has no subscript.
func (r *Reader) StepLabel(s Step) string {
	switch {
	case s.Hold == AsKey:
		return "{key}"
	case s.Hold == AsValue && s.Entry.Stale:
		return "[stale key]"
	case s.Hold == AsValue:
		return "[" + r.Label(s.Entry.Key) + "]"
	case s.Index < 0:
		return "{element}"
	default:
		return "[" + strconv.Itoa(s.Index) + "]"
	}
}
