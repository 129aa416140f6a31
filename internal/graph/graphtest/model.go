// Package graphtest works out by brute force, straight from the definitions,
// what package graph works out quickly. It is for tests on small graphs.
package graphtest

import (
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// Edge is an edge of a [Model].
type Edge struct {
	From, To heap.Node
	Strength heap.Strength
}

// Model is a graph whose nodes are 0 to len(Sizes)-1.
type Model struct {
	Sizes []heap.Bytes
	Edges []Edge
	Roots []heap.Node

	strengths []heap.Strength
	entries   []heap.Node // the roots, and the unreachable nodes that serve as such
}

// Answers is what is to be checked.
type Answers interface {
	Strength(heap.Node) heap.Strength
	Parent(heap.Node) heap.Node
	Dominator(heap.Node) heap.Node
	Retained(heap.Node) heap.Bytes
	RetainedCount(heap.Node) int64
}

// depths returns each node's distance from the nearest of from over the usable edges, or -1.
func (m *Model) depths(from []heap.Node, usable func(Edge) bool) []int {
	depths := slices.Repeat([]int{-1}, len(m.Sizes))
	for _, n := range from {
		depths[n] = 0
	}
	for depth, grew := 0, true; grew; depth++ {
		grew = false
		for _, e := range m.Edges {
			if depths[e.From] == depth && depths[e.To] < 0 && usable(e) {
				depths[e.To], grew = depth+1, true
			}
		}
	}
	return depths
}

// Valid reports whether an edge holds its target at the target's own strength.
// Like the other queries, it needs a call of [Model.Check] first.
func (m *Model) Valid(e Edge) bool { return max(m.strengths[e.From], e.Strength) == m.strengths[e.To] }

// Freed returns the nodes that have no valid path without those of set.
func (m *Model) Freed(set ...heap.Node) (freed []heap.Node) {
	entries := slices.DeleteFunc(slices.Clone(m.entries), func(n heap.Node) bool { return slices.Contains(set, n) })
	for n, depth := range m.depths(entries, func(e Edge) bool { return m.Valid(e) && !slices.Contains(set, e.To) }) {
		if depth < 0 {
			freed = append(freed, heap.Node(n))
		}
	}
	return freed
}

// Size sums up those of nodes that have one of the given strengths, or all if none is given.
func (m *Model) Size(nodes []heap.Node, strengths ...heap.Strength) (size heap.Bytes) {
	for _, n := range nodes {
		if len(strengths) == 0 || slices.Contains(strengths, m.strengths[n]) {
			size += m.Sizes[n]
		}
	}
	return size
}

// RetainedByEach returns the size of all that some member of a group retains by itself.
func (m *Model) RetainedByEach(member func(heap.Node) bool) heap.Bytes {
	var all []heap.Node
	for n := range heap.Node(len(m.Sizes)) {
		if member(n) {
			all = append(all, m.Freed(n)...)
		}
	}
	slices.Sort(all)
	return m.Size(slices.Compact(all))
}

// Check returns the first wrong answer. It takes from them which unreachable nodes serve as roots.
func (m *Model) Check(got Answers) error {
	m.strengths = slices.Repeat([]heap.Strength{heap.Unreachable}, len(m.Sizes))
	for _, strength := range []heap.Strength{heap.Weak, heap.Soft, heap.Strong} {
		for n, depth := range m.depths(m.Roots, func(e Edge) bool { return e.Strength <= strength }) {
			if depth >= 0 {
				m.strengths[n] = strength
			}
		}
	}
	m.entries = slices.Clone(m.Roots)
	for i, want := range m.strengths {
		n := heap.Node(i)
		if got.Strength(n) != want {
			return fmt.Errorf("node %d is %v, want %v", n, got.Strength(n), want)
		}
		if want == heap.Unreachable && got.Parent(n) == heap.NoNode {
			m.entries = append(m.entries, n)
		}
	}
	if err := m.checkEntries(); err != nil {
		return err
	}
	if err := m.checkPaths(got); err != nil {
		return err
	}
	return m.checkTree(got)
}

// checkEntries checks that whatever leads to an unreachable entry lies on a cycle with it, and is no entry.
func (m *Model) checkEntries() error {
	entries := m.entries[len(m.Roots):]
	for n := range heap.Node(len(m.Sizes)) {
		reached := m.depths([]heap.Node{n}, m.Valid)
		for _, entry := range entries {
			if reached[entry] > 0 && (slices.Contains(entries, n) || m.depths([]heap.Node{entry}, m.Valid)[n] < 0) {
				return fmt.Errorf("node %d serves as a root, although %d leads to it", entry, n)
			}
		}
	}
	return nil
}

func (m *Model) checkPaths(got Answers) error {
	for i, want := range m.depths(m.entries, m.Valid) {
		depth := 0
		for n := heap.Node(i); got.Parent(n) != heap.NoNode || !slices.Contains(m.entries, n); n, depth = got.Parent(n), depth+1 {
			step := func(e Edge) bool { return e.From == got.Parent(n) && e.To == n && m.Valid(e) }
			if depth > len(m.Sizes) || !slices.ContainsFunc(m.Edges, step) {
				return fmt.Errorf("the path of node %d breaks at %d", i, n)
			}
		}
		if depth != want && m.strengths[i] != heap.Unreachable {
			return fmt.Errorf("the path of node %d has %d steps, want %d", i, depth, want)
		}
	}
	return nil
}

func (m *Model) checkTree(got Answers) error {
	dominators, freedBy := slices.Repeat([]heap.Node{heap.NoNode}, len(m.Sizes)), make([]int, len(m.Sizes))
	for n := range heap.Node(len(m.Sizes)) {
		freed := m.Freed(n)
		if freedBy[n] = len(freed); got.Retained(n) != m.Size(freed) || got.RetainedCount(n) != int64(len(freed)) {
			return fmt.Errorf("node %d retains %d bytes in %d nodes, want %d in %v", n, got.Retained(n), got.RetainedCount(n), m.Size(freed), freed)
		}
		for _, below := range freed {
			if d := dominators[below]; below != n && (d == heap.NoNode || freedBy[n] < freedBy[d]) {
				dominators[below] = n
			}
		}
	}
	for n, want := range dominators {
		if d := got.Dominator(heap.Node(n)); d != want {
			return fmt.Errorf("node %d has dominator %d, want %d", n, d, want)
		}
	}
	return nil
}
