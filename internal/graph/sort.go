package graph

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
)

// listsPerJob is the number of child lists that one goroutine sorts at a time.
const listsPerJob = 1 << 10

// sortChildren orders the stored lists by retained size, descending, and then by node.
func (t *Tree) sortChildren(ctx context.Context, scratch *mapped.Scratch) error {
	lists := len(t.Children.Starts) - 1
	return parallel.For(ctx, Strengths+(lists+listsPerJob-1)/listsPerJob, func(job int) error {
		s := childSorter{Tree: t, scratch: scratch}
		defer func() { mapped.Free(scratch, s.keys) }()
		if job < Strengths {
			s.sort(t.Top[job])
			return nil
		}
		first := (job - Strengths) * listsPerJob
		for i := first; i < min(first+listsPerJob, lists); i++ {
			s.sort(t.Children.at(uint32(i)))
		}
		return nil
	})
}

type childSorter struct {
	*Tree
	scratch *mapped.Scratch
	keys    []uint64
}

func (s *childSorter) sort(nodes []heap.Node) {
	if len(nodes) < 2 {
		return
	}
	if len(s.keys) < 2*len(nodes) {
		mapped.Free(s.scratch, s.keys)
		s.keys = mapped.Make[uint64](s.scratch, 2*len(nodes))
	}
	keys, huge := s.keys[:len(nodes)], 0
	for i, n := range nodes {
		units := min(s.retainedOf(n).Size/SizeUnit, math.MaxUint32)
		if units == math.MaxUint32 {
			huge++
		}
		keys[i] = uint64(math.MaxUint32-units)<<32 | uint64(n)
	}
	Sort(keys, s.keys[len(nodes):])
	for i, key := range keys {
		nodes[i] = heap.Node(key)
	}
	slices.SortStableFunc(nodes[:huge], func(a, b heap.Node) int { return cmp.Compare(s.retainedOf(b).Size, s.retainedOf(a).Size) })
}

const (
	radixBits = 11
	// minRadixSort is the length from which a radix sort beats comparisons.
	minRadixSort = 1 << 9
)

// Sort sorts values in linear time. It overwrites spare, which must be at least as long.
func Sort[T ~uint32 | ~uint64](values, spare []T) {
	if len(values) < minRadixSort || slices.IsSorted(values) {
		slices.Sort(values)
		return
	}
	var varying T
	for _, value := range values {
		varying |= value ^ values[0]
	}
	const digits = 1 << radixBits
	from, to := values, spare[:len(values)]
	for shift := uint(0); varying>>shift != 0; shift += radixBits {
		for varying>>shift&1 == 0 {
			shift++
		}
		var next [digits]int
		for _, value := range from {
			next[value>>shift%digits]++
		}
		at := 0
		for digit, count := range next {
			next[digit], at = at, at+count
		}
		for _, value := range from {
			cursor := &next[value>>shift%digits]
			to[*cursor] = value
			*cursor++
		}
		from, to = to, from
	}
	copy(values, from)
}
