package script

import (
	"iter"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/heap"
)

// indexIterator yields at(0) to at(end-1).
type indexIterator struct {
	at        func(int) starlark.Value
	next, end int
}

func (it *indexIterator) Next(p *starlark.Value) bool {
	if it.next >= it.end {
		return false
	}
	*p = it.at(it.next)
	it.next++
	return true
}

func (*indexIterator) Done() {}

// heldIterator reads a collection in runs that double in length, each from the
// start. So a loop that ends early reads little, and a whole one stays linear.
type heldIterator struct {
	model  *model
	held   iter.Seq[heap.Addr]
	run    []heap.Addr
	passed int
	ended  bool
}

const firstRun = 256

func (it *heldIterator) Next(p *starlark.Value) bool {
	if len(it.run) == 0 && !it.ended {
		it.refill()
	}
	if len(it.run) == 0 {
		return false
	}
	*p, it.run = it.model.readAddr(it.run[0]), it.run[1:]
	return true
}

func (it *heldIterator) refill() {
	seen, want := 0, max(firstRun, it.passed)
	for addr := range it.held {
		if seen++; seen > it.passed {
			if it.run = append(it.run, addr); len(it.run) == want {
				break
			}
		}
	}
	it.passed, it.ended = seen, len(it.run) < want
}

func (*heldIterator) Done() {}
