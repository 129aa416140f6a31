package index

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

const (
	// A heap may be this many times larger than its snapshot, and this many
	// pages more, before further pages are refused.
	maxSparseness = 8
	sparePages    = 1024

	recentPages = 1 << 14
	// maxSlabPages is how many pages are allocated at once, as soon as there are so many.
	maxSlabPages = 1 << 10
)

type page struct {
	cells    *[cellsPerPage]cell
	key      uint64
	permuted bool
}

// addressBuilder takes the addresses in the order of their numbers. If any page
// turns out to be permuted, it needs the addresses in those pages a second time.
type addressBuilder struct {
	scratch  *mapped.Scratch
	slab     [][cellsPerPage]cell // for the next pages
	pages    []*page
	byKey    map[uint64]*page
	recent   [recentPages]*page // a direct-mapped cache of byKey
	maxPages int

	strays     []slot
	duplicates roaring.Bitmap // objects whose address an earlier one has

	permuted    []uint64 // the keys of such pages, ascending
	permutation []heap.Node
}

func newAddressBuilder(scratch *mapped.Scratch, snapshotBytes int64) *addressBuilder {
	return &addressBuilder{scratch: scratch, byKey: map[uint64]*page{}, maxPages: sparePages + int(snapshotBytes*maxSparseness>>pageShift)}
}

// add takes the addresses of the objects numbered from first.
func (b *addressBuilder) add(addrs []heap.Addr, first heap.Node) {
	for i, addr := range addrs {
		n := uint32(first) + uint32(i)
		p := b.recent[pageKey(addr)%recentPages]
		if p == nil || p.key != pageKey(addr) || !aligned(addr) {
			if p = b.pageFor(addr); p == nil {
				b.strays = append(b.strays, slot{uint64(addr), uint64(n)})
				continue
			}
		}
		c, bit := &p.cells[cellIndex(addr)], startBit(addr)
		first := n - uint32(bits.OnesCount32(c.Starts))
		if c.Starts >= bit || c.Starts != 0 && c.First != first {
			if c.Starts&bit != 0 {
				b.duplicates.Add(n)
				continue
			}
			p.permuted = true
		}
		*c = cell{c.Starts | bit, first}
	}
}

// pageFor returns the page of addr, making it if need be, or nil for a stray.
func (b *addressBuilder) pageFor(addr heap.Addr) *page {
	key := pageKey(addr)
	p := b.byKey[key]
	if !aligned(addr) || p == nil && len(b.pages) >= b.maxPages {
		return nil
	}
	if p == nil {
		if len(b.slab) == 0 {
			b.slab = mapped.Make[[cellsPerPage]cell](b.scratch, min(len(b.pages)+1, maxSlabPages))
		}
		p, b.slab = &page{cells: &b.slab[0], key: key}, b.slab[1:]
		b.byKey[key], b.pages = p, append(b.pages, p)
	}
	b.recent[key%recentPages] = p
	return p
}

// layOut gives each object of a permuted page its position in the permutation, and returns their count.
func (b *addressBuilder) layOut() int {
	slices.SortFunc(b.pages, func(p, q *page) int { return cmp.Compare(p.key, q.key) })
	var position uint32
	for _, p := range b.pages {
		if !p.permuted {
			continue
		}
		b.permuted = append(b.permuted, p.key)
		for i := range p.cells {
			p.cells[i].First = position
			position += uint32(bits.OnesCount32(p.cells[i].Starts))
		}
	}
	return int(position)
}

// touchesPermuted reports whether a permuted page lies in the range of addresses.
func (b *addressBuilder) touchesPermuted(low, high heap.Addr) bool {
	i, _ := slices.BinarySearch(b.permuted, pageKey(low))
	return i < len(b.permuted) && b.permuted[i] <= pageKey(high)
}

// permute enters the objects numbered from first. It is safe for concurrent use.
func (b *addressBuilder) permute(headers []heap.Header, first heap.Node) {
	unique := b.duplicates.IsEmpty()
	for i := range headers {
		addr, n := headers[i].Addr, first+heap.Node(i)
		p := b.recent[pageKey(addr)%recentPages]
		if p == nil || p.key != pageKey(addr) {
			p = b.byKey[pageKey(addr)]
		}
		if p != nil && p.permuted && aligned(addr) && (unique || !b.duplicates.Contains(uint32(n))) {
			b.permutation[p.cells[cellIndex(addr)].rank(startBit(addr))] = n
		}
	}
}

func (b *addressBuilder) write(w *writer) {
	directory := make([]slot, len(b.pages))
	w.begin("cells")
	for i, p := range b.pages {
		directory[i] = slot{p.key, uint64(i) << 1}
		if p.permuted {
			directory[i].Value |= permutedPage
		}
		appendValues(w, p.cells[:])
	}
	writeTable(w, "pages", directory)
	writeSection(w, "permutation", b.permutation)
	writeTable(w, "strays", b.strays)
}
