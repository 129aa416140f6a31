package index

import (
	"cmp"
	"slices"
	"sync"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/graph"
)

// GraphOptions selects a variant of the graph layer. Each is stored by itself.
type GraphOptions struct {
	// LikeMAT follows the rules of Eclipse MAT: a Reference holds its referent
	// strongly, a class does not hold its signers and protection domain, and no
	// root is guessed. Shallow sizes stay the JVM's.
	LikeMAT bool
}

func (o GraphOptions) name() string {
	if o.LikeMAT {
		return "graph-like-mat"
	}
	return "graph"
}

// Graph is the second layer of the index: who holds whom. It is safe for
// concurrent use, and its methods take constant time unless they say otherwise.
//
// An object is held only along paths of its own strength. A thread holds the
// locals of its frames. Among unreachable objects, one of each group that
// nothing refers to stands in for a root.
type Graph struct {
	referencer
	summary graphSummary
	size    int64

	parents   array[heap.Node]
	strengths array[graph.StrengthWord]
	implied   array[heap.Node]
	referrers lists

	far        array[graph.RankWord]
	dominators array[heap.Node]
	open       array[uint64]
	children   lists
	top        [graph.Strengths]array[heap.Node]

	retained                     array[graph.Packed]
	large                        array[graph.Large]
	loose                        array[graph.Loose]
	byClass, byPackage, byLoader array[heap.Bytes] // each by class

	roots    storedRoots
	allRoots func() *heap.Roots
}

type graphSummary struct {
	Totals   [graph.Strengths]Total
	Threads  []heap.ClassID // the classes with an instance that has locals
	Warnings []heap.Warning
}

// OpenGraph opens the graph layer, or returns nil if the store has no sound one.
func OpenGraph(s *Store, o *Objects, options GraphOptions) *Graph {
	var g *Graph
	if !s.open(options.name(), func(f *file) { g = readGraph(f, o, options) }) {
		return nil
	}
	return g
}

func readGraph(f *file, o *Objects, options GraphOptions) *Graph {
	g := &Graph{
		referencer: newReferencer(o, options), summary: decodeSection[graphSummary](f, "summary"), size: int64(len(f.view)),

		parents: section[heap.Node](f, "parents"), strengths: section[graph.StrengthWord](f, "strengths"),
		implied: section[heap.Node](f, "implied"), referrers: readLists(f, "referrers"),

		far: section[graph.RankWord](f, "far"), dominators: section[heap.Node](f, "dominators"),
		open: section[uint64](f, "open"), children: readLists(f, "children"),

		retained: section[graph.Packed](f, "retained"), large: section[graph.Large](f, "large"), loose: section[graph.Loose](f, "loose"),
		byClass: section[heap.Bytes](f, "by class"), byPackage: section[heap.Bytes](f, "by package"), byLoader: section[heap.Bytes](f, "by loader"),

		roots: readRoots(f),
	}
	if g.parents.Len() != o.Len() || g.byClass.Len() != len(o.heap.Classes) {
		f.condemn()
	}
	for strength := range g.top {
		g.top[strength] = section[heap.Node](f, topSection(heap.Strength(strength)))
	}
	g.locals, g.threads = g.roots.locals, o.heap.Exactly(g.summary.Threads...)
	g.allRoots = sync.OnceValue(g.decodeRoots)
	return g
}

// Objects returns the layer that this one is built on.
func (g *Graph) Objects() *Objects { return g.objects }

// Size returns the bytes that the layer takes on disk.
func (g *Graph) Size() int64 { return g.size }

// Warnings says what is missing from the roots and stacks.
func (g *Graph) Warnings() []heap.Warning { return g.summary.Warnings }

// Total returns the number and shallow size of the objects of one strength.
func (g *Graph) Total(strength heap.Strength) Total { return g.summary.Totals[strength] }

// Strength returns how firmly n is held.
func (g *Graph) Strength(n heap.Node) heap.Strength {
	return g.strengths.At(int(n / graph.NodesPerStrengthWord)).Of(n)
}

// Parent returns the next step on a shortest path of n's own strength from n to
// a root, or [heap.NoNode] for a root. A path ends at a probable root only if there is no other.
func (g *Graph) Parent(n heap.Node) heap.Node { return *g.parents.At(int(n)) }

// Referrers returns each object that refers to n at any strength, but not those
// that do so only as instances of n. Its parent comes first, and then as a rule the nearest to a root.
func (g *Graph) Referrers(n heap.Node) Nodes {
	referrers, _ := g.referrers.of(n)
	if parent := g.Parent(n); parent != heap.NoNode {
		if _, implied := slices.BinarySearch(g.implied.All(), n); !implied {
			referrers.head = []heap.Node{parent}
		}
	}
	return referrers
}

// Dominator returns the nearest object through which every path to n passes, or [heap.NoNode].
func (g *Graph) Dominator(n heap.Node) heap.Node {
	if i, far := rankOf(&g.far, n); far {
		return *g.dominators.At(i)
	}
	return g.Parent(n)
}

// Top returns the objects of one strength that have no dominator, by retained
// size, descending, and then by number.
func (g *Graph) Top(strength heap.Strength) Nodes {
	return Nodes{stored: &g.top[strength], to: g.top[strength].Len()}
}

// HasChildren reports whether n dominates any other object.
func (g *Graph) HasChildren(n heap.Node) bool { return g.RetainedCount(n) > 1 }

// Children returns the objects whose dominator is n, in the order of [Graph.Top].
// A long list is stored; a short one is found among n's references.
func (g *Graph) Children(n heap.Node) Nodes {
	if stored, ok := g.children.of(n); ok || !g.HasChildren(n) {
		return stored
	}
	var children []heap.Node
	for ref := range g.References(n) {
		if g.Dominator(ref.To) == n && !slices.Contains(children, ref.To) {
			children = append(children, ref.To)
		}
	}
	slices.SortFunc(children, g.Larger)
	return Nodes{head: children}
}

// Larger orders objects by retained size, descending, and then by number.
func (g *Graph) Larger(a, b heap.Node) int {
	return cmp.Or(cmp.Compare(g.Retained(b), g.Retained(a)), cmp.Compare(a, b))
}
