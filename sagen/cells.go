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
	size   int    // of a cell
	stride int64  // between needles
	origin uint64 // the random generator's first state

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

	room  int  // for the node and the array's elements
	shift uint // the logarithm of an element's size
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
	c := &cells{spec: spec, origin: mix(spec.Seed), needle: kindOf(b.Class(NeedleClass).Extends(node), 0), zipf: newZipf(spec.Classes, spec.Skew)}
	c.payloads = [...]payload{
		{holder: kindOf(b.Lookup("java.lang.String"), 0), array: b.Lookup("byte[]")},
		{holder: kindOf(b.Lookup("java.lang.Object[]"), holderLength), holderLength: holderLength, array: b.Lookup("int[]")},
	}
	for n := range spec.Classes {
		c.items = append(c.items, kindOf(itemClass(node, n), 0))
		c.size = max(c.size, c.items[n].size)
	}
	c.size += max(c.payloads[0].holder.size, c.payloads[1].holder.size) + spec.Layout.arraySize(heap.Byte, leastElements)
	for i := range c.payloads {
		p := &c.payloads[i]
		p.room, p.shift = c.size-p.holder.size-spec.Layout.elementsAt(p.array.elem), uint(bits.TrailingZeros(uint(p.array.elem.Width(0))))
	}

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

// cell is what chance decided for one cell. Four words stay in registers.
type cell struct {
	node    *kind
	payload *payload
	length  int    // of the array
	noise   uint64 // for its contents
}

// draw returns cell i. Its random numbers are the outputs 2i and 2i+1 of SplitMix64.
func (c *cells) draw(i int64) cell {
	const gamma = 0x9E3779B97F4A7C15
	state := c.origin + 2*uint64(i)*gamma
	d := cell{node: &c.needle, payload: &c.payloads[0], noise: mix(state + gamma)}
	if i%c.stride != c.stride/2 || i/c.stride >= c.spec.Needles {
		d.node = &c.items[c.zipf.draw(mix(state))]
	}
	const holdersPerArray = 4
	if i%holdersPerArray == holdersPerArray-1 {
		d.payload = &c.payloads[1]
	}
	// Padding takes up the difference.
	d.length = (d.payload.room-d.node.size)>>d.payload.shift - int(d.noise%alignment)>>d.payload.shift
	return d
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// addrs returns where the objects of cell i are.
func (c *cells) addrs(i int64, d cell) (node, holder, array heap.Addr) {
	node = c.addr(i)
	holder = node + heap.Addr(d.node.size)
	return node, holder, holder + heap.Addr(d.payload.holder.size)
}

// headers returns the objects of cell i.
func (c *cells) headers(i int64, d cell) [cellObjects]heap.Header {
	node, holder, array := c.addrs(i, d)
	return [...]heap.Header{
		{Addr: node, Class: d.node.class, Size: heap.Bytes(holder - node)},
		{Addr: holder, Class: d.payload.holder.class, Size: heap.Bytes(array - holder), Length: uint32(d.payload.holderLength)},
		{Addr: array, Class: d.payload.array.id, Size: heap.Bytes(c.size) - heap.Bytes(array-node), Length: uint32(d.length)},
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
	node, holder, array := c.addrs(i, d)
	p := d.payload

	values, at := out.Object(node, d.node.class, 0), f.offsets[d.node.class]
	left, right, peer := c.edges(i, d.noise)
	e.Put(values, at[fieldLeft], ref(left))
	e.Put(values, at[fieldRight], ref(right))
	e.Put(values, at[fieldPeer], ref(peer))
	e.Put(values, at[fieldPayload], ref(holder))
	e.Put(values, at[fieldID], heap.Value{Type: heap.Int, Bits: uint64(i)})
	for n, offset := range at[nodeFields:] {
		e.Put(values, offset, heap.Value{Type: heap.Long, Bits: d.noise >> (32 + n)})
	}

	// The array is the first field of a string, and the first element of the other holder.
	values, first := out.Object(holder, p.holder.class, p.holderLength), 0
	if p.holderLength == 0 {
		first = f.offsets[p.holder.class][0]
	}
	clear(values)
	e.Put(values, first, ref(array))

	values = out.Object(array, p.array.id, d.length)
	if p.holderLength == 0 {
		copy(values, c.text[d.noise>>8%textPool:])
		return
	}
	for n := range d.length {
		e.Put(values, n*heap.Int.Width(0), heap.Value{Type: heap.Int, Bits: uint64(i) + uint64(n)})
	}
}

func ref(addr heap.Addr) heap.Value { return heap.Value{Type: heap.Ref, Bits: uint64(addr)} }
