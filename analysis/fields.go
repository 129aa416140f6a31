package analysis

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// Value is a Java value as a programmer reads it. It is nil, a bool, an int64, a
// float32, a float64, a string, an [Enum] or a [Ref]. Boxes are their contents.
// An expression can also give a []Value or [Fields].
type Value = any

// Enum is the name of an enum constant.
type Enum string

// String returns the name.
func (e Enum) String() string { return string(e) }

// Ref is a reference to an object that has no plain form.
type Ref struct {
	Address heap.Addr `json:"address"`
	Class   string    `json:"class"`             // empty if the snapshot lacks the object
	Name    string    `json:"name,omitempty"`    // of a class, a thread or a class loader
	Length  *int      `json:"length,omitempty"`  // of an array or a collection
	Preview []Value   `json:"preview,omitempty"` // the first elements of an array
}

// String returns the reference on one line, as `int[3] {1, 2, 3} @0x7f10`. It
// holds text from the heap, and does not escape control characters in names.
func (r Ref) String() string {
	var b strings.Builder
	switch base, dimensions, isArray := strings.Cut(r.Class, "[]"); {
	case r.Class == "":
		b.WriteString("(absent)")
	case r.Class == heap.ClassClass && r.Name != "":
		b.WriteString("class " + r.Name)
	case r.Name != "":
		fmt.Fprintf(&b, "%s %q", r.Class, r.Name)
	case r.Length == nil:
		b.WriteString(r.Class)
	case isArray:
		fmt.Fprintf(&b, "%s[%d]%s", base, *r.Length, dimensions)
	default:
		fmt.Fprintf(&b, "%s(%d)", r.Class, *r.Length)
	}
	if len(r.Preview) > 0 {
		elements := make([]string, len(r.Preview))
		for i, element := range r.Preview {
			elements[i] = Format(element)
		}
		if r.Length != nil && *r.Length > len(elements) {
			elements = append(elements, "...")
		}
		b.WriteString(" {" + strings.Join(elements, ", ") + "}")
	}
	return b.String() + " @" + r.Address.String()
}

// Format returns a value on one line, much as Java source spells it.
func Format(v Value) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return strconv.Quote(v)
	default:
		return fmt.Sprint(v)
	}
}

// Field is a named value.
type Field struct {
	Name  string
	Value Value
}

// Fields is a list of named values. In JSON it is an object, in the same order.
type Fields []Field

// Get returns the value of the named field.
func (f Fields) Get(name string) (Value, bool) {
	for _, field := range f {
		if field.Name == name {
			return field.Value, true
		}
	}
	return nil, false
}

// MarshalJSON writes an object. NaN and the infinities, which JSON lacks, become strings.
func (f Fields) MarshalJSON() ([]byte, error) {
	members := make([]string, len(f))
	for i, field := range f {
		member, err := json.Marshal(map[string]Value{field.Name: jsonSafe(field.Value)})
		if err != nil {
			return nil, err
		}
		members[i] = string(member[1 : len(member)-1])
	}
	return []byte("{" + strings.Join(members, ",") + "}"), nil
}

func jsonSafe(v Value) Value {
	var number float64
	switch v := v.(type) {
	case float32:
		number = float64(v)
	case float64:
		number = v
	}
	switch {
	case math.IsNaN(number):
		return "NaN"
	case math.IsInf(number, 1):
		return "Infinity"
	case math.IsInf(number, -1):
		return "-Infinity"
	default:
		return v
	}
}
