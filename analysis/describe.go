package analysis

import (
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
)

// previewLength is how many of an array's elements a [Ref] shows.
const previewLength = 8

// Describer turns what is in a heap into a [Value]. It is safe for concurrent
// use, and is called under snapshot.Guard.
type Describer struct {
	jdk       *jdk.Reader
	textLimit int
}

// NewDescriber returns a Describer that cuts strings after textLimit characters, unless that is zero.
func NewDescriber(h *heap.Heap, textLimit int) *Describer {
	return &Describer{jdk.New(h), textLimit}
}

// Value describes the content of a field or an element.
func (d *Describer) Value(v heap.Value) Value { return d.value(v, true) }

// Object describes a string, a box or an enum constant as a plain value, and any other object as a [Ref].
func (d *Describer) Object(o heap.Object) Value { return d.object(o, true) }

// Ref describes any object as a [Ref].
func (d *Describer) Ref(o heap.Object) Ref { return d.ref(o, true) }

func (d *Describer) value(v heap.Value, preview bool) Value {
	if v.Addr() == 0 {
		return v.Primitive()
	}
	o, ok := d.jdk.Find(v.Addr())
	if !ok {
		return Ref{Address: v.Addr()}
	}
	return d.object(o, preview)
}

func (d *Describer) object(o heap.Object, preview bool) Value {
	switch plain, ok := d.jdk.Plain(o, d.textLimit); {
	case !ok:
		return d.ref(o, preview)
	case d.jdk.Kind(o.Class) == jdk.KindEnum:
		return Enum(plain.(string))
	default:
		return plain
	}
}

func (d *Describer) ref(o heap.Object, preview bool) Ref {
	class := d.jdk.Class(o.Class)
	ref := Ref{Address: o.Addr, Class: class.Name, Name: d.name(o)}
	if collection, ok := d.jdk.Collection(o); ok {
		ref.Length = new(collection.Size())
	} else if class.IsArray() {
		ref.Length = new(int(o.Length))
	}
	if preview && len(d.jdk.Elements(o)) > 0 {
		ref.Preview = make([]Value, min(o.Length, previewLength))
		for i := range ref.Preview {
			ref.Preview[i] = d.value(d.jdk.Element(o, i), false)
		}
	}
	return ref
}

// name returns what a class, a thread or a class loader is called.
func (d *Describer) name(o heap.Object) (name string) {
	switch d.jdk.Kind(o.Class) {
	case jdk.KindClass:
		name, _ = d.jdk.ClassName(o)
	case jdk.KindThread:
		thread, _ := d.jdk.Thread(o)
		name = thread.Name
	case jdk.KindLoader:
		loader, _ := d.jdk.Loader(o)
		name = loader.Label
	}
	return name
}

// Fields describes an object's instance fields, the inherited ones first. One
// that a subclass hides is named with its class, as "Entity.id". The value of a
// string is its text. An array has its length and first elements, and a class
// object its name. Fields that the VM adds for itself are left out.
func (d *Describer) Fields(o heap.Object) Fields {
	kind := d.jdk.Kind(o.Class)
	switch {
	case kind == jdk.KindClass:
		return Fields{{"name", d.name(o)}}
	case d.jdk.Class(o.Class).IsArray():
		return Fields{{"length", int64(o.Length)}, {"preview", append([]Value{}, d.Ref(o).Preview...)}}
	}
	declared := d.jdk.Fields(o.Class)
	fields := make(Fields, 0, len(declared))
	for _, field := range declared {
		if strings.HasPrefix(field.Name, "<") {
			continue
		}
		described := Field{Name: d.fieldName(o.Class, field)}
		if field.Name == "value" && (kind == jdk.KindString || kind == jdk.KindBuilder) {
			if text, ok := d.jdk.Text(o, d.textLimit); ok {
				described.Value = text
			}
		}
		if described.Value == nil {
			described.Value = d.Value(d.jdk.Read(o, field))
		}
		fields = append(fields, described)
	}
	return fields
}

// fieldName qualifies the name of a field that is hidden in the given class.
func (d *Describer) fieldName(class heap.ClassID, field heap.Field) string {
	if field.Owner != class {
		if visible, _ := d.jdk.Field(class, field.Name); visible.Owner != field.Owner {
			return d.jdk.Class(field.Owner).SimpleName() + "." + field.Name
		}
	}
	return field.Name
}
