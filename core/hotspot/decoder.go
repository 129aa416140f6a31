package hotspot

import (
	"encoding/binary"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

type decoder struct {
	s    *Source
	want heap.ClassSet
	fast *lanes
}

// NewDecoder implements [heap.Source].
func (s *Source) NewDecoder(want heap.ClassSet) heap.Decoder {
	return &decoder{s: s, want: want, fast: newLanes(s.shapes, want)}
}

// Decode implements [heap.Decoder].
func (d *decoder) Decode(window []byte, c heap.Cursor, out []heap.Header) ([]heap.Header, heap.Step) {
	s, kind := d.s, spanKind(c.Span.Kind)
	step := heap.Step{Next: c.At}
	switch {
	case kind&marked != 0:
		step.Next = s.nextRecord(c.Span, c.At)
		out = d.fast.decodeMarked(s.marks(), window, c, out, &step)
		step.Next = s.nextRecord(c.Span, step.Next)
	case kind&(evacuating|alignmentBits) == 0:
		out = d.fast.decode(window, c, out, &step)
	}
	if step.Objects > 0 {
		return out, step
	}
	for step.Next < c.Stop && len(out) < cap(out) {
		b := window[min(step.Next-c.At, heap.Place(len(window))):]
		m := s.shapes.measure(b)
		if m.need > 0 {
			step.Need = m.need
			break
		}
		absent := kind&evacuating != 0 && s.hasMoved(core.Addr(step.Next), b, &m)
		stride := kind.stride(m.size)
		if m.fault == "" && m.size > uint64(c.Span.End-step.Next) {
			m.fault = "the object passes the end of its region"
		}
		if m.fault != "" {
			step.Fault, step.Harmless = m.fault, s.isHarmless(kind, b)
			break
		}
		if !absent {
			step.Objects++
			if d.want[m.shape.class] {
				out = append(out, m.header(step.Next))
			}
		}
		step.Next = s.nextRecord(c.Span, step.Next+heap.Place(stride))
	}
	return out, step
}

// nextRecord returns where the next object begins, given where one ends.
func (s *Source) nextRecord(span heap.Span, at heap.Place) heap.Place {
	if spanKind(span.Kind)&marked != 0 {
		return heap.Place(s.marks().next(core.Addr(at), core.Addr(span.End)))
	}
	return min(at, span.End)
}

// marks returns the map for the spans of the kind [marked], which only a successful survey makes.
func (s *Source) marks() *liveMap {
	found, _ := s.survey()
	return found.marks
}

// stride returns the distance from an object to the next.
func (k spanKind) stride(size uint64) uint64 { return alignUp(size, 1<<(k&alignmentBits)) }

// hasMoved reports whether the object whose header is in b has a newer copy. If so, m is valid afterwards.
func (s *Source) hasMoved(at core.Addr, b []byte, m *measurement) bool {
	if s.collector.moved != nil {
		return m.fault == "" && s.collector.moved(at)
	}
	if binary.LittleEndian.Uint64(b)&lockMask != markedMark {
		return false
	}
	found, err := s.survey()
	if err != nil {
		return false
	}
	twin, moved := s.twin(found, at)
	if moved {
		*m = measurement{size: uint64(twin.Size)}
	}
	return moved
}

// isHarmless reports whether a healthy JVM can have the bad header that is in b.
func (s *Source) isHarmless(kind spanKind, b []byte) bool {
	if kind&(allocating|receiving) != 0 {
		return true
	}
	// A dead object keeps its mark, and the key of a class that is gone.
	return s.collector.leavesDead && kind&marked == 0 && s.layout.key(b) != 0 && s.layout.plausibleMark(binary.LittleEndian.Uint64(b))
}
