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
//     to them, and their ancestors. Any other node's dominator is its parent (core.go).
//  3. Lengauer and Tarjan's algorithm runs on the core (dominators.go).
//  4. A depth-first walk of the dominator tree sums up the sizes (walk.go).
//
// Beside the input, that takes about 6 bytes a node, 12 for each edge outside
// the search's tree, and 80 for each node of the core. Nothing recurses.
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

// Analyze runs the four steps. It calls store with the paths, on another
// goroutine, while it works on the tree. The paths last only for that call, and
// the tree until scratch is closed.
func Analyze(ctx context.Context, scratch *mapped.Scratch, in *Input, store func(*Paths) error) (*Tree, error) {
	return mapped.Guarded(func() (*Tree, error) {
		s, tree := newSearch(ctx, scratch, in).run(), new(Tree)
		gathered := make(chan struct{})
		var far Table
		err := parallel.Do(ctx,
			func(context.Context) error {
				paths := s.paths
				paths.Referrers = gather(scratch, in.len(), &s.joins, &s.idle)
				close(gathered)
				defer paths.Referrers.free(scratch)
				return store(&paths)
			},
			func(ctx context.Context) error {
				c := fold(ctx, s)
				select {
				case <-gathered:
				case <-ctx.Done():
					return ctx.Err()
				}
				s.joins.free()
				s.idle.free()
				far = c.dominate(ctx, tree)
				return nil
			})
		if err != nil {
			return nil, err
		}
		defer mapped.Free(scratch, s.paths.Parents)
		return tree, retain(ctx, s, tree, far)
	})
}
