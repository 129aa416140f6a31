package sagen

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
)

// Output says how to write a heap. The zero value is a plain HPROF dump.
type Output struct {
	Kind        Kind
	Compression Compression
	IDSize      int // of an HPROF id: 4 or 8; zero is 8
	SegmentSize int // up to which an HPROF segment is filled; zero is 1 MiB
}

// Validate reports a choice that does not go with the others, or with the heap's layout.
func (o Output) Validate(layout Layout) error {
	if o.Kind == Core && (cmp.Or(layout, Compressed) != Compressed || o.IDSize != 0) {
		return errors.New("a core has the compressed layout, and no size of id to choose")
	}
	return nil
}

// Kind is a format of snapshot.
type Kind uint8

// The kinds.
const (
	HPROF Kind = iota
	Core       // of HotSpot 17 on Linux x86-64, with the Serial collector and the [Compressed] layout
)

var kinds = choices[Kind]{{"hprof", HPROF}, {"core", Core}}

// MarshalText writes the kind's name, in lower case.
func (k Kind) MarshalText() ([]byte, error) { return kinds.name(k), nil }

// UnmarshalText is the inverse of [Kind.MarshalText].
func (k *Kind) UnmarshalText(text []byte) error { return kinds.parse("kind", text, k) }

// format is a kind of snapshot whose beginning has been written.
type format struct {
	encoding *heap.Encoding
	offsets  [][]int // by class: where each of its [heap.Catalog.Fields] lies among an instance's values
	newBatch func() batch
	end      func() error // writes what follows the objects
}

// batch encodes a run of objects, as [hprof.Batch] does.
type batch interface {
	Object(addr heap.Addr, class heap.ClassID, length int) (values []byte)
	Flush(io.Writer) error
}

// partCells is how many cells are encoded at a time. A part stays in the
// second-level cache, and in one HPROF segment.
const partCells = 4096

// part is a batch on its way to the output.
type part struct {
	batch
	compressed bytes.Buffer
	compressor io.Writer
}

// Write streams the heap to out. It encodes and compresses in parallel, in memory
// that does not grow with the number of objects.
func (h *Heap) Write(ctx context.Context, out io.Writer, o Output) error {
	if err := o.Validate(h.builder.options.Layout); err != nil {
		return err
	}
	begin := h.beginHPROF
	if o.Kind == Core {
		begin = h.beginCore
	}
	f, err := begin(o.Compression.writer(out), o)
	if err != nil {
		return err
	}
	parts := 1 + int((h.cellCount()+partCells-1)/partCells)
	task := progress.Start(ctx, "generating", int64(parts))
	defer task.End()

	work := func(i int, p *part) error {
		if p.batch == nil {
			p.batch, p.compressor = f.newBatch(), o.Compression.writer(&p.compressed)
		}
		if h.encodePart(i, f, p.batch); o.Compression == Plain {
			return nil
		}
		return p.Flush(p.compressor)
	}
	commit := func(_ int, p *part) error {
		if task.Add(1); o.Compression == Plain {
			return p.Flush(out)
		}
		_, err := p.compressed.WriteTo(out)
		return err
	}
	if err := parallel.Ordered(ctx, parts, work, commit); err != nil {
		return err
	}
	return f.end()
}

// encodePart adds the builder's objects to out if n is zero, and otherwise some cells.
func (h *Heap) encodePart(n int, f *format, out batch) {
	if n == 0 {
		for _, o := range h.builder.objects {
			o.encode(f, out)
		}
		return
	}
	for i := int64(n-1) * partCells; i < min(int64(n)*partCells, h.cells.count); i++ {
		h.cells.encode(i, f, out)
	}
}

func (h *Heap) beginHPROF(out io.Writer, o Output) (*format, error) {
	if o.IDSize == 4 && h.end() > math.MaxUint32 {
		return nil, fmt.Errorf("the heap ends at %s, which an id of 4 bytes cannot hold", h.end())
	}
	w, err := hprof.NewWriter(out, h.catalog, h.roots, hprof.WriteOptions{IDSize: o.IDSize, SegmentSize: o.SegmentSize})
	if err != nil {
		return nil, err
	}
	f := &format{encoding: w.Encoding(), newBatch: func() batch { return w.NewBatch() }, end: w.Close}
	for id := range h.catalog.Classes {
		f.offsets = append(f.offsets, w.Offsets(heap.ClassID(id)))
	}
	return f, nil
}

// Fit returns the [Spec.Objects] with which a snapshot has about size bytes before
// compression, or the least possible. It measures two small heaps and extrapolates.
func Fit(ctx context.Context, spec Spec, o Output, size int64) (int64, error) {
	const sample = 8 * partCells * cellObjects
	o.Compression = Plain
	var sizes [2]byteCounter
	for i := range sizes {
		spec.Objects = spec.MinObjects() + int64(i)*sample
		h, err := Describe(spec)
		if err != nil {
			return 0, err
		}
		if err := h.Write(progress.Listen(ctx, nil), &sizes[i], o); err != nil {
			return 0, err
		}
	}
	more := float64(size-int64(sizes[0])) / float64(sizes[1]-sizes[0]) * sample
	return spec.MinObjects() + int64(max(more, 0)), nil
}

type byteCounter int64

func (c *byteCounter) Write(b []byte) (int, error) {
	*c += byteCounter(len(b))
	return len(b), nil
}
