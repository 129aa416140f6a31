package sagen

import (
	"fmt"
	"math"
	"reflect"

	"github.com/heapscan/heapscan/heap"
)

// Object is an instance or an array of a [Builder].
//
// Wherever a value is wanted, a primitive takes any Go number or a bool. A
// reference takes an *Object, a *Class, nil, a [heap.Addr], which may dangle, or
// a string, which becomes a new java.lang.String.
type Object struct {
	Addr  heap.Addr  // may be changed until the heap is written
	Size  heap.Bytes // shallow size, by the builder's layout
	Class *Class

	slots []slot
}

// slot is a value. A reference stays symbolic, so that its target can still move.
type slot struct {
	heap.Value
	target interface{ address() heap.Addr }
}

func (s slot) value() heap.Value {
	if s.target != nil {
		return heap.Value{Type: heap.Ref, Bits: uint64(s.target.address())}
	}
	return s.Value
}

// New makes an instance from pairs of field name and value. Other fields are zero.
func (c *Class) New(namesAndValues ...any) *Object {
	o := c.allocate(0)
	for _, field := range c.allFields() {
		o.slots = append(o.slots, slot{Value: heap.Value{Type: field.Type}})
	}
	for i := 0; i < len(namesAndValues); i += 2 {
		o.Set(namesAndValues[i].(string), namesAndValues[i+1])
	}
	return o
}

// NewArray makes an array of this array class, filled with zeros.
func (c *Class) NewArray(length int) *Object {
	o := c.allocate(length)
	o.slots = make([]slot, length)
	for i := range o.slots {
		o.slots[i].Type = c.elem
	}
	return o
}

func (c *Class) allocate(length int) *Object {
	o := &Object{Addr: c.b.next, Size: heap.Bytes(c.size(length)), Class: c}
	c.b.next += heap.Addr(o.Size)
	c.b.objects = append(c.b.objects, o)
	return o
}

// NewArray makes an array of zeros, given the type of its elements: "byte", "java.lang.String", "int[]".
func (b *Builder) NewArray(element string, length int) *Object {
	return b.Lookup(element + "[]").NewArray(length)
}

// Array makes an array of the given values.
func (b *Builder) Array(element string, values ...any) *Object {
	o := b.NewArray(element, len(values))
	for i, value := range values {
		o.SetAt(i, value)
	}
	return o
}

// Objects makes a java.lang.Object[], the simplest holder of other objects.
func (b *Builder) Objects(values ...any) *Object { return b.Array("java.lang.Object", values...) }

// Set sets a field.
func (o *Object) Set(field string, value any) *Object {
	return o.SetAt(o.Class.fieldIndex(field), value)
}

// SetAt sets an element of an array, or a field by its place in [heap.Catalog.Fields].
func (o *Object) SetAt(i int, value any) *Object {
	o.slots[i] = o.Class.b.slot(o.slots[i].Type, value)
	return o
}

// At moves the object to another address. Its place in the file stays.
func (o *Object) At(addr heap.Addr) *Object {
	o.Addr = addr
	return o
}

func (o *Object) address() heap.Addr { return o.Addr }

func (b *Builder) slot(t heap.Type, value any) slot {
	s := slot{Value: heap.Value{Type: t}}
	if t != heap.Ref {
		s.Bits = primitiveBits(t, value)
		return s
	}
	switch value := value.(type) {
	case nil:
	case *Object:
		if value != nil {
			s.target = value
		}
	case *Class:
		s.target = value
	case string:
		s.target = b.String(value)
	case heap.Addr:
		s.Bits = uint64(value)
	default:
		panic(fmt.Sprintf("sagen: a reference cannot be a %T", value))
	}
	return s
}

func primitiveBits(t heap.Type, value any) uint64 {
	if value, isBool := value.(bool); isBool {
		if value {
			return 1
		}
		return 0
	}
	number := reflect.ValueOf(value)
	switch t {
	case heap.Float:
		return uint64(math.Float32bits(float32(number.Convert(reflect.TypeFor[float64]()).Float())))
	case heap.Double:
		return math.Float64bits(number.Convert(reflect.TypeFor[float64]()).Float())
	default:
		return uint64(number.Convert(reflect.TypeFor[int64]()).Int()) & (math.MaxUint64 >> (64 - 8*t.Width(0)))
	}
}

// length returns the number of elements of an array, and otherwise zero.
func (o *Object) length() int {
	if o.Class.elem == 0 {
		return 0
	}
	return len(o.slots)
}

func (o *Object) encode(f *format, out batch) {
	values := out.Object(o.Addr, o.Class.id, o.length())
	for i, s := range o.slots {
		offset := i * s.Type.Width(f.encoding.RefWidth)
		if o.Class.elem == 0 {
			offset = f.offsets[o.Class.id][i]
		}
		f.encoding.Put(values, offset, s.value())
	}
}
