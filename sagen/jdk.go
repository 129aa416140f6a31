package sagen

import (
	"fmt"
	"slices"
	"unicode"
	"unicode/utf16"

	"github.com/heapscan/heapscan/heap"
)

// jdkClasses are the classes that [Builder.Lookup] knows, with fields named as in JDK 17.
var jdkClasses = map[string]struct {
	super  string
	fields []string
}{
	"java.lang.String":      {"", []string{"value", "byte coder", "int hash", "boolean hashIsZero"}},
	"java.lang.Enum":        {"", []string{"name", "int ordinal"}},
	"java.lang.ClassLoader": {"", []string{"parent", "name", "classes"}},
	"java.lang.Thread": {"", []string{
		"name", "int priority", "boolean daemon", "target", "group", "contextClassLoader",
		"threadLocals", "inheritableThreadLocals", "long tid", "int threadStatus",
	}},

	"java.lang.Boolean":   {"", []string{"boolean value"}},
	"java.lang.Character": {"", []string{"char value"}},
	"java.lang.Byte":      {"java.lang.Number", []string{"byte value"}},
	"java.lang.Short":     {"java.lang.Number", []string{"short value"}},
	"java.lang.Integer":   {"java.lang.Number", []string{"int value"}},
	"java.lang.Long":      {"java.lang.Number", []string{"long value"}},
	"java.lang.Float":     {"java.lang.Number", []string{"float value"}},
	"java.lang.Double":    {"java.lang.Number", []string{"double value"}},

	"java.lang.ref.Reference":        {"", []string{"referent", "queue", "next", "discovered"}},
	"java.lang.ref.SoftReference":    {"java.lang.ref.Reference", []string{"long timestamp"}},
	"java.lang.ref.WeakReference":    {"java.lang.ref.Reference", nil},
	"java.lang.ref.PhantomReference": {"java.lang.ref.Reference", nil},
	"java.lang.ref.FinalReference":   {"java.lang.ref.Reference", nil},

	"java.util.ArrayList":    {"", []string{"elementData", "int size"}},
	"java.util.HashMap":      {"", []string{"table", "int size"}},
	"java.util.HashMap$Node": {"", []string{"int hash", "key", "value", "next"}},
}

// defineBootClasses defines the classes that every heap has. Real dumps state
// their layout and byte order in the same statics.
func (b *Builder) defineBootClasses() {
	b.Lookup("java.lang.Object")
	b.Lookup(heap.ClassClass)
	layout := b.options.Layout
	b.Lookup("jdk.internal.misc.Unsafe").
		Static("int ARRAY_BYTE_BASE_OFFSET", layout.elementsAt(heap.Byte)).
		Static("int ARRAY_LONG_BASE_OFFSET", layout.elementsAt(heap.Long)).
		Static("int ARRAY_OBJECT_BASE_OFFSET", layout.elementsAt(heap.Ref)).
		Static("int ARRAY_OBJECT_INDEX_SCALE", layout.RefSize)
	b.Lookup("jdk.internal.misc.UnsafeConstants").Static("boolean BIG_ENDIAN", false)
}

// String makes a java.lang.String and then its byte[], in Latin-1 if that can hold it.
func (b *Builder) String(text string) *Object {
	const coderUTF16 = 1
	s := b.Lookup("java.lang.String").New()
	units := utf16.Encode([]rune(text))
	wide := slices.ContainsFunc(units, func(unit uint16) bool { return unit > unicode.MaxLatin1 })
	var bytes []any
	for _, unit := range units {
		if bytes = append(bytes, byte(unit)); wide {
			bytes = append(bytes, byte(unit>>8))
		}
	}
	if wide {
		s.Set("coder", coderUTF16)
	}
	return s.Set("value", b.Array("byte", bytes...))
}

// Box makes the box of a bool, int8, int16, uint16 (a char), int or int32, int64, float32 or float64.
func (b *Builder) Box(value any) *Object {
	name, ok := map[string]string{
		"bool": "Boolean", "int8": "Byte", "int16": "Short", "uint16": "Character", "int": "Integer",
		"int32": "Integer", "int64": "Long", "float32": "Float", "float64": "Double",
	}[fmt.Sprintf("%T", value)]
	if !ok {
		panic(fmt.Sprintf("sagen: Java has no box for a %T", value))
	}
	return b.Lookup("java.lang."+name).New("value", value)
}

// Soft makes a java.lang.ref.SoftReference.
func (b *Builder) Soft(referent any) *Object {
	return b.Lookup("java.lang.ref.SoftReference").New("referent", referent)
}

// Weak makes a java.lang.ref.WeakReference.
func (b *Builder) Weak(referent any) *Object {
	return b.Lookup("java.lang.ref.WeakReference").New("referent", referent)
}

// Loader makes an instance of the named subclass of java.lang.ClassLoader.
func (b *Builder) Loader(class string) *Object {
	super := b.Lookup("java.lang.ClassLoader")
	if b.named[class] == nil {
		b.Class(class).Extends(super)
	}
	return b.Lookup(class).New()
}

// List makes a java.util.ArrayList and then its array, which has no spare room.
func (b *Builder) List(elements ...any) *Object {
	return b.Lookup("java.util.ArrayList").New("size", len(elements)).Set("elementData", b.Objects(elements...))
}

// Map makes a java.util.HashMap from pairs of key and value, with one entry in each bucket.
func (b *Builder) Map(keysAndValues ...any) *Object {
	const node = "java.util.HashMap$Node"
	size := len(keysAndValues) / 2
	m, table := b.Lookup("java.util.HashMap").New("size", size), b.NewArray(node, size)
	for i := range size {
		table.SetAt(i, b.Lookup(node).New("key", keysAndValues[2*i], "value", keysAndValues[2*i+1]))
	}
	return m.Set("table", table)
}
