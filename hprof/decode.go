package hprof

import (
	"fmt"
	"unsafe"

	"github.com/heapscan/heapscan/heap"
)

// trustedBytes is the longest record whose length is believed unchecked. A bad
// byte in a longer one's length would swallow many records, so the record
// after it must be credible.
const trustedBytes = 512

// subRecord is what the header of any sub-record says.
type subRecord struct {
	heap.Header      // Class is NoClass if the record is no object
	size, need  int  // as from measure
	doubtful    bool // it disagrees with the catalog
}

// read decodes the header of the sub-record that begins b, at the given place.
func (s *Source) read(b []byte, at heap.Place, r *subRecord) {
	*r = subRecord{Header: heap.Header{Place: at, Class: heap.NoClass}}
	if r.size, r.need = s.ids.measure(b); r.size == 0 {
		return
	}
	r.Addr = heap.Addr(s.ids.id(b[1:]))
	switch rest := s.ids.afterTrace(); b[0] {
	case subInstance:
		s.readInstance(b, r)
	case subObjectArray:
		r.Length, r.Class = be32(b[rest:]), s.facts.Arrays[heap.Ref]
		if slot := s.table.find(s.ids.id(b[rest+4:])); slot.length == lengthArray {
			r.Class = slot.class
		} else {
			r.doubtful = true
		}
		r.Size = s.arrays[heap.Ref].size(r.Length)
	case subPrimitiveArray, subPrimitiveArrayNoData:
		array := &s.arrays[b[rest+4]]
		r.Length, r.Class = be32(b[rest:]), array.class
		r.Size = array.size(r.Length)
	case subClass:
		r.Class, r.Size = s.facts.ClassClass, s.catalog.Classes[s.facts.ClassClass].Size
		if slot := s.table.find(uint64(r.Addr)); slot.key != 0 {
			if class := &s.classes[slot.class]; class.Place == at {
				r.Size = heap.Bytes(class.MirrorSize)
			} else if class.Place != 0 {
				r.Class = heap.NoClass // a repetition
			}
		}
	}
}

func (s *Source) readInstance(b []byte, r *subRecord) {
	length := r.size - s.ids.valuesAt()
	slot := s.table.find(s.ids.id(b[s.ids.afterTrace():]))
	if length == int(slot.length) && slot.words != 0 {
		r.Class, r.Size = slot.class, heap.Bytes(slot.words)*8
		return
	}
	if slot.key == 0 || slot.class == s.facts.Undefined || s.catalog.Classes[slot.class].IsArray() {
		layout := &s.catalog.Info.Layout
		r.Class, r.Size, r.doubtful = s.facts.Undefined, layout.Align(heap.Bytes(layout.Header+length)), true
		return
	}
	r.Class, r.Size = slot.class, s.catalog.Classes[slot.class].Size
	r.doubtful = length != int(s.classes[slot.class].Length)
	if r.Class == s.facts.StackChunk && !r.doubtful {
		if end := int(s.facts.StackWordsAt) + 4; len(b) < end {
			r.size, r.need = 0, end
		} else {
			r.Size = s.stackChunkSize(r.Size, be32(b[end-4:]))
		}
	}
}

// arrayShape gives the class and shallow size of the arrays of one element type.
type arrayShape struct {
	class  heap.ClassID
	stored uint32     // bytes of an element in the dump; zero for an invalid type
	width  heap.Bytes // and in the JVM
	base   heap.Bytes // bytes before the first element, plus mask
	mask   heap.Bytes // the alignment less one
}

func (a *arrayShape) size(length uint32) heap.Bytes {
	return (a.base + heap.Bytes(length)*a.width) &^ a.mask
}

type decoder struct {
	Source // a copy, which saves the loop a pointer
	want   heap.ClassSet
	// note, if set, is told of every valid sub-record but the instances and
	// arrays that agree with the catalog.
	note func(at heap.Place)
}

// NewDecoder implements [heap.Source].
func (s *Source) NewDecoder(want heap.ClassSet) heap.Decoder {
	return &decoder{Source: *s, want: want}
}

// Decode implements [heap.Decoder].
func (d *decoder) Decode(window []byte, c heap.Cursor, out []heap.Header) ([]heap.Header, heap.Step) {
	window = window[:min(heap.Place(len(window)), c.Span.End-c.At)]
	step := heap.Step{Next: c.At}
	var r subRecord
	plain := decodePlain[uint64]
	if d.ids == 4 {
		plain = decodePlain[uint32]
	}
	for step.Next < c.Stop && len(out) < cap(out) {
		b := window[min(step.Next-c.At, heap.Place(len(window))):]
		if stop := min(int(c.Stop-step.Next), int(c.Span.End-step.Next)-trustedBytes, len(b)-plainHeader); stop > 0 {
			n, objects, size := plain(d, b, step.Next, stop, out[len(out):cap(out)])
			if objects > 0 {
				out, step.Objects, step.Next = out[:len(out)+n], step.Objects+objects, step.Next+heap.Place(size)
				continue
			}
		}
		d.read(b, step.Next, &r)
		if step.Need = r.need; r.need > 0 {
			break
		}
		if step.Fault = d.fault(b, &r, c.Span); step.Fault != "" {
			break
		}
		if d.note != nil && (r.doubtful || !isInstanceOrArray(b[0])) {
			d.note(step.Next)
		}
		if r.Class != heap.NoClass {
			step.Objects++
			if d.want[r.Class] {
				out = append(out, r.Header)
			}
		}
		step.Next += heap.Place(r.size)
	}
	return out, step
}

