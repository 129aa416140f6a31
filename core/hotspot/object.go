package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// Object implements [heap.Source]. On a core it copies and allocates nothing.
func (s *Source) Object(at heap.Place) (heap.Object, error) {
	header, err := s.header(core.Addr(at))
	if err != nil {
		return heap.Object{}, err
	}
	record, err := core.Read(s.vm.mem, core.Addr(at), int64(header.Size))
	return heap.Object{Header: header, Record: record}, err
}

// header reads the header of the object at an address.
func (s *Source) header(at core.Addr) (heap.Header, error) {
	const usualNeed = 3 * wordSize
	b, err := s.vm.mem.Window(at, at+usualNeed, nil)
	for err == nil {
		switch m := s.shapes.measure(b); {
		case m.need > 0:
			b, err = core.Read(s.vm.mem, at, int64(m.need))
		case m.fault != "":
			err = &heap.FormatError{Offset: heap.Place(at), Reason: m.fault}
		default:
			return m.header(heap.Place(at)), nil
		}
	}
	return heap.Header{}, err
}
