package index

import (
	"math/bits"

	"github.com/heapscan/heapscan/heap"
)

// resolver is a shortcut to [addresses.node] for a pass that looks up nearly
// every address: its sections are checked beforehand, and most pages are found without hashing.
type resolver struct {
	addresses   *addresses
	pages       []slot // direct-mapped
	cells       []cell
	permutation []heap.Node
}

func newResolver(a *addresses) resolver {
	stored := a.pages.slots.All()[1:]
	pages := make([]slot, 1<<bits.Len(uint(len(stored))))
	for _, page := range stored {
		if page.Key != 0 {
			pages[page.Key&uint64(len(pages)-1)] = page
		}
	}
	return resolver{a, pages, a.cells.All(), a.permutation.All()}
}

func (r *resolver) node(addr heap.Addr) heap.Node {
	if addr == 0 {
		return heap.NoNode
	}
	if page := r.pages[pageKey(addr)&uint64(len(r.pages)-1)]; page.Key == pageKey(addr) && aligned(addr) {
		c, bit := r.cells[int(page.Value>>1*cellsPerPage)+cellIndex(addr)], startBit(addr)
		switch {
		case c.Starts&bit == 0:
		case page.Value&permutedPage == 0:
			return heap.Node(c.rank(bit))
		default:
			return r.permutation[c.rank(bit)]
		}
	}
	return r.addresses.node(addr)
}
