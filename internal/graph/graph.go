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
//  4. A depth-first walk of the dominator tree sums up the sizes (retain.go).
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

// SizeUnit is the number of bytes of which every node's size is a multiple.
const SizeUnit = 8

// Strengths is the number of values of [heap.Strength].
const Strengths = int(heap.Unreachable) + 1

// Kind is what the nodes of one kind have in common.
type Kind struct {
	// Implied is the target of a strong edge that each of them has without
	// listing it, or [heap.NoNode].
	Implied heap.Node
	// First is the strength of the first edge that each lists; all others are
	// strong. Unless it is strong too, that edge may be [heap.NoNode].
	First heap.Strength
}

// Input is a graph. Its nodes are 0 to len(KindOf)-1.
type Input struct {
	Kinds  []Kind
	KindOf []uint32 // by node: an index into Kinds
	Edges  Edges
	// Sizes holds each node's size in units of [SizeUnit]. [Analyze] overwrites it.
	Sizes []uint32

	Roots []heap.Node // may repeat
	// Fallbacks are roots unless a strong path leads to them from Roots.
	Fallbacks []heap.Node

	// Groupings each map the kinds to groups, numbered below len(Kinds), whose
	// retained sizes are wanted.
	Groupings [][]uint32
}

// Edges lists the targets of each node, without repeats.
type Edges struct {
	// Starts holds the low 32 bits of the position of each node's first target,
	// and last those of len(Targets).
	Starts []uint32
	// Wraps lists the nodes whose targets cross a multiple of 2³², or end at one.
	Wraps   []heap.Node
	Targets []heap.Node
}

func (e *Edges) of(n heap.Node) []heap.Node {
	start := e.Starts[n]
	at, count := int(start), int(e.Starts[int(n)+1]-start)
	for _, wrap := range e.Wraps {
		if wrap < n {
			at += 1 << 32
		}
	}
	return e.Targets[at : at+count]
}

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
	Dominators []heap.Node // [heap.NoNode] at the top of the tree
	// Open marks the nodes that do not dominate all the nodes whose chain of parents passes through them.
	Open Bits

	// Children holds the children, largest first, of the nodes that have far
	// ones or more than [FewEdges] edges.
	Children Table
	// Top holds the nodes without a dominator, by strength, largest first.
	Top [Strengths][]heap.Node

	Retained []Packed // by node
	Large    []Large
	Loose    []Loose

	Totals [Strengths]Total
	// ByKind and ByGroup hold the size that the nodes of each kind, and of each
	// group of each grouping, retain. A node that another of them dominates counts once.
	ByKind  []heap.Bytes
	ByGroup [][]heap.Bytes
}

// Analyze runs the four steps. It calls store with the paths, on another
// goroutine, while it works on the tree. The arrays of both come from scratch;
// the paths' referrers last only for that call.
func Analyze(ctx context.Context, scratch *mapped.Scratch, in *Input, store func(*Paths) error) (*Tree, error) {
	s, err := mapped.Guarded(func() (*search, error) { return newSearch(ctx, scratch, in).run(), nil })
	if err != nil {
		return nil, err
	}
	var tree *Tree
	err = parallel.Do(ctx,
		func(context.Context) error {
			paths := s.paths
			paths.Referrers = gather(scratch, len(in.KindOf), &s.joins, &s.idle)
			defer paths.Referrers.free(scratch)
			return store(&paths)
		},
		func(ctx context.Context) error {
			tree = new(Tree)
			far := fold(ctx, s).dominate(ctx, tree)
			return retain(ctx, s, tree, far)
		})
	if err != nil {
		return nil, err
	}
	return tree, nil
}
