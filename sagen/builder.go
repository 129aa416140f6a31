package sagen

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/heapscan/heapscan/heap"
)

// Where a builder puts what has no chosen address.
const (
	firstClassAddr  heap.Addr = 0x0100_0000
	classStride     heap.Addr = 0x80
	firstObjectAddr heap.Addr = 0x1000_0000
)

// Options are the choices of a [Builder]. The zero value is a default 64-bit HotSpot.
type Options struct {
	Layout      Layout // zero is [Compressed]
	IDSize      int    // of an HPROF id: 4 or 8; zero is 8
	SegmentSize int    // up to which an HPROF segment is filled; zero is 1 MiB
	// NoClassRoots leaves out the root that each class of the boot loader has otherwise.
	NoClassRoots bool
}

// Builder holds a small heap that a test spells out:
//
//	b := sagen.NewBuilder()
//	node := b.Class("app.Node", "next", "int id")
//	b.Root(node.New("id", 1, "next", node.New("id", 2)))
//	path := b.File(t)
//
// Objects lie end to end, and are written after the classes in the order in
// which they were made. Every heap has four classes to begin with: Object,
// Class, Unsafe and UnsafeConstants. Misuse, such as an unknown field, panics.
type Builder struct {
	options Options
	classes []*Class
	named   map[string]*Class
	objects []*Object
	next    heap.Addr
	roots   []root
	threads []*Thread
}

// NewBuilder returns a builder with the default [Options].
func NewBuilder() *Builder { return NewBuilderWith(Options{}) }

// NewBuilderWith returns a builder with the given options.
func NewBuilderWith(options Options) *Builder {
	options.Layout = cmp.Or(options.Layout, Compressed)
	b := &Builder{options: options, named: map[string]*Class{}, next: firstObjectAddr}
	b.defineBootClasses()
	return b
}

func (b *Builder) describeClasses() *heap.Catalog {
	classes := make([]heap.Class, len(b.classes))
	for i, c := range b.classes {
		classes[i] = c.describe()
	}
	return heap.NewCatalog(heap.Info{}, classes, nil)
}

// Heap returns the heap as it is now. The builder must not change while that is in use.
func (b *Builder) Heap() *Heap {
	return &Heap{builder: b, catalog: b.describeClasses(), roots: b.describeRoots()}
}

// Bytes returns the heap as an HPROF dump.
func (b *Builder) Bytes() []byte {
	var out bytes.Buffer
	output := Output{IDSize: b.options.IDSize, SegmentSize: b.options.SegmentSize}
	if err := b.Heap().Write(context.Background(), &out, output); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// TB is the part of [testing.TB] that a builder uses.
type TB interface {
	Helper()
	TempDir() string
	Fatal(...any)
}

// File writes [Builder.Bytes] into a temporary folder of the test, and returns its path.
func (b *Builder) File(t TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "heap.hprof")
	if err := os.WriteFile(path, b.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
