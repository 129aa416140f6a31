package hotspot

import (
	"encoding/binary"
	"math/bits"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// liveMap is a collector's bitmap, in which the bit for the start of each live
// object is set. A span of the kind [marked] has just those objects.
type liveMap struct {
	*vm
	start core.Addr // the address that bit 0 stands for
	bits  core.Addr
	shift uint8 // the logarithm of the bytes that a bit stands for
}

const (
	wordShift   = 3
	bitsPerWord = 64
)

// newLiveMap takes the logarithm of the words that a bit stands for.
func newLiveMap(v *vm, start, at core.Addr, shift uint8) *liveMap {
	if shift > wordSize || wordSize<<shift > maxAlignment {
		return nil
	}
	return &liveMap{vm: v, start: start, bits: at, shift: wordShift + shift}
}

// locate returns the word of the map that has the bit for an address, and the bit's position in it.
func (m *liveMap) locate(at core.Addr) (word core.Addr, bit uint) {
	n := (at - m.start) >> m.shift
	return m.bits + n/bitsPerWord*wordSize, uint(n % bitsPerWord)
}

// wordsFor returns the part of the map for a part of the heap that is not empty.
func (m *liveMap) wordsFor(r core.Range) core.Range {
	first, _ := m.locate(r.Start)
	last, _ := m.locate(r.End - 1)
	return core.Range{Start: first, End: last + wordSize}
}

// isHeld reports whether the memory holds the map for a part of the heap.
func (m *liveMap) isHeld(r core.Range) bool {
	if r.Start < m.start || r.Start >= r.End {
		return false
	}
	words := m.wordsFor(r)
	held := m.mem.Process().HeldWithin(words)
	return len(held) == 1 && held[0] == words
}

// next returns the first live object in [at, end), or end.
func (m *liveMap) next(at, end core.Addr) core.Addr {
	for at = alignUp(at, 1<<m.shift); at < end; {
		word, bit := m.locate(at)
		if rest := uint64(m.word(word)) >> bit; rest != 0 {
			return min(end, at+core.Addr(bits.TrailingZeros64(rest))<<m.shift)
		}
		at += core.Addr(bitsPerWord-bit) << m.shift
	}
	return end
}

// decodeMarked is [lanes.decode] for a span of the kind [marked]. It needs no
// lanes, since no object's place depends on another. It may stop between objects.
func (w *lanes) decodeMarked(m *liveMap, window []byte, c heap.Cursor, out []heap.Header, step *heap.Step) []heap.Header {
	l, found := w.begin(window, c, step.Next)
	if !found {
		return out
	}
	const stretchBytes = 256 << 10 // bounds what is copied of the map of a live process
	l.out, l.stop = out, min(l.stop, l.at+stretchBytes)
	words := m.wordsFor(core.Range{Start: core.Addr(step.Next), End: core.Addr(c.At) + core.Addr(l.stop)})
	if b, err := m.mem.Window(words.Start, words.End, &w.buffer); err == nil {
		_, bit := m.locate(core.Addr(step.Next))
		for !w.runMarked(&l, window, b, l.from-uint64(bit)<<m.shift, m.shift) && w.stepSlowly(&l, window) {
			continue
		}
	}
	step.Next, step.Objects = c.At+heap.Place(l.at), step.Objects+l.objects
	return l.out
}

// runMarked advances a lane over the objects whose bits are in marks, of which
// the first stands for the offset origin. It reports whether it came to the end of those.
func (w *lanes) runMarked(l *lane, window, marks []byte, origin uint64, shift uint8) bool {
	shift &= 63
	first := (l.at - origin) >> shift
	skipped := uint64(1)<<(first%bitsPerWord) - 1
	for i := first / bitsPerWord; (i+1)*wordSize <= uint64(len(marks)); i++ {
		for word := binary.LittleEndian.Uint64(marks[i*wordSize:]) &^ skipped; word != 0; word &= word - 1 {
			at := origin + (i*bitsPerWord+uint64(bits.TrailingZeros64(word)))<<shift
			if at >= l.stop {
				l.at = min(at, w.end)
				return true
			}
			header := (*[headerReach]byte)(window[at : at+headerReach])
			key := w.key(header)
			class := &w.recent[recentSlot(key)]
			size, length := w.size(class, header)
			if class.key != key || at+size > w.nearEnd || class.id != heap.NoClass && !l.add(w.base+heap.Place(at), size, class.id, length) {
				l.at = at
				return false
			}
			l.objects++
		}
		skipped = 0
	}
	l.at = max(l.at, min(l.stop, origin+uint64(len(marks))/wordSize*bitsPerWord<<shift))
	return true
}
