package export

import (
	"context"
	"encoding/binary"
	"io"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// streamedLength is the number of elements from which an array is written in pieces of that many.
const streamedLength = 1 << 16

// HPROF writes every object, root and stack as a dump of HotSpot's own form.
// Addresses stay, and are the ids. The warnings say what the dump lacks.
func HPROF(ctx context.Context, snap *snapshot.Snapshot, out io.Writer) ([]heap.Warning, error) {
	objects, err := snap.Objects(ctx)
	if err != nil {
		return nil, err
	}
	return mapped.Guarded(func() ([]heap.Warning, error) {
		roots, err := dumpedRoots(ctx, objects)
		if err != nil {
			return nil, err
		}
		d := &dumper{objects: objects, from: objects.Heap(), catalog: dumpedClasses(objects)}
		options := hprof.WriteOptions{Taken: d.from.Info.Taken}
		if d.from.Encoding.BigEndian { // its references are ids already, and keep their size
			options.IDSize = d.from.Encoding.RefWidth
		}
		if d.w, err = hprof.NewWriter(out, d.catalog, roots, options); err != nil {
			return nil, err
		}
		if err := d.writeObjects(ctx, out); err != nil {
			return nil, err
		}
		if n := d.shortened.Load(); n > 0 {
			roots.Warnings = append(roots.Warnings, heap.Warnf("an HPROF record holds at most 4 GiB, so longer arrays lost their ends (arrays affected: %d)", n))
		}
		return roots.Warnings, d.w.Close()
	})
}

// dumper turns the objects of a snapshot into those of a dump. A class has the same number in both.
type dumper struct {
	objects *index.Objects
	from    *heap.Heap
	catalog *heap.Catalog // of the dump
	w       *hprof.Writer

	plans     []atomic.Pointer[plan] // by class, made on demand
	shortened atomic.Int64
}

// plan says how to copy the instances of one class.
type plan struct {
	class  *heap.Class
	moves  []move
	extent int  // how much of a record the moves read
	mirror bool // the class is java.lang.Class
}

type move struct {
	from, to int32
	t        heap.Type
}

func (d *dumper) plan(id heap.ClassID) *plan {
	if known := d.plans[id].Load(); known != nil {
		return known
	}
	p := &plan{class: d.from.Class(id), mirror: d.from.Class(id).Name == heap.ClassClass}
	offsets := d.w.Offsets(id)
	for field := range d.catalog.RawFields(id) { // which yields them last to first
		to := offsets[len(offsets)-1-len(p.moves)]
		p.moves = append(p.moves, move{int32(field.Offset), int32(to), field.Type})
		p.extent = max(p.extent, field.Offset+field.Type.Width(d.from.Encoding.RefWidth))
	}
	d.plans[id].Store(p)
	return p
}

func (d *dumper) writeObjects(ctx context.Context, out io.Writer) error {
	d.plans = make([]atomic.Pointer[plan], len(d.catalog.Classes))
	return index.Scan(ctx, d.objects, index.Pass[*hprof.Batch]{
		Task: "writing the dump",
		Visit: func(state **hprof.Batch, _ heap.Node, batch index.Batch) {
			if *state == nil {
				*state = d.w.NewBatch()
			}
			for i := range batch.Headers {
				header := &batch.Headers[i]
				d.add(*state, header, batch.Window[header.Place-batch.At:])
			}
		},
		Commit: func(state **hprof.Batch) error {
			if *state == nil {
				return nil
			}
			return (*state).Flush(out)
		},
	})
}

// add copies an object. The window begins at its record, and may end anywhere.
func (d *dumper) add(out *hprof.Batch, h *heap.Header, window []byte) {
	p, from, to := d.plan(h.Class), d.from.Encoding, d.w.Encoding()
	if p.mirror && d.from.ClassAt(h.Addr) != heap.NoClass {
		return // written with the classes
	}
	if p.class.IsArray() {
		d.addArray(out, h, p.class)
		return
	}
	if len(window) < p.extent {
		window = d.record(h)
	}
	values := out.Object(h.Addr, h.Class, 0)
	for _, m := range p.moves {
		to.Put(values, int(m.to), heap.Value{Type: m.t, Bits: from.Value(window, int(m.from), m.t).Bits})
	}
}

// record returns all that the snapshot has of an object. Unlike a window, it stays valid.
func (d *dumper) record(h *heap.Header) []byte {
	o, err := d.objects.Source().Object(h.Place)
	if err != nil {
		mapped.Abort(err)
	}
	return o.Record
}

func (d *dumper) addArray(out *hprof.Batch, h *heap.Header, class *heap.Class) {
	length, elements := int(h.Length), d.from.Elements(heap.Object{Header: *h, Record: d.record(h)})
	if length == 0 || length < streamedLength && len(elements) > 0 { // a length without elements has no bound
		d.convert(out.Object(h.Addr, h.Class, length), elements, class.Elem)
		return
	}
	if most := d.w.MaxLength(h.Class); length > most {
		length = most
		d.shortened.Add(1)
	}
	out.Stream(h.Addr, h.Class, length, func(w io.Writer) error {
		stored, written := class.Elem.Width(d.from.Encoding.RefWidth), class.Elem.Width(d.w.Encoding().RefWidth)
		buffer := make([]byte, min(length, streamedLength)*written)
		for done := 0; done < length; done += streamedLength {
			piece := buffer[:min(streamedLength, length-done)*written]
			d.convert(piece, elements[min(done*stored, len(elements)):], class.Elem)
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	})
}

// convert fills dst from the first elements of src, or with zeros if the snapshot omits them.
func (d *dumper) convert(dst, src []byte, elem heap.Type) {
	from, to := d.from.Encoding, d.w.Encoding()
	le, be := binary.LittleEndian, binary.BigEndian
	switch width := elem.Width(to.RefWidth); {
	case len(src) == 0:
		clear(dst)
	case from.BigEndian || width == 1:
		copy(dst, src)
	case elem == heap.Ref:
		for i := range len(dst) / width {
			to.Put(dst, i*width, heap.Value{Type: heap.Ref, Bits: uint64(from.Ref(src[i*from.RefWidth:]))})
		}
	case width == 2:
		for i := 0; i < len(dst); i += width {
			be.PutUint16(dst[i:], le.Uint16(src[i:]))
		}
	case width == 4:
		for i := 0; i < len(dst); i += width {
			be.PutUint32(dst[i:], le.Uint32(src[i:]))
		}
	default:
		for i := 0; i < len(dst); i += width {
			be.PutUint64(dst[i:], le.Uint64(src[i:]))
		}
	}
}
