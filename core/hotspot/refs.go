package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// Outside the heap, a reference (an oop) is never compressed. A handle is a pointer to one.

// wideRef returns the object that an uncompressed reference stands for.
func (s *Source) wideRef(stored core.Addr) heap.Addr {
	if stored == 0 || s.encoding.Resolve == nil {
		return heap.Addr(stored)
	}
	return s.encoding.Resolve(heap.Addr(stored))
}

// handle returns the object behind a handle, which may be null.
func (s *Source) handle(r *reader, handle core.Addr) heap.Addr {
	if handle == 0 {
		return 0
	}
	return s.wideRef(r.ptr(handle))
}

// oopField returns the object in a field that is an oop in some releases and a handle in others.
func (s *Source) oopField(r *reader, base core.Addr, name string) heap.Addr {
	stored := r.field(base, name)
	if f, _ := r.lookup(name); f.typeName == "OopHandle" {
		return s.handle(r, stored)
	}
	return s.wideRef(stored)
}

// appendPossibleRefs appends each address in the heap that a word of a stack may
// stand for: as a whole, with or without a collector's colour, and as two compressed references.
func (s *Source) appendPossibleRefs(refs []heap.Addr, word uint64) []heap.Addr {
	found, err := s.survey()
	if err != nil || word == 0 {
		return refs
	}
	possible := [...]heap.Addr{s.wideRef(core.Addr(word)), 0, 0}
	if e := &s.encoding; e.RefWidth < wordSize {
		for i, half := range [...]uint64{word << 32 >> 32, word >> 32} {
			if half != 0 {
				possible[1+i] = s.wideRef(core.Addr(e.RefBase) + core.Addr(half<<(e.RefShift&63)))
			}
		}
	} else if s.collector.resolve != nil && possible[0] != heap.Addr(word) {
		possible[1] = heap.Addr(word)
	}
	for _, addr := range possible {
		if _, inHeap := found.spanAt(core.Addr(addr)); inHeap && uint64(addr)%s.layout.alignment == 0 {
			refs = append(refs, addr)
		}
	}
	return refs
}

// appendWideRefs appends the objects that uncompressed references stand for, without the nulls.
func (s *Source) appendWideRefs(refs []heap.Addr, stored []core.Addr) []heap.Addr {
	for _, word := range stored {
		if addr := s.wideRef(word); addr != 0 {
			refs = append(refs, addr)
		}
	}
	return refs
}

// handleBlockRefs returns the objects in a chain of JNIHandleBlocks.
func (s *Source) handleBlockRefs(r *reader, first core.Addr) []heap.Addr {
	var refs []heap.Addr
	capacity := r.constant("JNIHandleBlock::block_size_in_oops")
	for _, block := range r.chain(first, r.offset("JNIHandleBlock::_next")) {
		used := min(capacity, int64(r.u32(block+r.offset("JNIHandleBlock::_top"))))
		refs = s.appendWideRefs(refs, r.pointers(block+r.offset("JNIHandleBlock::_handles"), used))
		if used < capacity { // the later blocks are left from earlier use
			break
		}
	}
	return refs
}
