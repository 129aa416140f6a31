package hprof

import "github.com/heapscan/heapscan/heap"

func (c *cataloger) setSizes(catalog *heap.Catalog) {
	layout := heap.Layout{Header: int(c.ids) + 4, RefSize: 4, Alignment: 8, Guessed: true}
	catalog.Info.Layout = layout
	for id := range catalog.Classes {
		class := &catalog.Classes[id]
		size, length := layout.Header, 0
		for field := range catalog.RawFields(heap.ClassID(id)) {
			size += field.Type.Width(layout.RefSize)
			length += field.Type.Width(int(c.ids))
		}
		class.Size = layout.Align(heap.Bytes(size))
		if class.IsArray() {
			class.Size = heap.Bytes(layout.Header + 4)
		}
		if class.Addr != 0 {
			c.details[id].Length = uint32(length)
		}
	}
	for id := range c.details {
		c.details[id].MirrorSize = uint32(catalog.Classes[c.facts.ClassClass].Size)
	}
}

func (s *Source) stackChunkSize(base heap.Bytes, words uint32) heap.Bytes {
	const wordBits = 64
	bitmapWords := (heap.Bytes(words)*heap.Bytes(8/s.catalog.Info.Layout.RefSize) + wordBits - 1) / wordBits
	return s.catalog.Info.Layout.Align(base + 8*(heap.Bytes(words)+bitmapWords))
}
