package hotspot

import (
	"context"
	"fmt"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/scan"
)

// A virtual thread that waits has its frames in the heap, in a list of stack
// chunks that its continuation holds, the innermost first. When it runs again they
// return to a stack a few at a time (runtime/continuationFreezeThaw.cpp).
const (
	virtualThreadClass = "java.lang.VirtualThread"
	continuationClass  = "jdk.internal.vm.Continuation"
)

// byAddress finds objects without an index, since the place of one is its address.
type byAddress struct{ *Source }

func (f byAddress) Find(addr heap.Addr) (heap.Object, bool) {
	if addr == 0 {
		return heap.Object{}, false
	}
	o, err := f.Object(heap.Place(addr))
	return o, err == nil
}

func (s *Source) objects() *heap.Heap {
	return &heap.Heap{Catalog: s.catalog, Finder: byAddress{s}, Encoding: &s.encoding}
}

// chunkStack returns the part of a stack chunk that holds frames. They follow its fields.
func (s *Source) chunkStack(chunk heap.Object) core.Range {
	h := s.objects()
	fields := s.catalog.Class(chunk.Class).Size
	words := func(name string) int64 { return h.Get(chunk, name).Int() }
	at := func(word int64) core.Addr {
		return core.Addr(chunk.Addr) + core.Addr(min(fields+heap.Bytes(max(word, 0))*wordSize, chunk.Size))
	}
	// Up to JDK 22 the chunk gives the size of its outermost frame's arguments instead of its bottom.
	bottom := words("size") - words("argsize")
	if _, ok := h.Field(chunk.Class, "bottom"); ok {
		bottom = words("bottom")
	}
	return core.Range{Start: at(words("sp")), End: at(bottom)}
}

// mountedOn returns the virtual thread that a JavaThread carries, whose own object is carrier.
func (l *threadList) mountedOn(thread core.Addr, carrier heap.Addr) (heap.Object, bool) {
	if !l.r.has("JavaThread::_vthread") {
		return heap.Object{}, false
	}
	current := l.s.oopField(l.r, thread, "JavaThread::_vthread")
	if l.r.err = nil; current == carrier {
		return heap.Object{}, false
	}
	return byAddress{l.s}.Find(current)
}

// addChunks adds the frames that a virtual thread has in the heap to the current thread.
func (l *threadList) addChunks(thread heap.Object) {
	h, seen := l.s.objects(), map[heap.Addr]bool{}
	chunk, ok := h.Follow(thread, "cont", "tail")
	for ; ok && !seen[chunk.Addr] && l.current().Note == ""; chunk, ok = h.Follow(chunk, "parent") {
		seen[chunk.Addr] = true
		if stack := l.s.chunkStack(chunk); stack.Len() > 0 {
			l.addTrace(l.unwind(l.caller(stack.Start), stack.End, true))
		}
	}
}

// checkWhole adds a note to a virtual thread whose stack does not begin at its continuation.
func (l *threadList) checkWhole() {
	thread := l.current()
	if n := len(thread.Frames); thread.Note == "" && (n == 0 || l.out.Frames[thread.Frames[n-1]].Class != continuationClass) {
		thread.Note = "its frames were moving between the heap and a stack, so some are missing"
	}
}

// addUnmounted adds the virtual threads that wait. The VM keeps no list of
// them, so this passes over the heap of a program that has used any.
func (l *threadList) addUnmounted(ctx context.Context) error {
	r, h := l.r, l.s.objects()
	class := h.BootClass(virtualThreadClass)
	if class == heap.NoClass || int64(r.u8(l.s.klass(class)+r.offset("InstanceKlass::_init_state"))) < r.constant("InstanceKlass::being_initialized") {
		return nil
	}
	_, err := scan.Run(ctx, l.s, scan.Job[[]heap.Header]{
		Task: "finding virtual threads", Want: h.Exactly(class),
		Begin: func(found *[]heap.Header, _ int) { *found = (*found)[:0] },
		Visit: func(found *[]heap.Header, b scan.Batch) { *found = append(*found, b.Headers...) },
		Commit: func(found *[]heap.Header, _ scan.Chunk) error {
			for _, header := range *found {
				if thread, ok := h.Find(header.Addr); ok && !l.listed[thread.Addr] && l.waits(thread) {
					l.begin(thread.Addr)
					l.addChunks(thread)
					l.checkWhole()
				}
			}
			return nil
		},
	})
	if err != nil {
		return fmt.Errorf("find the virtual threads: %w", err)
	}
	return nil
}

// waits reports whether a virtual thread has run, and has not ended.
func (l *threadList) waits(thread heap.Object) bool {
	h := l.s.objects()
	chunk, ok := h.Follow(thread, "cont", "tail")
	return ok && (l.s.chunkStack(chunk).Len() > 0 || h.Get(chunk, "parent").Addr() != 0)
}
