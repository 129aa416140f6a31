package heap

import "math"

// Type is the type of a field or of an array's elements. The numbers are the
// JVM's own array type codes, which HPROF uses too.
type Type uint8

// The nine types of value. The zero Type means "none".
const (
	Ref     Type = 2
	Boolean Type = 4
	Char    Type = 5
	Float   Type = 6
	Double  Type = 7
	Byte    Type = 8
	Short   Type = 9
	Int     Type = 10
	Long    Type = 11
)

var types = [256]struct {
	name       string
	descriptor byte
	width      int
}{
	Ref:     {"object", 'L', 0},
	Boolean: {"boolean", 'Z', 1},
	Char:    {"char", 'C', 2},
	Float:   {"float", 'F', 4},
	Double:  {"double", 'D', 8},
	Byte:    {"byte", 'B', 1},
	Short:   {"short", 'S', 2},
	Int:     {"int", 'I', 4},
	Long:    {"long", 'J', 8},
}

// TypeOf returns the type whose JVM descriptor begins with c, or zero.
func TypeOf(c byte) Type {
	if c == '[' {
		return Ref
	}
	for t := Ref; t <= Long; t++ {
		if t.Valid() && types[t].descriptor == c {
			return t
		}
	}
	return 0
}

// Valid reports whether t is one of the nine types.
func (t Type) Valid() bool { return types[t].descriptor != 0 }

// String returns the Java keyword of a primitive type, and "object" for [Ref].
func (t Type) String() string { return types[t].name }

// Descriptor returns the first letter of the type's JVM descriptor.
func (t Type) Descriptor() byte { return types[t].descriptor }

// Width returns the bytes of one value where a reference takes refWidth.
func (t Type) Width(refWidth int) int {
	if t == Ref {
		return refWidth
	}
	return types[t].width
}

// Value is the content of a field or an array element. The zero Value means
// that there is no such field; it reads as null and as zero.
type Value struct {
	Type Type
	Bits uint64 // zero-extended; an [Addr] for a reference
}

// RefTo returns a reference to the object at addr.
func RefTo(addr Addr) Value { return Value{Ref, uint64(addr)} }

// Addr returns the object that v refers to, or zero if v is null or a primitive.
func (v Value) Addr() Addr {
	if v.Type != Ref {
		return 0
	}
	return Addr(v.Bits)
}

// Int returns the value of an integral type, with its sign.
func (v Value) Int() int64 {
	switch v.Type {
	case Byte:
		return int64(int8(v.Bits))
	case Short:
		return int64(int16(v.Bits))
	case Int:
		return int64(int32(v.Bits))
	default:
		return int64(v.Bits)
	}
}

// Bool returns the value of a boolean.
func (v Value) Bool() bool { return v.Bits != 0 }

// Float returns the value of a float or a double.
func (v Value) Float() float64 {
	if v.Type == Float {
		return float64(math.Float32frombits(uint32(v.Bits)))
	}
	return math.Float64frombits(v.Bits)
}

// Primitive returns a primitive as a Go value: a bool, an int64, a float32, a
// float64, or for a char a string of one character. For a reference it returns nil.
func (v Value) Primitive() any {
	switch v.Type {
	case Boolean:
		return v.Bool()
	case Char:
		return string(rune(v.Bits))
	case Float:
		return float32(v.Float())
	case Double:
		return v.Float()
	case Byte, Short, Int, Long:
		return v.Int()
	default:
		return nil
	}
}
