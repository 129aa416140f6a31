package hprof

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/heapscan/heapscan/heap"
)

// defaultSegmentSize is HotSpot's.
const defaultSegmentSize = 1 << 20

// WriteOptions are the choices that the format leaves. The zero value writes as
// a 64-bit HotSpot does.
type WriteOptions struct {
	IDSize int // 4 or 8; zero is 8
	// SegmentSize is the length up to which a segment is filled; zero is 1 MiB.
	// A longer sub-record gets a segment of its own.
	SegmentSize int
	Taken       time.Time
}

// Writer streams a dump in the order of JDK 21: names, stack traces, classes,
// roots and then objects, with fields in declaration order.
//
// Objects are encoded into a [Batch], of which any number can be filled in
// parallel, and written by one goroutine.
type Writer struct {
	out         io.Writer
	catalog     *heap.Catalog
	encoding    heap.Encoding
	segmentSize int
	classes     []writtenClass // indexed by heap.ClassID
}

// writtenClass is what the record of an instance needs of its class.
type writtenClass struct {
	id     heap.Addr
	values int // bytes of an instance's values, or of one element
	elem   heap.Type
}

// NewWriter writes all that precedes the objects. The id of a class is its
// [heap.Class.Addr]; a class without one is left out, and must have no
// instances. Offsets and sizes in the catalog are not used.
func NewWriter(out io.Writer, catalog *heap.Catalog, roots *heap.Roots, opts WriteOptions) (*Writer, error) {
	w := &Writer{
		out:         out,
		catalog:     catalog,
		encoding:    heap.Encoding{BigEndian: true, RefWidth: cmp.Or(opts.IDSize, 8)},
		segmentSize: cmp.Or(opts.SegmentSize, defaultSegmentSize),
	}
	if size := w.encoding.RefWidth; size != 4 && size != 8 {
		return nil, fmt.Errorf("an HPROF id has 4 or 8 bytes, not %d", size)
	}
	if err := w.measureClasses(); err != nil {
		return nil, err
	}
	p := newPreamble(w, opts.Taken)
	p.loadClasses()
	p.traces(roots)
	p.classDumps()
	p.roots(roots)
	return w, p.write()
}

func (w *Writer) measureClasses() error {
	w.classes = make([]writtenClass, len(w.catalog.Classes))
	for id := range w.classes {
		class := &w.catalog.Classes[id]
		if max(len(class.Fields), len(class.Statics)) > math.MaxUint16 {
			return fmt.Errorf("%s has more fields than HPROF can hold", class.Name)
		}
		values := class.Elem.Width(w.encoding.RefWidth)
		if !class.IsArray() {
			for field := range w.catalog.RawFields(heap.ClassID(id)) {
				values += field.Type.Width(w.encoding.RefWidth)
			}
		}
		w.classes[id] = writtenClass{class.Addr, values, class.Elem}
	}
	return nil
}

// Encoding says how to store the values of an object.
func (w *Writer) Encoding() *heap.Encoding { return &w.encoding }

// Offsets returns where each of a class's [heap.Catalog.Fields] lies among the
// values of an instance.
func (w *Writer) Offsets(class heap.ClassID) []int {
	count := 0
	for ancestor := range w.catalog.Ancestry(class) {
		count += len(w.catalog.Class(ancestor).Fields)
	}
	offsets, at := make([]int, count), 0
	for ancestor := range w.catalog.Ancestry(class) {
		fields := w.catalog.Class(ancestor).Fields
		count -= len(fields)
		for i, field := range fields {
			offsets[count+i] = at
			at += field.Type.Width(w.encoding.RefWidth)
		}
	}
	return offsets
}

// Close ends the dump. It does not close the underlying writer.
func (w *Writer) Close() error {
	_, err := w.out.Write(appendRecordHeader(nil, tagHeapDumpEnd, 0))
	return err
}

func appendRecordHeader(b []byte, tag byte, length int) []byte {
	return binary.BigEndian.AppendUint32(append(b, tag, 0, 0, 0, 0), uint32(length))
}

func (w *Writer) appendID(b []byte, id heap.Addr) []byte {
	if w.encoding.RefWidth == 4 {
		return binary.BigEndian.AppendUint32(b, uint32(id))
	}
	return binary.BigEndian.AppendUint64(b, uint64(id))
}
