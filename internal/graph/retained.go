package graph

import (
	"errors"
	"sync"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// Packed is what a node retains, itself included. As a rule that is a count of
// nodes in 11 bits and a size in 20. If the top bit is set, the rest is an index into [Tree.Large].
type Packed uint32

const (
	sizeBits  = 20
	countBits = 11
	isLarge   = 1 << (sizeBits + countBits)
)

// Large returns the index into [Tree.Large], if that is what p holds.
func (p Packed) Large() (int, bool) { return int(p &^ isLarge), p&isLarge != 0 }

// Small returns what p says, if it holds no index.
func (p Packed) Small() Large {
	return Large{Size: heap.Bytes(p%(1<<sizeBits)) * SizeUnit, Count: uint32(p >> sizeBits)}
}

// Large is what a node retains, where a [Packed] cannot say it.
type Large struct {
	Size  heap.Bytes
	Count uint32
	// Loose is an index into [Tree.Loose]. It is zero if all the nodes are of one strength.
	Loose uint32
}

// Loose is how much of a retained size is in nodes that are weaker than the one that retains it.
type Loose struct{ Soft, Weak heap.Bytes }

var errTooDeep = errors.New("more than two billion objects each retain thousands of others")

// overflow collects what does not fit a [Packed]. It is safe for concurrent use.
type overflow struct {
	mu    sync.Mutex
	large Pile[Large]
	loose Pile[Loose]
}

func (o *overflow) add(large Large, loose Loose) Packed {
	o.mu.Lock()
	defer o.mu.Unlock()
	index := o.large.len()
	if index == isLarge {
		mapped.Abort(errTooDeep)
	}
	if loose != (Loose{}) {
		large.Loose = uint32(o.loose.len())
		o.loose.add(loose)
	}
	o.large.add(large)
	return isLarge | Packed(index)
}

func (t *Tree) retainedOf(n heap.Node) Large {
	if i, ok := t.Retained[n].Large(); ok {
		return *t.Large.at(i)
	}
	return t.Retained[n].Small()
}
