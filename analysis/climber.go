package analysis

import (
	"slices"

	"github.com/heapscan/heapscan/heap"
)

const (
	climberCacheSize = 1 << 12
	// milestoneEvery is how far apart the results on a long chain are kept for good.
	milestoneEvery = 32
)

// climber computes a value for an object from that of its ancestor in a tree,
// such as the shortest paths. Many objects together cost little more than their
// distinct ancestors, even in a list that is millions deep. It is for one goroutine.
type climber[T any] struct {
	up func(heap.Node) heap.Node
	// down gives the value of n. At the top of the tree, parent is [heap.NoNode] and above is zero.
	down func(above T, parent, n heap.Node) T

	recent     []climbed[T] // direct-mapped
	milestones map[heap.Node]T
	chain      []heap.Node
}

type climbed[T any] struct {
	next  heap.Node // one more than the object's number, so that zero is no object
	value T
}

func (c *climber[T]) value(n heap.Node) (value T) {
	c.chain = c.chain[:0]
	for ; n != heap.NoNode; n = c.up(n) {
		var known bool
		if value, known = c.known(n); known {
			break
		}
		c.chain = append(c.chain, n)
	}
	for height, below := range slices.Backward(c.chain) {
		value, n = c.down(value, n, below), below
		c.keep(n, value, (height+1)%milestoneEvery == 0)
	}
	return value
}

func (c *climber[T]) known(n heap.Node) (T, bool) {
	if len(c.recent) > 0 {
		if slot := &c.recent[int(n)&(len(c.recent)-1)]; slot.next == n+1 {
			return slot.value, true
		}
	}
	value, ok := c.milestones[n]
	return value, ok
}

func (c *climber[T]) keep(n heap.Node, value T, milestone bool) {
	const firstCacheSize = 16
	if c.recent == nil {
		c.recent, c.milestones = make([]climbed[T], firstCacheSize), map[heap.Node]T{}
	}
	slot := &c.recent[int(n)&(len(c.recent)-1)]
	if slot.next != 0 && len(c.recent) < climberCacheSize { // most climbers see few objects, so it grows with use
		c.recent = make([]climbed[T], 2*len(c.recent))
		slot = &c.recent[int(n)&(len(c.recent)-1)]
	}
	if *slot = (climbed[T]{n + 1, value}); milestone {
		c.milestones[n] = value
	}
}
