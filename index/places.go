package index

import (
	"math"

	"github.com/heapscan/heapscan/heap"
)

// Places ascend with the object numbers, so a block of them is stored as its
// first place and 16-bit distances from it: 2.1 bytes an object. A block of
// large objects, whose distances do not fit, is stored whole in another section.
const (
	placesPerBlock = 64
	wideBlock      = 1 << 63 // in Base: the rest is the position in the wide section
)

type placeBlock struct {
	Base     uint64
	Distance [placesPerBlock]uint16
}

// places maps an object's number to its place.
type places struct {
	blocks array[placeBlock]
	wide   array[heap.Place]
}

func readPlaces(f *file) places {
	return places{section[placeBlock](f, "places"), section[heap.Place](f, "wide places")}
}

func (p *places) of(n heap.Node) heap.Place {
	block := p.blocks.At(int(n / placesPerBlock))
	if block.Base&wideBlock != 0 {
		return *p.wide.At(int(block.Base&^wideBlock) + int(n%placesPerBlock))
	}
	return heap.Place(block.Base) + heap.Place(block.Distance[n%placesPerBlock])
}

// placesWriter streams the places, so it holds the writer from its start to its finish.
type placesWriter struct {
	w       *writer
	partial []heap.Place // fewer than a block
	blocks  []placeBlock
	wide    []heap.Place
}

func newPlacesWriter(w *writer) *placesWriter {
	w.begin("places")
	return &placesWriter{w: w}
}

func (p *placesWriter) add(more []heap.Place) {
	n := min(len(more), placesPerBlock-len(p.partial))
	if p.partial = append(p.partial, more[:n]...); len(p.partial) < placesPerBlock {
		return
	}
	p.pack(p.partial)
	for more = more[n:]; len(more) >= placesPerBlock; more = more[placesPerBlock:] {
		p.pack(more[:placesPerBlock])
	}
	p.partial = append(p.partial[:0], more...)
	p.flush()
}

func (p *placesWriter) pack(run []heap.Place) {
	if run[len(run)-1]-run[0] > math.MaxUint16 || run[0] >= wideBlock {
		p.blocks = append(p.blocks, placeBlock{Base: wideBlock | uint64(len(p.wide))})
		p.wide = append(p.wide, run...)
		return
	}
	p.blocks = append(p.blocks, placeBlock{Base: uint64(run[0])})
	distance := p.blocks[len(p.blocks)-1].Distance[:len(run)]
	for i, place := range run {
		distance[i] = uint16(place - run[0])
	}
}

func (p *placesWriter) flush() {
	appendValues(p.w, p.blocks)
	p.blocks = p.blocks[:0]
}

func (p *placesWriter) finish() {
	if len(p.partial) > 0 {
		p.pack(p.partial)
	}
	p.flush()
	writeSection(p.w, "wide places", p.wide)
}
