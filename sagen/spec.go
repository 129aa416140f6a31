package sagen

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/heapscan/heapscan/heap"
)

// The classes of a described heap that have fixed names.
const (
	NodeClass   = "gen.Node"   // the superclass of the needles and of every generated class
	NeedleClass = "gen.Needle" // has [Spec.Needles] instances
)

// The limits of a [Spec].
const (
	MaxClasses = 1_000_000
	MaxObjects = math.MaxUint32 - 1
)

// Spec describes a heap. Equal specs give equal bytes.
//
// The heap is a graph of nodes that hangs from one static field, so every node
// is reachable. Each node owns two more objects: a string with its bytes, or
// an Object[] with an int[].
type Spec struct {
	Seed    uint64 `json:"seed"`
	Objects int64  `json:"objects"` // exactly; class objects count
	Classes int    `json:"classes"` // generated classes of node, called gen.p0.Item0 and so on
	// Skew is the exponent of Zipf's law: class n has 1/(n+1)^Skew times the
	// instances of class 0. At zero all are equally common.
	Skew float64 `json:"skew"`
	// Needles is how many nodes, evenly spread, are of [NeedleClass], if there are that many.
	Needles int64  `json:"needles"`
	Shape   Shape  `json:"shape"`
	Layout  Layout `json:"layout"` // zero is [Compressed]
}

// DefaultSpec returns a heap of about 50 MB as HPROF.
func DefaultSpec() Spec {
	return Spec{Seed: 1, Objects: 1_000_000, Classes: 1000, Skew: 1, Needles: 1000, Layout: Compressed}
}

// Shape is how the nodes refer to each other.
type Shape uint8

// The shapes.
const (
	Tree   Shape = iota // a complete binary tree
	List                // one chain, as deep as the heap is large
	Tangle              // the tree, and from each node an edge to a random one
)

var shapes = choices[Shape]{{"tree", Tree}, {"list", List}, {"tangle", Tangle}}

// MarshalText writes the shape's name, in lower case.
func (s Shape) MarshalText() ([]byte, error) { return shapes.name(s), nil }

// UnmarshalText is the inverse of [Shape.MarshalText].
func (s *Shape) UnmarshalText(text []byte) error { return shapes.parse("shape", text, s) }

// Validate reports the first choice that is out of range.
func (s Spec) Validate() error {
	switch {
	case s.Classes < 1 || s.Classes > MaxClasses:
		return fmt.Errorf("the number of classes is from 1 to %d, not %d", MaxClasses, s.Classes)
	case s.Objects < s.MinObjects() || s.Objects > MaxObjects:
		return fmt.Errorf("with %d classes, which are objects too, the number of objects is from %d to %d, not %d",
			s.Classes, s.MinObjects(), int64(MaxObjects), s.Objects)
	case !(s.Skew >= 0) || math.IsInf(s.Skew, 0):
		return fmt.Errorf("the skew is a number from 0 up, not %v", s.Skew)
	case s.Needles < 0:
		return errors.New("the number of needles cannot be negative")
	}
	return nil
}

// MinObjects returns the least [Spec.Objects] that holds the classes and one node.
func (s Spec) MinObjects() int64 {
	const fixed = 24 // classes and objects that every described heap has
	return fixed + int64(s.Classes) + cellObjects
}

// Describe returns the heap of a spec. Its time and memory grow with the
// number of classes alone.
func Describe(spec Spec) (*Heap, error) {
	if err := spec.Validate(); err != nil {
		return nil, err
	}
	spec.Layout = cmp.Or(spec.Layout, Compressed)
	b := NewBuilderWith(Options{Layout: spec.Layout})
	b.Thread("main").Frame("gen.Main", "main", 1)
	addJDKBasics(b)
	c := newCells(b, spec)

	// Plain objects make up the remainder, so that the total is exact.
	room := spec.Objects - int64(len(b.classes)+len(b.objects))
	for range room % cellObjects {
		b.Root(b.Lookup("java.lang.Object").New())
	}
	c.place(b.next, room/cellObjects)
	b.Lookup("gen.Main").Static("root", c.base)

	h := b.Heap()
	h.cells = c
	return h, nil
}

// addJDKBasics adds what every JVM has and VisualVM cannot do without: the
// classes of references, and system properties.
func addJDKBasics(b *Builder) {
	for _, strength := range []string{"Soft", "Weak", "Final", "Phantom"} {
		b.Lookup("java.lang.ref." + strength + "Reference")
	}
	b.Lookup("java.lang.System").Static("props", b.Class("java.util.Properties", "table").New("table", b.Objects()))
}

// itemClass defines generated class n. It adds some of the extraFields to a node.
func itemClass(node *Class, n int) *Class {
	const classesInPackage = 100
	name := "gen.p" + strconv.Itoa(n/classesInPackage) + ".Item" + strconv.Itoa(n)
	class := node.b.Class(name).Extends(node)
	class.fields = extraFields[:n%(len(extraFields)+1)]
	return class
}

var extraFields = [...]heap.Field{{Name: "created", Type: heap.Long}, {Name: "changed", Type: heap.Long}}
