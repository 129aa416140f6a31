// Package jdk reads the JDK's own classes as a Java programmer thinks of them:
// strings, boxes, enums, threads, class loaders and collections. It knows their
// private fields from JDK 5 to 25 and on Android, and tells versions apart by
// the fields that a class has.
//
// It reads through [heap.Heap] alone, so callers run under a guard against
// memory faults. No walk loops, whatever the heap holds: a damaged or
// half-updated structure gives the part that could be read.
package jdk

import (
	"strings"
	"sync"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
)

// Kind says which method of [Reader] understands the instances of a class.
// A subclass has the kind of its superclass.
type Kind uint8

// The kinds of class.
const (
	KindOther      Kind = iota
	KindString          // see [Reader.Text]
	KindBuilder         // StringBuilder and StringBuffer; see [Reader.Text]
	KindBox             // see [Reader.Box]
	KindEnum            // see [Reader.Enum]
	KindClass           // see [Reader.ClassName]
	KindThread          // see [Reader.Thread]
	KindLoader          // see [Reader.Loader]
	KindCollection      // maps too; see [Reader.Collection]
	KindPart            // a collection's node, or an array of nodes; see [Reader.Step]
)

// Reader reads one heap. It works out what a class is, and where its fields
// are, when it first meets the class, so keep it for as long as the heap. It is
// safe for concurrent use.
type Reader struct {
	*heap.Heap
	shapes      []atomic.Pointer[shape]
	localFields func() map[heap.Addr]string
}

// New returns a Reader of h. It reads nothing yet.
func New(h *heap.Heap) *Reader {
	r := &Reader{Heap: h, shapes: make([]atomic.Pointer[shape], len(h.Classes))}
	r.localFields = sync.OnceValue(r.findLocalFields)
	return r
}

// Through returns a Reader that finds the same objects in another way, and shares what r has worked out.
func (r *Reader) Through(finder heap.Finder) *Reader {
	return &Reader{&heap.Heap{Catalog: r.Catalog, Finder: finder, Encoding: r.Encoding}, r.shapes, r.localFields}
}

// Kind returns the kind of a class.
func (r *Reader) Kind(id heap.ClassID) Kind { return r.shape(id).kind }

// shape is a [spec] resolved for one class.
type shape struct {
	traits
	slots [roleCount]slot
	null  heap.Addr // the object that stands for null, or for "no element"
}

// slot is where a role's field is. It is zero if the class lacks the field.
type slot struct {
	offset int32
	typ    heap.Type
}

func (s *shape) has(which role) bool { return s.slots[which].typ != 0 }

// plain is the shape of every class that this package does not know.
var plain shape

func (r *Reader) shape(id heap.ClassID) *shape {
	s := r.shapes[id].Load()
	if s == nil {
		s = r.resolve(id)
		r.shapes[id].Store(s)
	}
	return s
}

// resolve applies the spec of the nearest ancestor that has one. A spec whose
// store the class lacks is for another version of the JDK, and is passed over.
func (r *Reader) resolve(id heap.ClassID) *shape {
	if element, ok := strings.CutSuffix(r.Class(id).Name, "[]"); ok && specOf(element).kind == KindPart {
		return &shape{traits: traits{kind: KindPart}}
	}
	for base := range r.Ancestry(id) {
		spec := specOf(r.Class(base).Name)
		if spec.kind == KindOther {
			continue
		}
		s := &shape{traits: spec.traits}
		for which, names := range spec.fields {
			s.slots[which] = r.slotOf(id, base, names)
		}
		if spec.fields[store] != "" && !s.has(store) {
			continue
		}
		if class, name, ok := strings.Cut(spec.null, "#"); ok {
			s.null = r.static(class, name).Addr()
		}
		return s
	}
	return &plain
}

// slotOf finds the first of names among the fields of base, and returns its
// place in id, a subclass whose own fields may hide it.
func (r *Reader) slotOf(id, base heap.ClassID, names string) slot {
	for name := range strings.FieldsSeq(names) {
		if field, ok := r.Field(base, name); ok {
			field, _ = declaredField(r.Catalog, id, field.Owner, name)
			return slot{int32(field.Offset), field.Type}
		}
	}
	return slot{}
}

// declaredField returns the field of class id that its ancestor owner declares.
func declaredField(c *heap.Catalog, id, owner heap.ClassID, name string) (heap.Field, bool) {
	for field := range c.RawFields(id) {
		if field.Owner == owner && field.Name == name {
			return field, true
		}
	}
	return heap.Field{}, false
}

// static returns a static field of one of the JDK's classes, or the zero Value.
func (r *Reader) static(class, name string) heap.Value {
	id := r.BootClass(class)
	if id == heap.NoClass {
		return heap.Value{}
	}
	return r.Class(id).Static(name)
}

// view is the record of an object with the shape of its class.
type view struct {
	*shape
	addr   heap.Addr
	record []byte
}

func (r *Reader) view(o heap.Object) view { return view{r.shape(o.Class), o.Addr, o.Record} }

// viewAt gives a view without fields for null, and for an object that the snapshot lacks.
func (r *Reader) viewAt(addr heap.Addr) view {
	if addr != 0 {
		if o, ok := r.Find(addr); ok {
			return r.view(o)
		}
	}
	return view{shape: &plain}
}

func (r *Reader) read(v view, which role) heap.Value { return r.readSlot(v.record, v.slots[which]) }

func (r *Reader) readSlot(record []byte, at slot) heap.Value {
	return r.Encoding.Value(record, int(at.offset), at.typ)
}

func (r *Reader) ref(v view, which role) heap.Addr { return r.read(v, which).Addr() }

// count reads a length or an index. A negative one reads as zero.
func (r *Reader) count(v view, which role) int { return int(max(0, r.read(v, which).Int())) }
