package graph

import (
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// pair says that an item belongs in the list of a key.
type pair struct{ key, item heap.Node }

// The blocks of a pile double in length between these bounds.
const minBlock, maxBlock = 1 << 4, 1 << 20

// pile is a list of unknown length, which grows without being copied.
type pile[T any] struct {
	scratch *mapped.Scratch
	full    [][]T
	last    []T
}

func (p *pile[T]) add(value T) {
	if len(p.last) == cap(p.last) {
		p.grow()
	}
	p.last = append(p.last, value)
}

func (p *pile[T]) grow() {
	if len(p.last) > 0 {
		p.full = append(p.full, p.last)
	}
	p.last = mapped.Make[T](p.scratch, min(max(minBlock, 2*len(p.last)), maxBlock))[:0]
}

func (p *pile[T]) blocks() [][]T { return append(p.full[:len(p.full):len(p.full)], p.last) }

func (p *pile[T]) free() {
	for _, block := range p.blocks() {
		mapped.Free(p.scratch, block)
	}
	p.full, p.last = nil, nil
}

// flatten returns the values in one array, and empties the pile.
func (p *pile[T]) flatten() []T {
	count := 0
	for _, block := range p.blocks() {
		count += len(block)
	}
	values := mapped.Make[T](p.scratch, count)[:0]
	for _, block := range p.blocks() {
		values = append(values, block...)
	}
	p.free()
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
	list := func(p pair) int {
		if keys == nil {
			return int(p.key)
		}
		return int(keys.rank(p.key))
	}
	// Counting two places ahead leaves starts[i+1] as the cursor of list i, which ends as the start of the next.
	starts := mapped.Make[int64](scratch, count+2)
	for _, block := range blocks {
		for _, p := range block {
			starts[list(p)+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	items := mapped.Make[heap.Node](scratch, int(starts[count+1]))
	for _, block := range blocks {
		for _, p := range block {
			cursor := &starts[list(p)+1]
			items[*cursor] = p.item
			*cursor++
		}
	}
	return Lists{starts[:count+1], items}
}

// Table holds a list for some of the nodes: list i for the key of rank i.
type Table struct {
	Keys Ranks
	Lists
}

// gather makes a table of pairs whose keys are below nodes.
func gather(scratch *mapped.Scratch, nodes int, piles ...*pile[pair]) Table {
	var blocks [][]pair
	for _, p := range piles {
		blocks = append(blocks, p.blocks()...)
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
