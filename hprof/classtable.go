package hprof

import (
	"math"
	"math/bits"

	"github.com/heapscan/heapscan/heap"
)

// classSlot is all that the decoder needs to know of a class, in a quarter of a cache line.
type classSlot struct {
	key    uint64 // the class's id in the dump; zero in an empty slot
	class  heap.ClassID
	length uint16 // of an instance's values in the dump, or one of the marks below
	words  uint16 // an instance's shallow size in units of 8 bytes, where length is no mark
}

const (
	lengthArray = math.MaxUint16     // the class is an array of references
	lengthOther = math.MaxUint16 - 1 // its instances take the decoder's general path
)

// classTable is a hash table with linear probing, sparse enough that a probe seldom needs a second.
type classTable struct {
	slots []classSlot
	shift uint
}

func newClassTable(classes int) classTable {
	const slotsPerClass = 4
	log := bits.Len(uint(classes*slotsPerClass) | 1)
	return classTable{slots: make([]classSlot, 1<<log), shift: uint(64 - log)}
}

// spread is Fibonacci hashing: the top bits of the result are the hash.
func spread(id uint64) uint64 { return id * 0x9E3779B97F4A7C15 }

// find returns the slot of a class id, or the empty one where it would go.
func (t *classTable) find(key uint64) *classSlot {
	for i := spread(key) >> (t.shift & 63); ; i = (i + 1) & uint64(len(t.slots)-1) {
		if slot := &t.slots[i]; slot.key == key || slot.key == 0 {
			return slot
		}
	}
}
