package graph

import (
	"context"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
)

// pair says that an item belongs in the list of a key.
type pair struct{ key, item heap.Node }

// A pile's first block grows like any slice, and is then followed by others of its final length.
const pileBlock = 1 << 19

// Pile is a list of unknown length, which grows without being copied.
type Pile[T any] struct {
	scratch *mapped.Scratch
	full    [][]T
	last    []T
}

func (p *Pile[T]) add(value T) {
	if len(p.last) == pileBlock {
		p.grow()
	}
	p.last = append(p.last, value)
}

func (p *Pile[T]) grow() {
	p.full = append(p.full, p.last)
	p.last = mapped.Make[T](p.scratch, pileBlock)[:0]
}

func (p *Pile[T]) len() int { return len(p.full)*pileBlock + len(p.last) }

func (p *Pile[T]) at(i int) *T {
	if block := i / pileBlock; block < len(p.full) {
		return &p.full[block][i%pileBlock]
	}
	return &p.last[i%pileBlock]
}

// Blocks returns the values, in several slices.
func (p *Pile[T]) Blocks() [][]T { return append(slices.Clip(p.full), p.last) }

func (p *Pile[T]) free() {
	for _, block := range p.Blocks() {
		mapped.Free(p.scratch, block)
	}
	p.full, p.last = nil, nil
}

// residentStride is how much of an array one goroutine touches at a time: a huge page.
const residentStride = 2 << 20

// makeResident is [mapped.Make] for an array that one goroutine will use in
// full. All processors share the page faults, which in a virtual machine can
// cost more than the work itself.
func makeResident[T any](scratch *mapped.Scratch, n int) []T {
	values := mapped.Make[T](scratch, n)
	bytes := mapped.Bytes(values)
	if err := parallel.For(context.Background(), len(bytes)/residentStride, func(i int) error {
		bytes[i*residentStride] = 0
		return nil
	}); err != nil {
		mapped.Abort(err)
	}
	return values
}

// Lists holds lists that are numbered from zero. List i is Items[Starts[i]:Starts[i+1]].
type Lists struct {
	Starts []int64
	Items  []heap.Node
}

func (l *Lists) at(i uint32) []heap.Node { return l.Items[l.Starts[i]:l.Starts[int(i)+1]] }

func (l *Lists) free(scratch *mapped.Scratch) {
	mapped.Free(scratch, l.Starts)
	mapped.Free(scratch, l.Items)
}

// group deals pairs into count lists, keeping their order, by counting and
// then filling. A key's list is its rank in keys, or the key itself if keys is nil.
func group(scratch *mapped.Scratch, count int, keys Ranks, blocks [][]pair) Lists {
	// Counting two places ahead leaves starts[i+1] as the cursor of list i, which ends as the start of the next.
	starts := makeResident[int64](scratch, count+2)
	eachRun(keys, blocks, func(_ []pair, lists []int64) {
		for _, list := range lists {
			starts[list+2]++
		}
	})
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	items := makeResident[heap.Node](scratch, int(starts[count+1]))
	eachRun(keys, blocks, func(run []pair, places []int64) {
		for i, list := range places {
			places[i] = starts[list+1]
			starts[list+1]++
		}
		for i, p := range run {
			items[places[i]] = p.item
		}
	})
	return Lists{starts[:count+1], items}
}

// eachRun visits the pairs in short runs, with the list of each. Where a loop
// over a run has just one read at random, its cache misses overlap.
func eachRun(keys Ranks, blocks [][]pair, visit func(run []pair, lists []int64)) {
	var lists [512]int64
	for _, block := range blocks {
		for run := range slices.Chunk(block, len(lists)) {
			for i, p := range run {
				if lists[i] = int64(p.key); keys != nil {
					lists[i] = int64(keys.rank(p.key))
				}
			}
			visit(run, lists[:len(run)])
		}
	}
}

// Table holds a list for some of the nodes: list i for the key of rank i.
type Table struct {
	Keys Ranks
	Lists
}

// gather makes a table of pairs whose keys are below nodes.
func gather(scratch *mapped.Scratch, nodes int, piles ...*Pile[pair]) Table {
	var blocks [][]pair
	for _, p := range piles {
		blocks = append(blocks, p.Blocks()...)
	}
	present := makeBits(scratch, nodes)
	for _, block := range blocks {
		for _, p := range block {
			present.add(p.key)
		}
	}
	keys, count := present.intoRanks(scratch, 0)
	return Table{keys, group(scratch, count, keys, blocks)}
}

func (t *Table) of(n heap.Node) []heap.Node {
	if !t.Keys.has(n) {
		return nil
	}
	return t.at(t.Keys.rank(n))
}

func (t *Table) free(scratch *mapped.Scratch) {
	mapped.Free(scratch, t.Keys)
	t.Lists.free(scratch)
}
