package index

import (
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/graph"
	"github.com/heapscan/heapscan/internal/mapped"
)

// Retained returns the size of n and of all that it dominates.
func (g *Graph) Retained(n heap.Node) heap.Bytes { return g.retainedOf(n).Size }

// RetainedCount returns the number of objects in [Graph.Retained].
func (g *Graph) RetainedCount(n heap.Node) int64 { return int64(g.retainedOf(n).Count) }

// Loose returns how much of [Graph.Retained] is held only softly, and how much only weakly.
func (g *Graph) Loose(n heap.Node) (soft, weak heap.Bytes) {
	retained := g.retainedOf(n)
	loose := g.loose.At(int(retained.Loose))
	switch g.Strength(n) {
	case heap.Soft:
		return retained.Size - loose.Weak, loose.Weak
	case heap.Weak:
		return 0, retained.Size
	default:
		return loose.Soft, loose.Weak
	}
}

func (g *Graph) retainedOf(n heap.Node) graph.Large {
	packed := *g.retained.At(int(n))
	if i, ok := packed.Large(); ok {
		return *g.large.At(i)
	}
	return packed.Small()
}

// RetainedByClass returns, indexed by class, the sum of the retained sizes of
// those of its own instances that no other of them dominates. The slice is part of the mapping.
func (g *Graph) RetainedByClass() []heap.Bytes { return g.byClass.All() }

// RetainedByPackage is [Graph.RetainedByClass] for the instances of each [heap.Class.Package].
func (g *Graph) RetainedByPackage() map[string]heap.Bytes {
	return byKey(g.objects.heap.Classes, g.byPackage.All(), (*heap.Class).Package)
}

// RetainedByLoader is [Graph.RetainedByClass] for the instances of each loader's classes.
func (g *Graph) RetainedByLoader() map[heap.Addr]heap.Bytes {
	return byKey(g.objects.heap.Classes, g.byLoader.All(), loaderOf)
}

func byKey[K comparable](classes []heap.Class, sizes []heap.Bytes, key func(*heap.Class) K) map[K]heap.Bytes {
	keyed := map[K]heap.Bytes{}
	for id, size := range sizes {
		keyed[key(&classes[id])] = size
	}
	return keyed
}

// RetainedBy returns exactly what would be freed if all the objects of set went,
// they included. That can be more than they retain one by one. Its cost grows
// with the shared objects below the set, and not with the plain trees.
func (g *Graph) RetainedBy(ctx context.Context, set *roaring.Bitmap) (Total, error) {
	return mapped.Guarded(func() (Total, error) {
		if set.GetCardinality() == 1 {
			return Total(solved{g}.Retained(heap.Node(set.Minimum()))), nil
		}
		return Total(graph.Freed(ctx, solved{g}, roaringNodes(set))), nil
	})
}

// solved implements [graph.Solved].
type solved struct{ *Graph }

func (s solved) Len() int                    { return s.objects.Len() }
func (s solved) Size(n heap.Node) heap.Bytes { return s.objects.Object(n).Size }

func (s solved) IsOpen(n heap.Node) bool {
	return *s.open.At(int(n / graph.WordBits))&graph.Bit(n) != 0
}

func (s solved) Retained(n heap.Node) graph.Total {
	retained := s.retainedOf(n)
	return graph.Total{Count: int64(retained.Count), Size: retained.Size}
}

func (s solved) Targets(n heap.Node) iter.Seq[heap.Node] {
	return func(yield func(heap.Node) bool) {
		s.References(n)(func(ref Reference) bool { return yield(ref.To) })
	}
}

func (s solved) Holders(n heap.Node) iter.Seq[heap.Node] {
	return func(yield func(heap.Node) bool) {
		others, _ := s.referrers.of(n)
		for referrer := range others.All() {
			if s.Holds(referrer, n) && !yield(referrer) {
				return
			}
		}
		o := s.objects.Object(n)
		if !s.shape(o.Class).classes {
			return
		}
		if class := s.objects.heap.ClassAt(o.Addr); class != heap.NoClass {
			for instance := range roaringNodes(s.objects.Instances(s.objects.heap.Exactly(class))) {
				if s.Strength(instance) == s.Strength(n) && !yield(instance) {
					return
				}
			}
		}
	}
}
