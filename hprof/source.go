package hprof

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// ErrNoHeap means that an HPROF file ends before its first object.
var ErrNoHeap = errors.New("the dump holds no heap, so it was probably interrupted; " +
	"JDK 22 and later first write the heap to parts beside the file, named FILE.p0, FILE.p1 and so on")

// Options say how to open a dump.
type Options struct {
	// Dump chooses among several dumps in one file, from 1. Zero is the last.
	Dump int
	// Catalog, if set, is that of an earlier Source of the same bytes. The file
	// is then not parsed again, and Dump is ignored.
	Catalog *heap.Catalog
	// File holds the same bytes as the data, and serves [Source.Peek] and
	// [Source.Window]. Without it they read the data.
	File io.ReaderAt
}

// Source is one dump of an HPROF file. It implements [heap.Source].
//
// A place is a file offset, and an object's record is its whole sub-record. A
// class record counts as an instance of java.lang.Class with an empty record.
//
// The catalog has a few classes that the dump lacks, with neither Addr nor Key:
// missing primitive array classes, and [UndefinedClass] and its array class.
type Source struct {
	data     []byte
	file     io.ReaderAt
	ids      idWidth
	encoding heap.Encoding

	catalog *heap.Catalog
	facts   facts
	classes []classFacts // indexed by class
	spans   func() ([]heap.Span, error)

	table  classTable
	arrays *[256]arrayShape // by element type
}

var _ heap.Source = (*Source)(nil)

// Open reads the classes of the dump in data, which must outlive the source.
// For a dump by HotSpot it touches little more than the class records; other
// producers scatter those, and cost one pass over the heap.
//
// Damage that leaves some heap readable is reported in the catalog's warnings.
func Open(ctx context.Context, data []byte, options Options) (*Source, error) {
	return mapped.Guarded(func() (*Source, error) {
		catalog := options.Catalog
		if catalog == nil {
			var err error
			if catalog, err = readCatalog(ctx, data, options); err != nil {
				return nil, err
			}
		}
		return newSource(data, options.File, catalog)
	})
}

func newSource(data []byte, file io.ReaderAt, catalog *heap.Catalog) (*Source, error) {
	state, err := decodeState(catalog)
	if err != nil {
		return nil, err
	}
	s := &Source{
		data: data, file: file, ids: idWidth(state.facts.IDWidth),
		catalog: catalog, facts: state.facts, classes: state.classes,
		spans: sync.OnceValues(func() ([]heap.Span, error) { return decodeSpans(state.spans, len(data)) }),
	}
	s.encoding = heap.Encoding{BigEndian: true, RefWidth: int(s.ids)}
	s.fillTable(0)
	s.fillArrays()
	return s, nil
}

// fillTable makes the table of classes, with room for some more.
func (s *Source) fillTable(more int) {
	s.table = newClassTable(len(s.classes) + more)
	for id := range s.catalog.Classes {
		class := &s.catalog.Classes[id]
		if class.Key == 0 {
			continue
		}
		slot := classSlot{key: class.Key, class: heap.ClassID(id), length: lengthOther}
		switch length := s.classes[id].Length; {
		case class.Elem == heap.Ref:
			slot.length = lengthArray
		case !class.IsArray() && length < lengthOther && class.Size < 8<<16 && slot.class != s.facts.StackChunk:
			slot.length, slot.words = uint16(length), uint16(class.Size/8)
		}
		*s.table.find(class.Key) = slot
	}
}

func (s *Source) fillArrays() {
	s.arrays = new([256]arrayShape)
	layout := s.catalog.Info.Layout
	mask := heap.Bytes(layout.Alignment - 1)
	for t, class := range s.facts.Arrays {
		if elem := heap.Type(t); elem.Valid() {
			s.arrays[t] = arrayShape{
				class: class, stored: uint32(elem.Width(0)), width: heap.Bytes(elem.Width(layout.RefSize)),
				base: s.catalog.Classes[class].Size + mask, mask: mask,
			}
		}
	}
}

// Catalog implements [heap.Source].
func (s *Source) Catalog() *heap.Catalog { return s.catalog }

// Encoding implements [heap.Source].
func (s *Source) Encoding() *heap.Encoding { return &s.encoding }

// Spans returns the bodies of the dump's segments.
func (s *Source) Spans() ([]heap.Span, error) { return s.spans() }

// windowBytes keeps a window in the second-level cache.
const windowBytes = 256 << 10

// Window implements [heap.Source]. It reads from the file, where there is one:
// a copy into the cache costs less than mapping pages, missing the cache on
// them and unmapping them.
func (s *Source) Window(at, end heap.Place, buf *[]byte) ([]byte, error) {
	if end = min(end, heap.Place(len(s.data))); at >= end {
		return nil, &heap.FormatError{Offset: at, Reason: "past the end of the dump"}
	}
	if s.file == nil || buf == nil {
		return s.data[at:end], nil
	}
	size := int(min(end-at, windowBytes))
	*buf = slices.Grow((*buf)[:0], size)
	window := (*buf)[:size]
	if n, err := s.file.ReadAt(window, int64(at)); n < len(window) {
		if errors.Is(err, io.EOF) {
			err = mapped.ErrFault
		}
		return nil, err
	}
	return window, nil
}

// Peek implements [heap.Source].
func (s *Source) Peek(at heap.Place) ([heap.WordSize]byte, error) {
	var word [heap.WordSize]byte
	if s.file == nil {
		copy(word[:], s.data[min(at, heap.Place(len(s.data))):])
		return word, nil
	}
	if _, err := s.file.ReadAt(word[:], int64(at)); err != nil && !errors.Is(err, io.EOF) {
		return word, err
	}
	return word, nil
}

// Object implements [heap.Source]. It allocates nothing.
func (s *Source) Object(at heap.Place) (o heap.Object, err error) {
	b := s.data[min(at, heap.Place(len(s.data))):]
	var r subRecord
	s.read(b, at, &r)
	if r.size == 0 || r.size > len(b) || r.Class == heap.NoClass {
		return o, &heap.FormatError{Offset: at, Reason: "no object begins here"}
	}
	o.Place, o.Addr, o.Size, o.Class, o.Length = at, r.Addr, r.Size, r.Class, r.Length
	if b[0] != subClass {
		o.Record = b[:r.size:r.size]
	}
	return o, nil
}

// HiddenRefs returns nothing: HPROF records fields alone.
func (s *Source) HiddenRefs(heap.Object) []heap.Addr { return nil }

// Methods returns [heap.ErrNotRecorded].
func (s *Source) Methods(heap.ClassID) ([]heap.Method, error) { return nil, heap.ErrNotRecorded }
