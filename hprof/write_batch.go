package hprof

import (
	"encoding/binary"
	"io"
	"math"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// noTrace is the serial of the empty stack trace that objects and classes name.
const noTrace = 1

// Batch is a run of objects, encoded as whole segments. It is for one
// goroutine at a time, and can be used again once it is flushed.
type Batch struct {
	w       *Writer
	buf     []byte
	segment int // where in buf the open segment's body begins; zero if none is open
	length  int // of that body
	streams []streamedArray
}

// streamedArray stands for elements that belong at an offset of a batch.
type streamedArray struct {
	at    int
	write func(io.Writer) error
}

// NewBatch returns an empty batch.
func (w *Writer) NewBatch() *Batch { return &Batch{w: w} }

// MaxLength returns the most elements that the record of an array can hold.
func (w *Writer) MaxLength(class heap.ClassID) int {
	c := &w.classes[class]
	return (math.MaxUint32 - w.headerSize(c)) / c.values
}

func (w *Writer) headerSize(c *writtenClass) int {
	if c.elem > heap.Ref {
		return 10 + w.encoding.RefWidth
	}
	return 9 + 2*w.encoding.RefWidth
}

// Object adds an instance, or an array of at most [Writer.MaxLength] elements.
// It returns the room for the values, which holds stale bytes and must be
// filled before the next call.
func (b *Batch) Object(addr heap.Addr, class heap.ClassID, length int) []byte {
	size := b.header(addr, &b.w.classes[class], length)
	start := len(b.buf)
	b.buf = slices.Grow(b.buf, size)[:start+size]
	return b.buf[start:]
}

// Stream adds an array without holding its elements: write supplies all of them
// when the batch is flushed.
func (b *Batch) Stream(addr heap.Addr, class heap.ClassID, length int, write func(io.Writer) error) {
	b.header(addr, &b.w.classes[class], length)
	b.streams = append(b.streams, streamedArray{len(b.buf), write})
}

// header appends the start of an object's sub-record, and returns the size of the rest.
func (b *Batch) header(addr heap.Addr, c *writtenClass, length int) int {
	w, be := b.w, binary.BigEndian
	size, tag := c.values*length, byte(subPrimitiveArray)
	switch c.elem {
	case 0:
		size, tag = c.values, subInstance
	case heap.Ref:
		tag = subObjectArray
	}
	b.reserve(w.headerSize(c) + size)
	buf := be.AppendUint32(w.appendID(append(b.buf, tag), addr), noTrace)
	switch tag {
	case subInstance:
		buf = be.AppendUint32(w.appendID(buf, c.id), uint32(size))
	case subObjectArray:
		buf = w.appendID(be.AppendUint32(buf, uint32(length)), c.id)
	default:
		buf = append(be.AppendUint32(buf, uint32(length)), byte(c.elem))
	}
	b.buf = buf
	return size
}

// add appends a finished sub-record.
func (b *Batch) add(record []byte) {
	b.reserve(len(record))
	b.buf = append(b.buf, record...)
}

// reserve counts a sub-record into the open segment, or into a new one.
func (b *Batch) reserve(size int) {
	if b.segment == 0 || b.length+size > b.w.segmentSize {
		b.closeSegment()
		b.buf = appendRecordHeader(b.buf, tagHeapDumpSegment, 0)
		b.segment = len(b.buf)
	}
	b.length += size
}

func (b *Batch) closeSegment() {
	if b.segment != 0 {
		binary.BigEndian.PutUint32(b.buf[b.segment-4:], uint32(b.length))
	}
	b.segment, b.length = 0, 0
}

// Reset empties the batch.
func (b *Batch) Reset() { *b = Batch{w: b.w, buf: b.buf[:0], streams: b.streams[:0]} }

// Flush writes the batch and empties it. Batches belong in the dump, in any
// order, between what [NewWriter] and [Writer.Close] write.
func (b *Batch) Flush(out io.Writer) error {
	defer b.Reset()
	b.closeSegment()
	from := 0
	for _, stream := range b.streams {
		if _, err := out.Write(b.buf[from:stream.at]); err != nil {
			return err
		}
		if err := stream.write(out); err != nil {
			return err
		}
		from = stream.at
	}
	_, err := out.Write(b.buf[from:])
	return err
}
