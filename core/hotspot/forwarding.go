package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// A collector that copies an object leaves the new address in the mark of the
// old one, with both lock bits set. A full collection, which slides objects
// together, sets the same bits long before it moves anything. So an object is
// taken to have moved only if its twin is at the new address, and only in a
// collection where that holds for nearly all.

// followMoves surveys the heap, and makes references lead to the newest copy of each object.
func (s *Source) followMoves() (*survey, error) {
	found, err := s.survey()
	if err == nil && found.forwarded {
		s.encoding.Resolve = func(addr heap.Addr) heap.Addr {
			if span, ok := found.spanAt(core.Addr(addr)); ok && spanKind(span.Kind)&evacuating != 0 {
				if twin, moved := s.twin(found, core.Addr(addr)); moved {
					return twin.Addr
				}
			}
			return addr
		}
	}
	return found, err
}

// findMoves works out which spans can hold old copies and half-filled buffers.
func (s *Source) findMoves(v *survey) {
	var kinds, added spanKind
	for _, span := range v.spans {
		kinds |= spanKind(span.Kind)
	}
	inMarks := s.collector.moved == nil
	switch {
	case kinds&evacuating != 0:
		added = receiving
		v.forwarded = inMarks
	case s.collecting && inMarks && s.isCopying(v):
		added = evacuating | receiving
		v.forwarded = true
	}
	for i := range v.spans {
		v.spans[i].Kind |= uint32(added)
	}
	switch {
	case added != 0:
		v.warnings = append(v.warnings, heap.Warnf(
			"the collector was moving objects; each is counted at its new place, but remains of dead objects may be counted too"))
	case s.collecting:
		v.warnings = append(v.warnings, heap.Warnf(
			"the JVM was in a collection's pause; if it was compacting the heap, counts and references are unreliable"))
	}
}

// isCopying looks at the marked objects near the start of each span.
func (s *Source) isCopying(v *survey) bool {
	const sampleBytes = 1 << 20
	var twins, others int
	for _, span := range v.spans {
		end := min(span.End, span.Start+heap.Place(max(core.PageSize, 16*sampleBytes/len(v.spans))))
		for at := core.Addr(span.Start); at < core.Addr(end); {
			header, err := s.header(at)
			if twin, moved := s.twin(v, at); moved {
				twins, header, err = twins+1, twin, nil
			} else if mark := s.vm.word(at); err == nil && mark&lockMask == markedMark && mark&^lockMask != at {
				others++
			}
			if err != nil {
				break
			}
			at += core.Addr(header.Size)
		}
	}
	// Each of a collector's threads may have announced one copy that it has not made.
	return twins > 0 && others <= twins/8
}

// twin returns the header of the copy that an object's mark points to. Its size is that of the original.
func (s *Source) twin(v *survey, at core.Addr) (heap.Header, bool) {
	mark := s.vm.word(at)
	to := mark &^ lockMask
	if mark&lockMask != markedMark || to == at {
		return heap.Header{}, false
	}
	if _, inHeap := v.spanAt(to); !inHeap || s.vm.word(to)&lockMask == markedMark {
		return heap.Header{}, false
	}
	twin, err := s.header(to)
	if err != nil || s.layout.compact { // there the address has replaced the class
		return twin, err == nil
	}
	original, err := s.header(at)
	// While it scans a long array, a collector keeps its position in the length of one of the copies.
	twin.Size = max(twin.Size, original.Size)
	return twin, err == nil && original.Class == twin.Class
}
