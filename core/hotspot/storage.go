package hotspot

import (
	"debug/elf"
	"math/bits"
	"slices"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// An OopStorage holds references from native code (gc/shared/oopStorage.hpp).
// The tables omit its fields, which are the same from JDK 11 to 25. It has a name
// and an array of blocks. A block has 64 references, a bit for each that is in
// use, and a pointer back to the storage, which serves as a check.
const (
	storageArrayAt = 8

	storageCountAt  = 8 // in the array
	storageBlocksAt = 24

	blockCapacity = 64
	blockInUseAt  = blockCapacity * wordSize
	blockOwnerAt  = blockInUseAt + wordSize
)

func storageName(r *reader, storage core.Addr) string { return r.cString(r.ptr(storage)) }

func (s *Source) storageRefs(r *reader, storage core.Addr) []heap.Addr {
	array := r.ptr(storage + storageArrayAt)
	var refs []heap.Addr
	for _, block := range r.pointers(array+storageBlocksAt, int64(r.u64(array+storageCountAt))) {
		if r.ptr(block+blockOwnerAt) != storage {
			r.failf("the storage of references at %s has an unknown form", storage)
			break
		}
		for inUse := r.u64(block + blockInUseAt); inUse != 0; inUse &= inUse - 1 {
			if addr := s.handle(r, block+core.Addr(bits.TrailingZeros64(inUse))*wordSize); addr != 0 {
				refs = append(refs, addr)
			}
		}
	}
	return refs
}

// findStorages returns every OopStorage, given that of the JNI globals. The
// tables omit the array that lists them (gc/shared/oopStorageSet.hpp). It is
// the longest run of storages, in the library's data, that includes the given one.
func findStorages(r *reader, jni core.Addr) []core.Addr {
	const maxStorages = 64
	var best []core.Addr
	for _, segment := range r.library.Segments(elf.PF_W) {
		for _, held := range r.mem.Process().HeldWithin(segment) {
			start := alignUp(held.Start, wordSize)
			words := r.pointers(start, max(0, int64(held.End-start))/wordSize)
			for i, word := range words {
				if word != jni {
					continue
				}
				first, end := i, i+1
				for first > max(0, i-maxStorages) && isStorage(r, words[first-1]) {
					first--
				}
				for end < min(len(words), i+maxStorages) && isStorage(r, words[end]) {
					end++
				}
				if end-first > len(best) {
					best = words[first:end]
				}
			}
		}
	}
	best = slices.Compact(slices.Sorted(slices.Values(best)))
	if !slices.ContainsFunc(best, func(storage core.Addr) bool { return storageName(r, storage) == "VM Global" }) {
		r.failf("the list of the VM's storages was not found")
	}
	return best
}

// isStorage reports whether a word points to a name and to an array with room for its blocks.
func isStorage(r *reader, word core.Addr) bool {
	if r.err != nil || word == 0 {
		return false
	}
	defer func() { r.err = nil }() // most words point nowhere
	name, array := r.bytes(r.ptr(word), 1), r.ptr(word+storageArrayAt)
	room, count := r.u64(array), r.u64(array+storageCountAt)
	if r.err != nil || name[0] < 'A' || name[0] > 'Z' || room == 0 || count > room || room > 1<<32 {
		return false
	}
	return count == 0 || r.ptr(r.ptr(array+storageBlocksAt)+blockOwnerAt) == word
}
