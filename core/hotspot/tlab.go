package hotspot

import (
	"cmp"
	"slices"

	"github.com/heapscan/heapscan/core"
)

// readTLABs returns, in ascending order, the part of each thread's local
// allocation buffer that holds no objects yet. It also reports whether any thread
// was running, and so may have been in the middle of an allocation.
func (s *Source) readTLABs(r *reader) (gaps []core.Range, busy bool) {
	threads := r.javaThreads()
	if len(threads) == 0 {
		return nil, false
	}
	tlab, stateAt := r.offset("Thread::_tlab"), r.offset("JavaThread::_thread_state")
	topAt, endAt := tlab+r.offset("ThreadLocalAllocBuffer::_top"), tlab+r.offset("ThreadLocalAllocBuffer::_end")
	native, blocked := r.constant("_thread_in_native"), r.constant("_thread_blocked")
	reserve := s.tlabReserve(r)
	for _, thread := range threads {
		if top, end := r.ptr(thread+topAt), r.ptr(thread+endAt); top != 0 && top <= end && top%wordSize == 0 {
			// From JDK 11, a profiler that samples allocations lowers _end. The true end, which
			// is not exported, is the next word. On JDK 8 that is a size, far below any buffer.
			if r.offset("ThreadLocalAllocBuffer::_desired_size") > r.offset("ThreadLocalAllocBuffer::_end")+wordSize {
				end = max(end, r.ptr(thread+endAt+wordSize))
			}
			gaps = append(gaps, core.Range{Start: top, End: max(top, alignUp(end+reserve, wordSize))})
		}
		state := int64(r.u32(thread + stateAt))
		busy = busy || state != native && state != blocked
	}
	slices.SortFunc(gaps, func(a, b core.Range) int { return cmp.Compare(a.Start, b.Start) })
	return gaps, busy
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
