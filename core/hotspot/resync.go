package hotspot

import (
	"encoding/binary"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// Resync implements [heap.Source]. It takes the first header that has a
// plausible mark, a loaded class and a size that fits, and is followed by another
// mark. To ask for a longer run would lose the live objects that lie between
// dead ones whose class was unloaded.
func (s *Source) Resync(span heap.Span, from, limit heap.Place) (heap.Place, bool) {
	const windowBytes = 16 << 10
	kind := spanKind(span.Kind)
	if kind&single != 0 {
		return 0, false
	}
	if kind&marked != 0 {
		at := heap.Place(s.marks().next(core.Addr(from), core.Addr(limit)))
		return at, at < limit
	}
	step := heap.Place(kind.stride(s.layout.alignment))
	var window, buffer []byte
	for at := span.Start + alignUp(from-span.Start, step); at < limit; at += step {
		if len(window) < wordSize {
			var err error
			if window, err = s.Window(at, min(at+windowBytes, span.End), &buffer); err != nil {
				return 0, false
			}
		}
		if len(window) >= wordSize && s.layout.plausibleMark(binary.LittleEndian.Uint64(window)) && s.beginsObject(span, at, window) {
			return at, true
		}
		window = window[min(int(step), len(window)):]
	}
	return 0, false
}

// beginsObject checks a header whose mark is plausible. The window begins with it.
func (s *Source) beginsObject(span heap.Span, at heap.Place, window []byte) bool {
	if s.shapes.measure(window).fault != "" {
		return false
	}
	header, err := s.header(core.Addr(at))
	if err != nil || header.Size > heap.Bytes(span.End-at) {
		return false
	}
	next := at + heap.Place(spanKind(span.Kind).stride(uint64(header.Size)))
	if next >= span.End || s.layout.plausibleMark(uint64(s.vm.word(core.Addr(next)))) {
		return true
	}
	_, err = s.header(core.Addr(next)) // the mark of a locked object can be zero
	return err == nil
}
