package hprof

import (
	"math"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// setSizes gives every class its shallow sizes, and the length of its records.
func (c *cataloger) setSizes(catalog *heap.Catalog) {
	c.order = supersFirst(catalog)
	l := c.findLayout(catalog)
	catalog.Info.Layout = l.Layout
	c.sizeClasses(catalog, l)

	classClass := catalog.Class(c.facts.ClassClass)
	classClass.Estimated = true
	for _, id := range c.order {
		class, details := catalog.Class(id), &c.details[id]
		mirror := classClass.Size
		if c.release == 0 || c.release >= firstWithStaticsInHeap {
			mirror += staticBytes(class.Statics, l.RefSize)
		}
		details.MirrorSize = uint32(l.Align(mirror))
		if class.Addr != 0 {
			length := int64(class.InheritedAt)
			if class.Super != heap.NoClass {
				length += int64(c.details[class.Super].Length)
			}
			details.Length = uint32(min(length, math.MaxUint32))
		}
	}
	if id := c.bootClass(stackChunkClass); id != heap.NoClass {
		if field, ok := catalog.Field(id, "size"); ok && field.Type == heap.Int {
			c.facts.StackChunk, c.facts.StackWordsAt = id, uint32(field.Offset)
		}
	}
}

// supersFirst lists every class after its superclass.
func supersFirst(catalog *heap.Catalog) []heap.ClassID {
	order := make([]heap.ClassID, 0, len(catalog.Classes))
	listed := catalog.Exactly()
	for id := range catalog.Classes {
		start := len(order)
		for ancestor := range catalog.Ancestry(heap.ClassID(id)) {
			if listed[ancestor] {
				break
			}
			listed[ancestor], order = true, append(order, ancestor)
		}
		slices.Reverse(order[start:])
	}
	return order
}

func (c *cataloger) packsLegacy() bool { return c.release != 0 && c.release < firstWithHoleFill }

// sizeClasses sets each class's Size and Estimated for a layout.
func (c *cataloger) sizeClasses(catalog *heap.Catalog, l layout) {
	wordType := heap.Long
	if c.ids == 4 && l.Header == 8 {
		wordType = heap.Int
	}
	// Android and native images write an instance's true size into the class record.
	declares := c.facts.Producer == byAndroid || c.facts.Producer == byNativeImage
	packings := make([]packing, len(catalog.Classes))
	for _, id := range c.order {
		class := catalog.Class(id)
		p := packing{end: l.Header}
		class.Estimated = l.Guessed
		if class.Super != heap.NoClass {
			p = packings[class.Super]
			class.Estimated = catalog.Class(class.Super).Estimated
		}
		if s := shapeOf(class, c.release, wordType); c.packsLegacy() {
			p = p.extendLegacy(&s, l.RefSize)
		} else {
			p = p.extend(&s, l.RefSize)
		}
		packings[id], class.Size = p, l.Align(p.size())

		switch {
		case class.IsArray():
			class.Size = heap.Bytes(l.elementsAt(class.Elem))
		case class.Addr == 0:
			class.Size, class.Estimated = l.Align(heap.Bytes(l.Header)+heap.Bytes(c.details[id].Length)), true
		case declares && c.declared[id] != 0:
			class.Size, class.Estimated = l.Align(heap.Bytes(c.declared[id])), false
		}
	}
}

// stackChunkSize returns the size of a virtual thread's stack chunk: its
// fields, its words of stack, and a bit for each place that can hold a reference.
func (s *Source) stackChunkSize(fields heap.Bytes, words uint32) heap.Bytes {
	const wordBytes, wordBits = 8, 64
	l := &s.catalog.Info.Layout
	bitmap := (heap.Bytes(words)*heap.Bytes(wordBytes/l.RefSize) + wordBits - 1) / wordBits
	return l.Align(fields + wordBytes*(heap.Bytes(words)+bitmap))
}
