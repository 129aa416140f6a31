package sagen

import (
	"math/bits"
	"math/rand/v2"

	"github.com/heapscan/heapscan/heap"
)

// cellObjects is the number of objects in a cell.
const cellObjects = 3

// cells is the generated part of a heap: a row of cells of one size. Each holds
// a node, a holder, and an array of primitives whose length fills the cell.
//
// So the address of every node is known without generating any, and a cell is a
// function of its number and the seed: cells can be made in any order, in parallel.
type cells struct {
	spec   Spec
	base   heap.Addr
	count  int64
	size   int   // of a cell
	stride int64 // between needles

	needle   kind
	items    []kind
	zipf     aliasTable
	payloads [2]payload
	text     []byte // what strings are cut from
}

// kind is a class with the size of the instances that cells have of it.
type kind struct {
	class heap.ClassID
	size  int
}

// payload is a kind of holder, with the class of the array that it holds.
type payload struct {
	holder       kind
	holderLength int // if it is an array
	array        *Class
}

// The fields of a node, by their place in [heap.Catalog.Fields]. A class's own follow.
const (
	fieldLeft = iota
	fieldRight
	fieldPeer
	fieldPayload
	fieldID
	nodeFields
)

// textPool is the number of places at which a string can begin.
const textPool = 1 << 16

// newCells defines the classes.
func newCells(b *Builder, spec Spec) *cells {
	const holderLength, leastElements = 2, 8
	kindOf := func(class *Class, length int) kind { return kind{class.id, class.size(length)} }
	node := b.Class(NodeClass, "left", "right", "peer", "payload", "int id")
	c := &cells{spec: spec, needle: kindOf(b.Class(NeedleClass).Extends(node), 0), zipf: newZipf(spec.Classes, spec.Skew)}
	c.payloads = [...]payload{
		{kindOf(b.Lookup("java.lang.String"), 0), 0, b.Lookup("byte[]")},
		{kindOf(b.Lookup("java.lang.Object[]"), holderLength), holderLength, b.Lookup("int[]")},
	}
	for n := range spec.Classes {
		c.items = append(c.items, kindOf(itemClass(node, n), 0))
		c.size = max(c.size, c.items[n].size)
	}
	c.size += max(c.payloads[0].holder.size, c.payloads[1].holder.size) + spec.Layout.arraySize(heap.Byte, leastElements)

	random := rand.New(rand.NewPCG(spec.Seed, 0))
	c.text = make([]byte, textPool+c.size)
	for i := range c.text {
		c.text[i] = 'a' + byte(random.IntN('z'-'a'+1))
	}
	return c
}

func (c *cells) place(base heap.Addr, count int64) {
	c.base, c.count = base, count
	c.stride = max(1, count/max(1, c.spec.Needles))
}

// addr returns the address of node i, or null if there is none.
func (c *cells) addr(i int64) heap.Addr {
	if i >= c.count {
		return 0
	}
	return c.base + heap.Addr(i)*heap.Addr(c.size)
}

// cell is what chance decided for one cell.
type cell struct {
	node    kind
	payload *payload
	length  int    // of the array
	noise   uint64 // for its contents
}

// draw returns cell i. Its random numbers are the outputs 2i and 2i+1 of SplitMix64.
func (c *cells) draw(i int64) cell {
	const gamma = 0x9E3779B97F4A7C15
	state := mix(c.spec.Seed) + 2*uint64(i)*gamma
	d := cell{node: c.needle, payload: &c.payloads[0], noise: mix(state + gamma)}
	if i%c.stride != c.stride/2 || i/c.stride >= c.spec.Needles {
		d.node = c.items[c.zipf.draw(mix(state))]
	}
	const holdersPerArray = 4
	if d.noise/alignment%holdersPerArray == 0 {
		d.payload = &c.payloads[1]
	}
	elem := d.payload.array.elem
	room := c.size - d.node.size - d.payload.holder.size - c.spec.Layout.elementsAt(elem)
	shift := bits.TrailingZeros(uint(elem.Width(0)))
	d.length = room>>shift - int(d.noise%alignment)>>shift // padding takes up the difference
	return d
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// headers returns the objects of cell i.
func (c *cells) headers(i int64, d cell) [cellObjects]heap.Header {
	node, holder := c.addr(i), d.payload.holder
	used := d.node.size + holder.size
	return [...]heap.Header{
		{Addr: node, Class: d.node.class, Size: heap.Bytes(d.node.size)},
		{Addr: node + heap.Addr(d.node.size), Class: holder.class, Size: heap.Bytes(holder.size), Length: uint32(d.payload.holderLength)},
		{Addr: node + heap.Addr(used), Class: d.payload.array.id, Size: heap.Bytes(c.size - used), Length: uint32(d.length)},
	}
}

// edges returns what node i refers to.
func (c *cells) edges(i int64, noise uint64) (left, right, peer heap.Addr) {
	switch c.spec.Shape {
	case List:
		return c.addr(i + 1), 0, 0
	case Tangle:
		random, _ := bits.Mul64(noise, uint64(c.count))
		peer = c.addr(int64(random))
	}
	return c.addr(2*i + 1), c.addr(2*i + 2), peer
}

// encode adds cell i to out.
func (c *cells) encode(i int64, f *format, out batch) {
	d, e := c.draw(i), f.encoding
	objects := c.headers(i, d)
	node, holder, array := &objects[0], &objects[1], &objects[2]

	values, at := out.Object(node.Addr, node.Class, 0), f.offsets[node.Class]
	left, right, peer := c.edges(i, d.noise)
	e.Put(values, at[fieldLeft], ref(left))
	e.Put(values, at[fieldRight], ref(right))
	e.Put(values, at[fieldPeer], ref(peer))
	e.Put(values, at[fieldPayload], ref(holder.Addr))
	e.Put(values, at[fieldID], heap.Value{Type: heap.Int, Bits: uint64(i)})
	for n, offset := range at[nodeFields:] {
		e.Put(values, offset, heap.Value{Type: heap.Long, Bits: d.noise >> (32 + n)})
	}

	// The array is the first field of a string, and the first element of the other holder.
	values, first := out.Object(holder.Addr, holder.Class, int(holder.Length)), 0
	if holder.Length == 0 {
		first = f.offsets[holder.Class][0]
	}
	clear(values)
	e.Put(values, first, ref(array.Addr))

	values = out.Object(array.Addr, array.Class, d.length)
	if holder.Length == 0 {
		copy(values, c.text[d.noise>>8%textPool:])
		return
	}
	for n := range d.length {
		e.Put(values, n*heap.Int.Width(0), heap.Value{Type: heap.Int, Bits: uint64(i) + uint64(n)})
	}
}

func ref(addr heap.Addr) heap.Value { return heap.Value{Type: heap.Ref, Bits: uint64(addr)} }
