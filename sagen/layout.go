package sagen

import "github.com/heapscan/heapscan/heap"

// alignment is HotSpot's default object alignment.
const alignment = 8

// Layout is how the imagined JVM lays its objects out. Fields are packed as in
// JDK 15 and later, so an instance takes its header and its fields, rounded up to 8 bytes.
type Layout struct {
	Header  int // bytes before an instance's first field
	RefSize int // bytes of a reference
}

// The layouts of HotSpot.
var (
	Compressed   = Layout{Header: 12, RefSize: 4} // the default below 32 GB
	Uncompressed = Layout{Header: 12, RefSize: 8} // larger heaps, and ZGC
	Wide         = Layout{Header: 16, RefSize: 8} // without compressed class pointers too
	Compact      = Layout{Header: 8, RefSize: 4}  // compact headers, and 32-bit JVMs
)

var layouts = choices[Layout]{
	{"compressed", Compressed}, {"uncompressed", Uncompressed}, {"wide", Wide}, {"compact", Compact},
}

// MarshalText writes the name of the layout's variable, in lower case.
func (l Layout) MarshalText() ([]byte, error) { return layouts.name(l), nil }

// UnmarshalText is the inverse of [Layout.MarshalText].
func (l *Layout) UnmarshalText(text []byte) error { return layouts.parse("layout", text, l) }

// elementsAt returns where the elements of an array begin.
func (l Layout) elementsAt(elem heap.Type) int {
	const lengthSize = 4
	if l == Compact && elem.Width(l.RefSize) < alignment {
		return l.Header + lengthSize
	}
	return alignUp(l.Header+lengthSize, alignment)
}

func (l Layout) arraySize(elem heap.Type, length int) int {
	return alignUp(l.elementsAt(elem)+length*elem.Width(l.RefSize), alignment)
}

// alignUp rounds n up to a multiple of a power of two.
func alignUp(n, to int) int { return (n + to - 1) &^ (to - 1) }
