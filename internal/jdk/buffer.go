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
	View                    // another buffer's or a memory segment's: a slice or a duplicate
	Native                  // native code's, wrapped through JNI
	Freed                   // none any more: its cleaner has run
)

// Buffer returns the origin and capacity of an instance of [DirectBuffer].
func (r *Reader) Buffer(o heap.Object) (Memory, heap.Bytes) {
	capacity := heap.Bytes(max(0, r.Get(o, "capacity").Int()))
	cleaner, owns := r.Follow(o, "cleaner")
	switch {
	case owns && r.Get(cleaner, "next").Addr() == cleaner.Addr:
		return Freed, capacity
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
