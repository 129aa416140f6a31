package script

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/heap"
)

// object is a Java object. Its fields are its attributes and its indexes.
type object struct {
	model *model
	node  heap.Node
	heap.Object
}

// javaObject is an object, an array, a collection or a map.
type javaObject interface {
	starlark.Value
	base() *object
}

var (
	_ starlark.HasAttrs       = (*object)(nil)
	_ starlark.Mapping        = (*object)(nil)
	_ starlark.TotallyOrdered = (*object)(nil)
)

func (o *object) base() *object         { return o }
func (o *object) className() string     { return o.model.jdk.Class(o.Class).Name }
func (o *object) String() string        { return o.model.jdk.Label(o.Addr) }
func (*object) Type() string            { return "object" }
func (*object) Freeze()                 {}
func (*object) Truth() starlark.Bool    { return true }
func (o *object) Hash() (uint32, error) { return uint32(o.node), nil }

// Cmp compares identity, and orders objects as the snapshot does.
func (o *object) Cmp(other starlark.Value, _ int) (int, error) {
	return cmp.Compare(o.node, other.(javaObject).base().node), nil
}

// field returns the content of the named field. An array has only its length.
func (o *object) field(name string) (heap.Value, bool) {
	if field, ok := o.model.jdk.Field(o.Class, name); ok {
		return o.model.jdk.Read(o.Object, field), true
	}
	return heap.Value{Type: heap.Long, Bits: uint64(o.Length)}, name == lengthField && o.model.jdk.Class(o.Class).IsArray()
}

const lengthField = "length"

// Attr also lends a string object the methods of its text.
func (o *object) Attr(name string) (starlark.Value, error) {
	if value, ok := o.model.attribute(o, name); ok {
		return value, nil
	}
	if plain, ok := o.model.plain(o.Object); ok {
		if text, ok := plain.(starlark.String); ok && slices.Contains(text.AttrNames(), name) {
			return text.Attr(name)
		}
	}
	return nil, o.noField(name)
}

func (o *object) AttrNames() []string { return fieldNames(o.model.jdk.Catalog, o.Class) }

func (o *object) noField(name string) error { return noField(o.className(), name, o.AttrNames()) }

func (o *object) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, ok := starlark.AsString(key)
	if !ok {
		return nil, false, fmt.Errorf("%s is no array or JDK collection, so its index must be the name of a field", o.className())
	}
	value, ok := o.field(name)
	if !ok {
		return nil, false, o.noField(name)
	}
	return o.model.read(value), true, nil
}

// fieldNames returns the fields that a class's instances show, the inherited ones first.
func fieldNames(catalog *heap.Catalog, class heap.ClassID) (names []string) {
	if catalog.Class(class).IsArray() {
		return []string{lengthField}
	}
	for field := range catalog.RawFields(class) {
		if !strings.HasPrefix(field.Name, "<") && !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	slices.Reverse(names)
	return names
}

func noField(class, name string, names []string) error {
	const listed = 60
	name = strings.TrimPrefix(name, wholePrefix)
	switch {
	case len(names) == 0:
		return fmt.Errorf("%s has no field %s, nor any other", class, name)
	case len(names) > listed:
		names = append(names[:listed:listed], "...")
	}
	return fmt.Errorf("%s has no field %s; it has %s", class, name, strings.Join(names, ", "))
}

// statics is the static fields of a class, as attributes and indexes.
type statics struct {
	model *model
	class heap.ClassID
}

var (
	_ starlark.HasAttrs = statics{}
	_ starlark.Mapping  = statics{}
)

func (s statics) String() string      { return "statics(" + s.model.jdk.Class(s.class).Name + ")" }
func (statics) Type() string          { return "statics" }
func (statics) Freeze()               {}
func (statics) Truth() starlark.Bool  { return true }
func (statics) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable type: statics") }

func (s statics) field(name string) (heap.Value, bool) {
	for class := range s.model.jdk.Ancestry(s.class) {
		if value := s.model.jdk.Class(class).Static(name); value.Type != 0 {
			return value, true
		}
	}
	return heap.Value{}, false
}

func (s statics) Attr(name string) (starlark.Value, error) {
	if value, ok := s.model.attribute(s, name); ok {
		return value, nil
	}
	return nil, noField(s.String(), name, s.AttrNames())
}

func (s statics) AttrNames() (names []string) {
	for _, static := range s.model.jdk.Class(s.class).Statics {
		if !strings.HasPrefix(static.Name, "<") {
			names = append(names, static.Name)
		}
	}
	return names
}

func (s statics) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, _ := starlark.AsString(key)
	value, err := s.Attr(name)
	return value, err == nil, err
}

// wholePrefix before the name of a field reads a string, a box or an enum
// constant as an object. The compiler puts it where a field is passed to a
// function of objects, so that size(x.name) means what it says.
const wholePrefix = "_whole_"

// attribute reads the field that a dot names.
func (m *model) attribute(holder hasFields, name string) (starlark.Value, bool) {
	name, whole := strings.CutPrefix(name, wholePrefix)
	switch value, ok := holder.field(name); {
	case !ok:
		return nil, false
	case whole && value.Type == heap.Ref:
		return m.at(value.Addr()), true
	default:
		return m.read(value), true
	}
}

// hasFields is an object or the statics of a class.
type hasFields interface {
	starlark.HasAttrs
	field(name string) (heap.Value, bool)
}
