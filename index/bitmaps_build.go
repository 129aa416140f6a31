package index

import (
	"encoding/binary"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// The bitmaps are written straight in Roaring's portable format, in its form
// without runs (github.com/RoaringBitmap/RoaringFormatSpec). Adding the numbers
// to a roaring.Bitmap one by one took as long as decoding the dump.
//
// A container holds the low 16 bits of the numbers that share their high 16: as
// a sorted list of up to 4,096, or else as 65,536 bits. A bitmap is a cookie, the
// number of containers, each one's high bits and size less one, each one's
// offset, and then the containers.
const (
	roaringCookie = 12346
	containerSpan = 1 << 16
	maxListed     = 4096

	arenaLength = 1 << 20
)

type container struct {
	high, lastRank uint16
	content        []uint16
}

// bitmapBuilder takes the classes of the objects in the order of their numbers.
type bitmapBuilder struct {
	scratch    *mapped.Scratch
	containers [][]container // by class
	arena      []uint16      // the unused part of the memory that holds their contents

	high    uint16     // of the numbers being collected
	pending [][]uint16 // their low bits, by class
	touched []heap.ClassID
}

func newBitmapBuilder(scratch *mapped.Scratch, classes int) *bitmapBuilder {
	return &bitmapBuilder{scratch: scratch, containers: make([][]container, classes), pending: make([][]uint16, classes)}
}

// add takes the classes of the objects numbered from first.
func (b *bitmapBuilder) add(classes []heap.ClassID, first heap.Node) {
	for len(classes) > 0 {
		if high := uint16(first / containerSpan); high != b.high {
			b.seal()
			b.high = high
		}
		n, pending := min(len(classes), int(containerSpan-first%containerSpan)), b.pending
		for i, class := range classes[:n] {
			lows := &pending[class]
			if len(*lows) == 0 {
				b.touched = append(b.touched, class)
			}
			*lows = append(*lows, uint16(first)+uint16(i))
		}
		classes, first = classes[n:], first+heap.Node(n)
	}
}

// seal turns the pending numbers into containers.
func (b *bitmapBuilder) seal() {
	for _, class := range b.touched {
		lows := b.pending[class]
		length := min(len(lows), maxListed) // 65,536 bits take as much room as the longest list
		if len(b.arena) < length {
			b.arena = mapped.Make[uint16](b.scratch, arenaLength)
		}
		content := b.arena[:length]
		if len(lows) <= maxListed {
			copy(content, lows)
		} else {
			bits := (*[containerSpan / 8]byte)(mapped.Bytes(content))
			for _, low := range lows {
				bits[low/8] |= 1 << (low % 8)
			}
		}
		b.containers[class] = append(b.containers[class], container{b.high, uint16(len(lows) - 1), content})
		b.arena, b.pending[class] = b.arena[length:], lows[:0]
	}
	b.touched = b.touched[:0]
}

func (b *bitmapBuilder) write(w *writer) {
	b.seal()
	w.begin("bitmaps")
	start, ends := w.offset, make([]uint64, 1, len(b.containers)+1)
	for _, containers := range b.containers {
		if len(containers) > 0 {
			appendValues(w, roaringHeader(containers))
		}
		for _, c := range containers {
			appendValues(w, c.content)
		}
		ends = append(ends, uint64(w.offset-start))
	}
	writeSection(w, "bitmap ends", ends)
}

func roaringHeader(containers []container) []byte {
	le := binary.LittleEndian
	header := le.AppendUint32(le.AppendUint32(nil, roaringCookie), uint32(len(containers)))
	for _, c := range containers {
		header = le.AppendUint16(le.AppendUint16(header, c.high), c.lastRank)
	}
	offset := len(header) + 4*len(containers)
	for _, c := range containers {
		header = le.AppendUint32(header, uint32(offset))
		offset += 2 * len(c.content)
	}
	return header
}