// fault says why the record that begins b cannot be accepted, or nothing.
func (d *decoder) fault(b []byte, r *subRecord, span heap.Span) string {
	end := r.Place + heap.Place(r.size)
	switch {
	case r.size == 0 && !isSubTag[b[0]]:
		return fmt.Sprintf("unknown sub-record tag %#02x", b[0])
	case r.size == 0:
		return "a record has an unknown type of value"
	case end > span.End:
		return fmt.Sprintf("a record needs %d bytes, %d remain", r.size, span.End-r.Place)
	case r.Class != heap.NoClass && r.Addr == 0:
		return "an object has the id of null"
	case (r.doubtful || r.size > trustedBytes) && !d.leadsOn(b, r, span):
		return fmt.Sprintf("a record of %d bytes is followed by no other", r.size)
	case r.doubtful && b[0] == subInstance && d.overshoots(r, span):
		return "an instance is longer than its class allows"
	default:
		return ""
	}
}

// leadsOn reports whether the record that begins window is followed by a
// credible one, by the end of the span, or by the stump of a cut-off file.
func (d *decoder) leadsOn(window []byte, r *subRecord, span heap.Span) bool {
	if len(window) > r.size+lookAhead {
		return d.ids.leadsOn(window[r.size:])
	}
	rest := d.data[r.Place+heap.Place(r.size) : span.End]
	return d.ids.leadsOn(rest) || int(span.End) == len(d.data) && d.ids.fixedSize(rest[0]) > len(rest)
}

// overshoots reports whether other records begin inside an instance, where its class says that it ends.
func (d *decoder) overshoots(r *subRecord, span heap.Span) bool {
	size := d.ids.valuesAt() + int(d.classes[r.Class].Length)
	return size < r.size && r.Class != d.facts.Undefined && d.ids.beginsRun(d.data[r.Place+heap.Place(size):span.End], &d.table)
}

// plainHeader is the longest header of an instance or array.
const plainHeader = 25

// decodePlain is the fast path of Decode. It takes short
// instances and arrays that agree with the catalog, until it meets another
// record or has passed stop bytes. It returns how many headers it wrote, how
// many objects it passed, and their bytes.
//
// The header of a record before stop must be in b, and trustedBytes more in the span.
func decodePlain[ID uint32 | uint64](d *decoder, b []byte, at heap.Place, stop int, out []heap.Header) (n, objects, pos int) {
	w := idWidth(unsafe.Sizeof(ID(0))) // a constant in each compiled copy, and so is every offset
	for ; pos < stop; objects++ {
		h := (*[plainHeader]byte)(b[pos : pos+plainHeader])
		var class heap.ClassID
		var length uint32
		var shallow heap.Bytes
		var size int
		switch h[0] {
		case subPrimitiveArray:
			array := &d.arrays[h[w.primitivesAt()-1]]
			if array.stored == 0 {
				return n, objects, pos
			}
			length = be32(h[w.afterTrace():])
			class, shallow, size = array.class, array.size(length), w.primitivesAt()+int(length)*int(array.stored)
		case subInstance:
			slot, values := d.table.find(w.id(h[w.afterTrace():])), be32(h[w.valuesAt()-4:])
			if values != uint32(slot.length) || slot.words == 0 {
				return n, objects, pos
			}
			class, shallow, size = slot.class, heap.Bytes(slot.words)*8, w.valuesAt()+int(values)
		default:
			slot := d.table.find(w.id(h[w.afterTrace()+4:]))
			if h[0] != subObjectArray || slot.length != lengthArray {
				return n, objects, pos
			}
			length = be32(h[w.afterTrace():])
			class, shallow, size = slot.class, d.arrays[heap.Ref].size(length), w.valuesAt()+int(length)*int(w)
		}
		addr := heap.Addr(w.id(h[1:]))
		if size > trustedBytes || addr == 0 {
			break
		}
		if d.want[class] {
			if uint(n) >= uint(len(out)) {
				break
			}
			// A composite literal would be copied from the stack, and stall on its own stores.
			o := &out[n]
			o.Place, o.Addr, o.Size, o.Class, o.Length = at+heap.Place(pos), addr, shallow, class, length
			n++
		}
		pos += size
	}
	return n, objects, pos
}
