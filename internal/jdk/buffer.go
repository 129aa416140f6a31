package jdk

import (
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// DirectBuffer names the class of byte buffers outside the heap.
const DirectBuffer = "java.nio.DirectByteBuffer"

// Memory says whose memory a direct buffer stands for.
type Memory uint8

// The origins of a direct buffer's memory.
const (
	Allocated Memory = iota // its own, from allocateDirect; it counts against MaxDirectMemorySize
	Mapped                  // a file
	Native                  // native code's, wrapped through JNI
	View                    // another buffer's or a memory segment's: a slice or a duplicate
)

// String returns "allocated", "mapped", "native" or "view".
func (m Memory) String() string { return [...]string{"allocated", "mapped", "native", "view"}[m] }

// Buffer returns the origin and capacity of an instance of [DirectBuffer].
// The capacity is zero once its cleaner has freed the memory.
func (r *Reader) Buffer(o heap.Object) (Memory, heap.Bytes) {
	capacity := heap.Bytes(max(0, r.Get(o, "capacity").Int()))
	cleaner, owns := r.Follow(o, "cleaner")
	if owns && r.Get(cleaner, "next").Addr() == cleaner.Addr {
		capacity = 0
	}
	switch {
	case owns && r.isDeallocator(cleaner):
		return Allocated, capacity
	case owns:
		return Mapped, capacity
	case r.Get(o, "att").Addr()|r.Get(o, "viewedBuffer").Addr()|r.Get(o, "segment").Addr() != 0:
		return View, capacity
	default:
		return Native, capacity
	}
}

func (r *Reader) isDeallocator(cleaner heap.Object) bool {
	action, ok := r.Follow(cleaner, "thunk")
	return ok && strings.HasSuffix(r.Class(action.Class).Name, "$Deallocator")
}
