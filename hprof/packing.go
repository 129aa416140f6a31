package hprof

import "github.com/heapscan/heapscan/heap"

// This file works out where HotSpot's fields end, which is all that a size
// needs. HotSpot has had two ways to place them: ClassFileParser::layout_fields
// up to JDK 14, and FieldLayoutBuilder since (JDK-8237767).

// contendedPadding is the default of -XX:ContendedPaddingWidth.
const contendedPadding = 128

// fieldCounts counts fields by kind.
type fieldCounts struct {
	primitives [9]int // by width
	refs       int
}

var widestFirst = [...]int{8, 4, 2, 1}

func (n *fieldCounts) add(t heap.Type) {
	if t == heap.Ref {
		n.refs++
	} else {
		n.primitives[t.Width(0)]++
	}
}

// shape is the instance fields that one class adds, the VM's own included.
type shape struct {
	plain     fieldCounts
	group     fieldCounts // the fields that @Contended pads, as one group
	contended bool        // the class as a whole is padded
	refsFirst bool        // up to JDK 14: the VM knows its offsets, so it keeps the order of JDK 1.1
}

// packing is the state of an instance after the fields of a class and its ancestors.
type packing struct {
	end   int // of the last field
	holes int // free bytes before end, in aligned holes of distinct powers of two
	tail  int // padding after end
	// padded is set if this class or an ancestor uses @Contended.
	padded bool
}

func alignUp(n, to int) int { return (n + to - 1) &^ (to - 1) }

// size returns the bytes of an instance before the object alignment.
func (p packing) size() heap.Bytes { return heap.Bytes(p.end + p.tail) }

// place adds fields of one width, in holes where they fit and fill is set.
// Taking a field's width from the sum of the holes splits the smallest that fits.
func (p *packing) place(width, count int, fill bool) {
	for ; count > 0 && fill && p.holes >= width; count-- {
		p.holes -= width
	}
	if count > 0 {
		start := alignUp(p.end, width)
		p.holes += start - p.end
		p.end = start + count*width
	}
}

func (p *packing) placeAll(n *fieldCounts, refSize int, fill bool) {
	for _, width := range widestFirst {
		p.place(width, n.primitives[width], fill)
	}
	p.place(refSize, n.refs, fill)
}

// extend adds a class as JDK 15 and later do. Fields fill any hole, except that
// below a class that uses @Contended they follow a padding and fill none.
func (p packing) extend(s *shape, refSize int) packing {
	lastField := p.end
	if p.padded {
		p.end += contendedPadding
	}
	if s.contended {
		p.end += contendedPadding
	}
	start := p.end
	p.placeAll(&s.plain, refSize, !p.padded && !s.contended)
	hasGroup := s.group != fieldCounts{}
	if hasGroup {
		p.end += contendedPadding
		p.placeAll(&s.group, refSize, false)
	}
	p.tail = 0
	if p.end == start {
		p.end, p.tail = lastField, start-lastField
	}
	if s.contended || hasGroup {
		p.tail += contendedPadding
		p.padded = true
	}
	return p
}

// extendLegacy adds a class as JDK 14 and earlier do. Its fields begin after the
// superclass's, and fill only the hole before its own longs and doubles.
func (p packing) extendLegacy(s *shape, refSize int) packing {
	p = packing{end: alignUp(p.end+p.tail, refSize)}
	if s.contended {
		p.end += contendedPadding
	}
	rest := s.plain
	if s.refsFirst {
		p.place(refSize, rest.refs, false)
		rest.refs = 0
	}
	p.placeAll(&rest, refSize, !s.refsFirst)
	if s.group != (fieldCounts{}) {
		p.end += contendedPadding
		p.placeAll(&s.group, refSize, false)
		p.tail += contendedPadding
	}
	if s.contended {
		p.tail += contendedPadding
	}
	return p
}

// staticBytes returns what static fields add to a class object. References come first.
func staticBytes(statics []heap.Static, refSize int) heap.Bytes {
	var n fieldCounts
	for _, static := range statics {
		if !isPseudoStatic(static.Name) {
			n.add(static.Value.Type)
		}
	}
	p := packing{end: n.refs * refSize}
	n.refs = 0
	p.placeAll(&n, refSize, false)
	return p.size()
}
