// Package graph works out who holds whom in a directed graph with roots:
// strengths, shortest paths, dominators and retained sizes. It works on flat
// arrays, and knows nothing of Java or of files.
//
// A node's strength is the weakest link of its strongest path. An edge u→v is
// valid if the weaker of u and the edge is exactly as strong as v. Paths and
// dominators follow valid edges only, so each node is held only along paths of
// its own strength. Among unreachable nodes, one node of each group that
// nothing else leads to serves as a root.
//
// The work has four steps:
//
//  1. A breadth-first search gives each node its strength and its parent, and
//     sets aside the edges that are not in its tree (search.go).
//  2. The graph is folded to its core: the nodes with more than one valid edge
//     to them, and their ancestors. Any other node's dominator is its parent (core.go, hoist.go).
//  3. Lengauer and Tarjan's algorithm runs on the core (dominators.go).
//  4. A depth-first walk of the dominator tree sums up the sizes (walk.go).
//
// The input takes 5.4 bytes a node and 4 an edge. The work takes 6 more a node,
// 20 for each edge outside the search's tree, and 70 for each node of the core.
// No stack grows with the depth of the graph but those in working arrays.
package graph

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
)

// Strengths is the number of values of [heap.Strength].
const Strengths = int(heap.Unreachable) + 1

// Total is the number and size of some nodes.
type Total struct {
	Count int64
	Size  heap.Bytes
}

// Paths says how each node is reached.
type Paths struct {
	Parents   []heap.Node // by node; [heap.NoNode] for a root
	Strengths []StrengthWord
	// Implied lists, in ascending order, the nodes whose edge from their parent is an implied one.
	Implied []heap.Node
	// Referrers holds the sources of the listed edges to a node, but for the edge from its parent.
	Referrers Table
}

// Tree is the dominator tree.
type Tree struct {
	// Far marks the nodes whose dominator is in Dominators, at their rank. Any
	// other node's dominator is its parent.
	Far        Ranks
	Dominators Pile[heap.Node] // [heap.NoNode] at the top of the tree
	// Open marks the nodes that do not dominate all the nodes whose chain of parents passes through them.
	Open Bits

	// Children holds the children, largest first, of the nodes that have far
	// ones or more than [FewEdges] edges.
	Children Table
	// Top holds the nodes without a dominator, by strength, largest first.
	Top [Strengths][]heap.Node

	Retained []Packed // by node
	Large    Pile[Large]
	Loose    Pile[Loose]

	Totals [Strengths]Total
	// ByKind and ByGroup hold, by kind, the size that the nodes of that kind and of its
	// groups retain. A node that another of them dominates counts once.
	ByKind  []heap.Bytes
	ByGroup [Groupings][]heap.Bytes
}

// Result is all that [Analyze] finds.
type Result struct {
	Paths
	Tree
}

// Analyze runs the four steps. The arrays of the result come from scratch, and do not refer to in.Edges.
func Analyze(ctx context.Context, scratch *mapped.Scratch, in *Input) (*Result, error) {
	return mapped.Guarded(func() (*Result, error) {
		s, result := newSearch(ctx, scratch, in).run(), new(Result)
		result.Paths = s.paths
		var c *core
		sideBySide(ctx,
			func() { c = fold(s) },
			func() { result.Referrers = gather(scratch, in.len(), &s.joins, &s.idle) })
		s.joins.free()
		s.idle.free()
		return result, retain(s, &result.Tree, c.dominate(&result.Tree))
	})
}

// sideBySide runs tasks in parallel, and passes on a [mapped.Abort] in any of them.
func sideBySide(ctx context.Context, tasks ...func()) {
	if err := parallel.For(ctx, len(tasks), func(i int) error { tasks[i](); return nil }); err != nil {
		mapped.Abort(err)
	}
}
