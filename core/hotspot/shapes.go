package hotspot

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/heapscan/heapscan/heap"
)

// shape is what the size of a class's instances depends on.
type shape struct {
	key   uint64
	class heap.ClassID
	// An instance takes base bytes, and an array base + scale*length before it is aligned.
	base  uint32
	scale uint32
	form  form
}

type form uint8

const (
	noForm form = iota // a free slot
	instanceForm
	arrayForm
	mirrorForm // has its size, in words, in a field
	chunkForm  // a virtual thread's frames
)

// shapeTable finds a class by the key in an object's header. It is a hash table
// with linear probing, at most half full.
type shapeTable struct {
	layout
	slots []shape
	shift uint8

	mirrorSizeAt int // offsets of fields
	chunkSizeAt  int
	refWidth     int
}

// keyMultiplier is 2^64 over the golden ratio (Knuth, TAOCP 6.4).
const keyMultiplier = 0x9e3779b97f4a7c15

func (s *Source) newShapeTable(r *reader, classes []heap.Class) *shapeTable {
	const maxFieldOffset = 1 << 10
	logSlots := bits.Len(uint(2*len(classes) + 1))
	t := &shapeTable{layout: s.layout, slots: make([]shape, 1<<logSlots), shift: uint8(64 - logSlots), refWidth: s.encoding.RefWidth}
	t.mirrorSizeAt = int(r.u32(r.offset("java_lang_Class::_oop_size_offset")))
	t.chunkSizeAt, _ = findField(classes, stackChunkClass, "size")
	if max(t.mirrorSizeAt, t.chunkSizeAt) > maxFieldOffset {
		r.failf("the size of a class object cannot be at offset %d in it", t.mirrorSizeAt)
	}
	for id := range classes {
		class := &classes[id]
		entry := shape{key: class.Key, class: heap.ClassID(id), base: uint32(class.Size), form: instanceForm}
		switch {
		case class.Size < heap.Bytes(t.headerSize): // no object can be of this class
			continue
		case class.IsArray():
			entry.form, entry.scale = arrayForm, uint32(class.Elem.Width(t.refWidth))
		case class.Name == heap.ClassClass:
			entry.form = mirrorForm
		case class.Name == stackChunkClass:
			entry.form = chunkForm
		}
		*t.find(class.Key) = entry
	}
	return t
}

// find returns the slot of a key, which is free if no class has it.
func (t *shapeTable) find(key uint64) *shape {
	for i := key * keyMultiplier >> (t.shift & 63); ; i = (i + 1) & uint64(len(t.slots)-1) {
		if slot := &t.slots[i]; slot.key == key || slot.form == noForm {
			return slot
		}
	}
}

// measurement is what the first bytes of an object say.
type measurement struct {
	shape  *shape
	length uint32
	size   uint64
	need   int    // if not zero, that many bytes are needed first
	fault  string // if not empty, there is no object
}

const (
	unknownClass = "the header names no loaded class"
	badSize      = "the object's size is impossible"
)

// measure reads the header at the start of b. It needs whole words, and no more than it reads.
func (t *shapeTable) measure(b []byte) (m measurement) {
	if len(b) < t.keyEnd() {
		return measurement{need: t.keyEnd()}
	}
	m.shape = t.find(t.key(b))
	m.size = uint64(m.shape.base)
	countAt := t.headerSize
	switch m.shape.form {
	case noForm:
		return measurement{fault: unknownClass}
	case instanceForm:
		return m
	case mirrorForm:
		countAt = t.mirrorSizeAt
	case chunkForm:
		countAt = t.chunkSizeAt
	}
	if len(b) < countAt+lengthSize {
		return measurement{need: countAt + lengthSize}
	}
	count := uint64(binary.LittleEndian.Uint32(b[countAt:]))
	switch m.shape.form {
	case arrayForm:
		m.length = uint32(count)
		m.size += count * uint64(m.shape.scale)
	case mirrorForm:
		m.size = count * wordSize
	default:
		// The words of the frames, then a bit for each place in them that can hold a reference.
		bitmapBits := count * wordSize / uint64(t.refWidth)
		m.size += count*wordSize + alignUp(bitmapBits, 64)/8
	}
	if count > math.MaxInt32 || m.size < uint64(m.shape.base) {
		return measurement{fault: badSize}
	}
	m.size = alignUp(m.size, t.alignment)
	return m
}

func (m *measurement) header(at heap.Place) heap.Header {
	return heap.Header{Place: at, Addr: heap.Addr(at), Size: heap.Bytes(m.size), Class: m.shape.class, Length: m.length}
}
