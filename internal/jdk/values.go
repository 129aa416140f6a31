package jdk

import (
	"math"
	"strconv"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// labelLimit is the number of characters of a string that a label shows.
const labelLimit = 60

// Box returns the primitive in an Integer, a Boolean or another box.
func (r *Reader) Box(o heap.Object) (heap.Value, bool) {
	v := r.view(o)
	if v.kind != KindBox {
		return heap.Value{}, false
	}
	boxed := r.read(v, value)
	return boxed, boxed.Type > heap.Ref
}

// IsCached reports whether boxing a value always gives a shared box.
func IsCached(v heap.Value) bool {
	return v.Type != heap.Float && v.Type != heap.Double && math.MinInt8 <= v.Int() && v.Int() <= math.MaxInt8
}

// Enum returns the name of an enum constant.
func (r *Reader) Enum(o heap.Object) (string, bool) {
	v := r.view(o)
	if v.kind != KindEnum {
		return "", false
	}
	name := r.TextAt(r.ref(v, value), 0)
	return name, name != ""
}

// ClassName returns the name of the class or primitive type that a class object stands for.
func (r *Reader) ClassName(o heap.Object) (string, bool) {
	if r.Kind(o.Class) != KindClass {
		return "", false
	}
	if id := r.ClassAt(o.Addr); id != heap.NoClass {
		return r.Class(id).Name, true
	}
	for box := range strings.FieldsSeq("Boolean Character Byte Short Integer Long Float Double Void") {
		if r.static("java.lang."+box, "TYPE").Addr() == o.Addr {
			return strings.NewReplacer("character", "char", "integer", "int").Replace(strings.ToLower(box)), true
		}
	}
	return "", false
}

// Referent returns the field through which the instances of a class hold an
// object less than strongly, and how firmly: [heap.Soft], or [heap.Weak] for
// weak, final and phantom references. For other classes it gives [heap.Strong].
func Referent(c *heap.Catalog, id heap.ClassID) (heap.Field, heap.Strength) {
	strength := heap.Weak
	for ancestor := range c.Ancestry(id) {
		switch c.Class(ancestor).Name {
		case "java.lang.ref.SoftReference":
			strength = heap.Soft
		case "java.lang.ref.Reference":
			if field, ok := declaredField(c, id, ancestor, "referent"); ok && field.Type == heap.Ref {
				return field, strength
			}
		}
	}
	return heap.Field{}, heap.Strong
}

// Label names an object in a few words, as it might stand in Java source: null,
// "text", 42, PAID, shop.Cart.class, a thread local's static field, or else
// shop.Cart@0x7f3a1c40.
func (r *Reader) Label(addr heap.Addr) string {
	o, ok := r.Find(addr)
	switch {
	case addr == 0:
		return "null"
	case !ok:
		return addr.String()
	}
	if text, ok := r.Text(o, labelLimit); ok && r.Kind(o.Class) == KindString {
		return strconv.Quote(text)
	}
	if boxed, ok := r.Box(o); ok {
		return Literal(boxed)
	}
	if name, ok := r.Enum(o); ok {
		return name
	}
	if name, ok := r.ClassName(o); ok {
		return name + ".class"
	}
	if name := r.ThreadLocalField(o); name != "" {
		return name
	}
	return r.Class(o.Class).Name + "@" + addr.String()
}

// Literal writes a primitive value: 42, 1.5, true, 'x'.
func Literal(v heap.Value) string {
	switch v.Type {
	case heap.Boolean:
		return strconv.FormatBool(v.Bool())
	case heap.Char:
		return strconv.QuoteRune(rune(v.Bits))
	case heap.Float, heap.Double:
		return strconv.FormatFloat(v.Float(), 'g', -1, 8*v.Type.Width(0))
	default:
		return strconv.FormatInt(v.Int(), 10)
	}
}

// Properties returns the system properties. It is empty if the snapshot lacks them.
func (r *Reader) Properties() map[string]string {
	properties := map[string]string{}
	for _, field := range [...]string{"props", "systemProperties"} {
		if c, ok := r.CollectionAt(r.static("java.lang.System", field).Addr()); ok {
			for entry := range c.All() {
				if name := r.TextAt(entry.Key, 0); name != "" {
					properties[name] = r.TextAt(entry.Value, 0)
				}
			}
		}
	}
	return properties
}

// inherited reads the field that the ancestor called class declares, which a
// subclass may hide. It is for objects that are few.
func (r *Reader) inherited(o heap.Object, class, name string) heap.Value {
	field, ok := r.Field(o.Class, name)
	if ok && r.Class(field.Owner).Name != class {
		field, ok = declaredField(r.Catalog, o.Class, r.BootClass(class), name)
	}
	if !ok {
		return heap.Value{}
	}
	return r.Read(o, field)
}

// at reads the last of a chain of fields, or gives the zero Value.
func (r *Reader) at(o heap.Object, names ...string) heap.Value {
	holder, ok := r.Follow(o, names[:len(names)-1]...)
	if !ok {
		return heap.Value{}
	}
	return r.Get(holder, names[len(names)-1])
}
