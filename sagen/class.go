package sagen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// Class is a class of a [Builder].
type Class struct {
	Name string
	Addr heap.Addr // of the class object; may be changed until the heap is written

	b       *Builder
	id      heap.ClassID
	super   *Class
	loader  *Object
	elem    heap.Type
	fields  []heap.Field
	statics []static
}

type static struct {
	name string
	slot
}

// Class defines a class that extends java.lang.Object and belongs to the boot
// loader. A field is declared as in Java, "int size", and is a reference if its
// type is not primitive or is left out. A name may be defined more than once.
func (b *Builder) Class(name string, fields ...string) *Class {
	c := &Class{Name: name, b: b}
	if element, isArray := strings.CutSuffix(name, "[]"); isArray {
		c.elem = typeNamed(element)
	}
	if len(b.classes) > 0 {
		c.super = b.classes[0]
	}
	for _, declaration := range fields {
		c.fields = append(c.fields, parseField(declaration))
	}
	c.id = heap.ClassID(len(b.classes))
	c.Addr = firstClassAddr + heap.Addr(c.id)*classStride
	b.classes = append(b.classes, c)
	if b.named[name] == nil {
		b.named[name] = c
	}
	return c
}

// Lookup returns the first class called name. If there is none it defines one:
// with the JDK's superclass and main fields if it is a class that the builder
// itself uses, such as java.lang.Thread, and otherwise without fields.
func (b *Builder) Lookup(name string) *Class {
	if c := b.named[name]; c != nil {
		return c
	}
	known := jdkClasses[name]
	if known.super == "" {
		return b.Class(name, known.fields...)
	}
	super := b.Lookup(known.super)
	return b.Class(name, known.fields...).Extends(super)
}

func parseField(declaration string) heap.Field {
	typeName, name, typed := strings.Cut(declaration, " ")
	if !typed {
		return heap.Field{Name: declaration, Type: heap.Ref}
	}
	return heap.Field{Name: name, Type: typeNamed(typeName)}
}

func typeNamed(name string) heap.Type {
	for t := heap.Boolean; t <= heap.Long; t++ {
		if t.String() == name {
			return t
		}
	}
	return heap.Ref
}

// Extends sets the superclass. Call it before the class or a subclass has an instance.
func (c *Class) Extends(super *Class) *Class {
	c.super = super
	return c
}

// LoadedBy sets the class's loader.
func (c *Class) LoadedBy(loader *Object) *Class {
	c.loader = loader
	return c
}

// Static sets a static field, which is declared like an instance field: Static("int count", 3).
func (c *Class) Static(declaration string, value any) *Class {
	field := parseField(declaration)
	set := static{field.Name, c.b.slot(field.Type, value)}
	c.statics = append(slices.DeleteFunc(c.statics, func(s static) bool { return s.name == set.name }), set)
	return c
}

// allFields returns the fields in the order of [heap.Catalog.Fields].
func (c *Class) allFields() []heap.Field {
	var all []heap.Field
	for ancestor := c; ancestor != nil; ancestor = ancestor.super {
		all = append(all, ancestor.fields...)
		slices.Reverse(all[len(all)-len(ancestor.fields):])
	}
	slices.Reverse(all)
	return all
}

// fieldIndex finds a field in allFields. A subclass's field wins.
func (c *Class) fieldIndex(name string) int {
	for i, field := range slices.Backward(c.allFields()) {
		if field.Name == name {
			return i
		}
	}
	panic(fmt.Sprintf("sagen: %s has no field %q", c.Name, name))
}

// size returns the shallow size of an instance, or of an array of that length.
func (c *Class) size(length int) int {
	layout := c.b.options.Layout
	if c.elem != 0 {
		return layout.arraySize(c.elem, length)
	}
	size := layout.Header
	for _, field := range c.allFields() {
		size += field.Type.Width(layout.RefSize)
	}
	return alignUp(size, alignment)
}

func (c *Class) address() heap.Addr { return c.Addr }

// describe returns the class as a catalog holds it, without offsets and sizes.
func (c *Class) describe() heap.Class {
	class := heap.Class{Name: c.Name, Addr: c.Addr, Super: heap.NoClass, Elem: c.elem, Fields: slices.Clone(c.fields)}
	if c.super != nil {
		class.Super = c.super.id
	}
	if c.loader != nil {
		class.Loader = c.loader.Addr
	}
	for _, s := range c.statics {
		class.Statics = append(class.Statics, heap.Static{Name: s.name, Value: s.value()})
	}
	return class
}
