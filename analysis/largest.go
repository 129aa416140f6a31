package analysis

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

type sized struct {
	size heap.Bytes
	node heap.Node
}

func bySizeDescending(a, b sized) int {
	if a.size != b.size {
		return cmp.Compare(b.size, a.size)
	}
	return cmp.Compare(a.node, b.node)
}

// largest returns the count largest members of a set, largest first, and equal
// ones in snapshot order. Its memory grows with count, not with the set.
func largest(ctx context.Context, set *roaring.Bitmap, count int, size func(heap.Node) heap.Bytes) ([]heap.Node, error) {
	if count == 0 {
		return nil, nil
	}
	var best []sized
	floor := heap.Bytes(-1) // a later member must be larger than this to matter
	prune := func() {
		slices.SortFunc(best, bySizeDescending)
		if len(best) >= count {
			best, floor = best[:count], best[count-1].size
		}
	}
	err := index.Each(ctx, "sorting", set,
		func(batch *[]sized, nodes []heap.Node) error {
			*batch = (*batch)[:0]
			for _, n := range nodes {
				*batch = append(*batch, sized{size(n), n})
			}
			return nil
		},
		func(batch *[]sized) error {
			for _, member := range *batch {
				if member.size > floor {
					best = append(best, member)
				}
			}
			if len(best) > 2*count {
				prune()
			}
			return nil
		})
	prune()
	nodes := make([]heap.Node, len(best))
	for i, member := range best {
		nodes[i] = member.node
	}
	return nodes, err
}
