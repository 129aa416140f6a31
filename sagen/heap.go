package sagen

import (
	"cmp"
	"iter"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// Heap is a set of classes, objects and roots, in no format.
type Heap struct {
	builder *Builder
	catalog *heap.Catalog
	roots   *heap.Roots
	cells   *cells // those that follow the builder's objects; nil if there are none
}

// Catalog returns the classes. Their offsets and sizes, which depend on the format, are not set.
func (h *Heap) Catalog() *heap.Catalog { return h.catalog }

// Objects yields every object in snapshot order, the class objects first. A
// header has no place, and its class is one of [Heap.Catalog].
//
// A core records the size of a class object. HPROF does not, so there a reader's
// figure for java.lang.Class differs.
func (h *Heap) Objects() iter.Seq[heap.Header] {
	return func(yield func(heap.Header) bool) {
		classClass := h.builder.Lookup(heap.ClassClass).id
		for _, c := range h.builder.classes {
			if !yield(heap.Header{Addr: c.Addr, Class: classClass, Size: heap.Bytes(classStride)}) {
				return
			}
		}
		for _, o := range h.builder.objects {
			if !yield(heap.Header{Addr: o.Addr, Class: o.Class.id, Size: o.Size, Length: uint32(o.length())}) {
				return
			}
		}
		for i := range h.cellCount() {
			for _, header := range h.cells.headers(i, h.cells.draw(i)) {
				if !yield(header) {
					return
				}
			}
		}
	}
}

func (h *Heap) cellCount() int64 {
	if h.cells == nil {
		return 0
	}
	return h.cells.count
}

// end returns the address that follows the objects, but for those with a chosen address.
func (h *Heap) end() heap.Addr {
	if h.cells == nil {
		return h.builder.next
	}
	return h.cells.base + heap.Addr(h.cells.count)*heap.Addr(h.cells.size)
}

// Manifest is the true contents of a heap.
type Manifest struct {
	Spec    Spec          `json:"spec,omitzero"`
	Objects int64         `json:"objects"`
	Shallow heap.Bytes    `json:"shallow"`
	Rows    []ManifestRow `json:"rows"` // the classes that have instances, the largest first
}

// ManifestRow is the instances of exactly one class.
type ManifestRow struct {
	Class   string     `json:"class"`
	Count   int64      `json:"count"`
	Shallow heap.Bytes `json:"shallow"`
}

// Manifest sums up [Heap.Objects].
func (h *Heap) Manifest() Manifest {
	m := Manifest{Rows: make([]ManifestRow, len(h.catalog.Classes))}
	if h.cells != nil {
		m.Spec = h.cells.spec
	}
	for o := range h.Objects() {
		m.Rows[o.Class].Count++
		m.Rows[o.Class].Shallow += o.Size
	}
	for id := range m.Rows {
		m.Rows[id].Class = h.catalog.Classes[id].Name
		m.Objects += m.Rows[id].Count
		m.Shallow += m.Rows[id].Shallow
	}
	m.Rows = slices.DeleteFunc(m.Rows, func(row ManifestRow) bool { return row.Count == 0 })
	slices.SortStableFunc(m.Rows, func(a, b ManifestRow) int { return cmp.Compare(b.Shallow, a.Shallow) })
	return m
}
