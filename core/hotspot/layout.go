package hotspot

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// An object begins with a mark word, and then names its class (oops/oop.hpp,
// oops/markWord.hpp). An array's length, of 4 bytes, comes next.
//
//	                        class                          header
//	wide class pointers     a Klass*, at 8                 16 bytes
//	compressed              a 32-bit number, at 8          12
//	compact (JDK 24 on)     the top 22 bits of the mark     8
//
// The two low bits of the mark are 01 if the object is not locked, and 11 if a
// collector has marked or moved it.
const (
	markSize   = wordSize
	lengthSize = 4

	lockMask     = 0b11
	unlockedMark = 0b01
	markedMark   = 0b11

	maxAlignment = 256
)

// layout says how to read an object's header.
type layout struct {
	headerSize int
	alignment  uint64
	compact    bool

	// The bits keyMask of the word at keyAt are a class's key. They are not shifted
	// down, since the key serves only to look the class up.
	keyAt    int
	keyMask  uint64
	keyShift uint8

	klassBase  core.Addr
	klassShift uint8

	// markBits are those that a mark can have while it points to nothing.
	markBits uint64
}

func readLayout(r *reader, f flags) layout {
	l := layout{headerSize: 16, keyAt: markSize, keyMask: math.MaxUint64, alignment: uint64(r.u32(f["ObjectAlignmentInBytes"]))}
	if l.alignment < wordSize || l.alignment > maxAlignment || bits.OnesCount64(l.alignment) != 1 {
		r.failf("the JVM's object alignment is impossible: %d", l.alignment)
	}
	const lockAndAge, hashBits = 0x7f, 31
	hashShift, ok := r.constants["markWord::hash_shift"]
	if !ok {
		hashShift = 8
	}
	l.markBits = lockAndAge | (1<<hashBits-1)<<uint8(hashShift)
	if !f.on(r, "UseCompressedClassPointers") {
		return l
	}
	l.headerSize, l.keyMask = 12, math.MaxUint32
	l.klassBase, l.klassShift = readCompression(r, "CompressedKlassPointers", "_narrow_klass")
	if l.compact = f.on(r, "UseCompactObjectHeaders"); l.compact {
		l.keyShift = uint8(r.constant("markWord::klass_shift"))
		l.headerSize, l.keyAt, l.keyMask = markSize, 0, math.MaxUint64<<l.keyShift
		l.markBits |= l.keyMask
	}
	return l
}

func readEncoding(r *reader, f flags) heap.Encoding {
	if !f.on(r, "UseCompressedOops") {
		return heap.Encoding{RefWidth: wordSize}
	}
	base, shift := readCompression(r, "CompressedOops", "_narrow_oop")
	return heap.Encoding{RefWidth: 4, RefBase: heap.Addr(base), RefShift: shift}
}

// readCompression returns the base and shift of one kind of narrow pointer.
func readCompression(r *reader, owner, member string) (core.Addr, uint8) {
	at := func(part string) core.Addr {
		return r.offset(owner+"::"+part, owner+"::"+member+"."+part, "Universe::"+member+"."+part)
	}
	return r.ptr(at("_base")), uint8(r.u32(at("_shift")))
}

// keyOf returns what the headers of a Klass's instances hold.
func (l *layout) keyOf(klass core.Addr) uint64 {
	return uint64(klass-l.klassBase) >> l.klassShift << l.keyShift
}

// klassOf is the inverse of keyOf.
func (l *layout) klassOf(key uint64) core.Addr {
	return l.klassBase + core.Addr(key>>l.keyShift<<l.klassShift)
}

// key returns the key in a header. The header must be there to the end of its last word.
func (l *layout) key(header []byte) uint64 {
	return binary.LittleEndian.Uint64(header[l.keyAt:]) & l.keyMask
}

// keyEnd is how many bytes key reads.
func (l *layout) keyEnd() int { return l.keyAt + wordSize }

// alignUp rounds n up to a multiple of a power of two.
func alignUp[T ~uint64](n, alignment T) T { return (n + alignment - 1) &^ (alignment - 1) }

// plausibleMark reports whether a word could be the mark of an object.
func (l *layout) plausibleMark(mark uint64) bool {
	const addressBits, biased = 47, 0b101
	switch {
	case mark&^l.markBits == 0:
		return l.compact || mark&lockMask != 0
	case mark>>addressBits != 0:
		return false
	case mark&lockMask == markedMark: // points into the heap
		return true
	default: // points to a lock, a monitor or a thread, which lie high
		return !l.compact && mark>>32 != 0 && (mark&lockMask != unlockedMark || mark&biased == biased)
	}
}
