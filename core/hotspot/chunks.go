package hotspot

import (
	"encoding/binary"

	"github.com/heapscan/heapscan/heap"
)

// stackChunkClass holds frames of a virtual thread that is not running
// (oops/instanceStackChunkKlass.hpp). After its fields come size words of stack,
// which are in use from the word sp on, and then a bitmap.
const stackChunkClass = "jdk.internal.vm.StackChunk"

// chunkRefs returns what the frames in a stack chunk may hold.
func (s *Source) chunkRefs(chunk heap.Object) []heap.Addr {
	h := heap.Heap{Catalog: s.catalog, Encoding: &s.encoding}
	stack := chunk.Record[min(int(h.Class(chunk.Class).Size), len(chunk.Record)):]
	end := min(h.Get(chunk, "size").Int(), int64(len(stack)/wordSize))
	var refs []heap.Addr
	// Compiled code may keep a reference in the frame pointer, which is saved just before the first frame.
	const savedWords = 2
	for i := max(0, h.Get(chunk, "sp").Int()-savedWords); i < end; i++ {
		refs = s.appendPossibleRefs(refs, binary.LittleEndian.Uint64(stack[i*wordSize:]))
	}
	return refs
}
