package hotspot

import (
	"cmp"
	"slices"

	"github.com/heapscan/heapscan/core"
)

// readTLABs returns, in ascending order, the part of each thread's local
// allocation buffer that holds no objects yet.
func (s *Source) readTLABs(r *reader) (gaps []core.Range) {
	threads := r.javaThreads()
	if len(threads) == 0 {
		return nil
	}
	tlab := r.offset("Thread::_tlab")
	topAt, endAt := tlab+r.offset("ThreadLocalAllocBuffer::_top"), tlab+r.offset("ThreadLocalAllocBuffer::_end")
	// From JDK 11, a profiler that samples allocations lowers _end. The true end is the next word, which is not exported.
	sampled := r.has("ThreadLocalAllocBuffer::_desired_size") && tlab+r.offset("ThreadLocalAllocBuffer::_desired_size") > endAt+wordSize
	reserve := s.tlabReserve(r)
	for _, thread := range threads {
		if top, end := r.ptr(thread+topAt), r.ptr(thread+endAt); top != 0 && top <= end && top%wordSize == 0 {
			if sampled {
				end = max(end, r.ptr(thread+endAt+wordSize))
			}
			gaps = append(gaps, core.Range{Start: top, End: max(top, alignUp(end+reserve, wordSize))})
		}
	}
	slices.SortFunc(gaps, func(a, b core.Range) int { return cmp.Compare(a.Start, b.Start) })
	return gaps
}

// tlabReserve returns the bytes that a buffer keeps past its end, for a filler
// and for the prefetching of compiled code (gc/shared/threadLocalAllocBuffer.cpp).
func (s *Source) tlabReserve(r *reader) core.Addr {
	filler := alignUp(core.Addr(s.layout.headerSize+lengthSize), wordSize)
	if r.has("CollectedHeap::_lab_alignment_reserve") {
		filler = r.static("CollectedHeap::_lab_alignment_reserve") * wordSize
	}
	prefetch := r.u32(r.offset("ThreadLocalAllocBuffer::_reserve_for_allocation_prefetch", "Abstract_VM_Version::_reserve_for_allocation_prefetch"))
	return alignUp(max(filler, core.Addr(prefetch)*wordSize), core.Addr(s.layout.alignment))
}
