package hotspot

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// survey says where the objects are.
type survey struct {
	spans    []heap.Span
	spaces   []heap.Space
	warnings []heap.Warning
	marks    *liveMap // nil unless a span is of the kind [marked]
	// forwarded is set if references may lead to old copies whose marks give the new address.
	forwarded bool
}

func (s *Source) surveyHeap() (*survey, error) {
	r := s.vm.reader()
	regions := s.collector.regions(s, r)
	gaps := s.readTLABs(r)
	slices.SortStableFunc(regions, func(a, b region) int { return cmp.Compare(a.used.Start, b.used.Start) })
	for _, g := range regions {
		if g.used.End < g.used.Start || g.used.Len() < 0 || g.used.Start%wordSize != 0 || g.used.End%wordSize != 0 {
			r.failf("the region at %s cannot end at %s", g.used.Start, g.used.End)
		}
	}
	if r.err != nil {
		return nil, fmt.Errorf("read the bounds of the %s heap: %w", s.collector.name, r.err)
	}
	v := &survey{spaces: sumSpaces(regions)}
	for _, g := range regions {
		v.marks = cmp.Or(v.marks, g.marks)
	}
	v.keepHeld(s.vm.mem.Process(), s.cutSpans(regions, gaps))
	s.findMoves(v)
	return v, nil
}

func sumSpaces(regions []region) []heap.Space {
	var spaces []heap.Space
	for _, g := range regions {
		i := slices.IndexFunc(spaces, func(s heap.Space) bool { return s.Name == g.space })
		if i < 0 {
			i, spaces = len(spaces), append(spaces, heap.Space{Name: g.space})
		}
		spaces[i].Used += heap.Bytes(min(g.used.Len(), g.capacity))
		spaces[i].Capacity += heap.Bytes(g.capacity)
	}
	order := []string{edenSpace, survivorSpace, oldSpace, wholeSpace, humongousSpace, freeSpace}
	slices.SortStableFunc(spaces, func(a, b heap.Space) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	return spaces
}

// cutSpans returns what the regions hold outside the gaps. Both are in ascending order.
func (s *Source) cutSpans(regions []region, gaps []core.Range) []heap.Span {
	var spans []heap.Span
	var covered core.Addr
	add := func(start, end core.Addr, kind spanKind) {
		if start < end {
			spans = append(spans, heap.Span{Start: heap.Place(start), End: heap.Place(end), Kind: uint32(kind)})
		}
	}
	for _, g := range regions {
		at, end := g.used.Start, g.used.End
		if at < covered || at == end { // the rest of a humongous object
			continue
		}
		// What follows a large object in its last region is at most a filler, which the JVM does not count.
		if g.kind&single != 0 {
			if header, err := s.header(at); err == nil {
				end = at + core.Addr(header.Size)
			}
		}
		if g.marks != nil {
			add(at, g.markedEnd, marked)
			at = g.markedEnd
		}
		for ; len(gaps) > 0 && gaps[0].Start < end; gaps = gaps[1:] {
			if gaps[0].Start >= at {
				add(at, gaps[0].Start, g.kind)
				at = gaps[0].End
			}
		}
		add(at, end, g.kind)
		covered = end
	}
	return spans
}

// keepHeld takes those parts of the spans that the memory holds.
func (v *survey) keepHeld(p *core.Process, spans []heap.Span) {
	var missing int64
	for _, span := range spans {
		whole := core.Range{Start: core.Addr(span.Start), End: core.Addr(span.End)}
		parts := p.HeldWithin(whole)
		missing += whole.Len()
		if spanKind(span.Kind)&single != 0 && (len(parts) == 0 || parts[0] != whole) {
			continue
		}
		for _, part := range parts {
			if start, end := alignUp(part.Start, wordSize), part.End&^(wordSize-1); start < end {
				v.spans = append(v.spans, heap.Span{Start: heap.Place(start), End: heap.Place(end), Kind: span.Kind})
				missing -= int64(end - start)
			}
		}
	}
	switch {
	case p.Lost > 0:
		v.warnings = append(v.warnings, heap.Damagef(
			"the core is cut off: its last %d bytes are missing, of which %d held objects", p.Lost, missing))
	case missing > 0:
		v.warnings = append(v.warnings, heap.Damagef("the core omits %d bytes of the heap; the objects there are missing", missing))
	}
}

// spanAt returns the span that contains an address.
func (v *survey) spanAt(at core.Addr) (heap.Span, bool) {
	i := sort.Search(len(v.spans), func(i int) bool { return v.spans[i].End > heap.Place(at) })
	if i == len(v.spans) || v.spans[i].Start > heap.Place(at) {
		return heap.Span{}, false
	}
	return v.spans[i], true
}
