package analysis

import (
	"math/bits"
	"runtime"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// hashed is an object with the hash of its contents.
type hashed struct {
	hash     uint64
	retained heap.Bytes
	node     heap.Node
	key      wasteKey
}

// addHashes counts every copy of a value but the first in snapshot order. A
// copy saves what it retains, so an array that strings share counts for none of them.
//
// Contents are equal if their 64-bit hashes are. Among 16 million different
// values, one pair is mistaken for a duplicate in one run of 140,000.
func (w *wasteSearch) addHashes(items []hashed) {
	for run := range slices.Chunk(items, touchRun) {
		w.seen.reserve(len(run))
		w.seen.touch(run)
		for i := range run {
			// The JVM needs its own copies, such as the empty array that is each class's lock.
			if slot, known := w.seen.add(run[i].hash); known && run[i].key.keeper.kind != keptByVM {
				w.addCopy(&run[i], slot)
			}
		}
	}
}

func (w *wasteSearch) addCopy(item *hashed, slot *hashSlot) {
	w.byField.of(&item.key).add(1, item.retained, item.node, item.retained)
	if slot.row == 0 {
		w.byValue = append(w.byValue, wasteSum{wasteKey: item.key, example: item.node})
		slot.row = uint32(len(w.byValue))
	}
	w.byValue[slot.row-1].count++
	w.byValue[slot.row-1].size += item.retained
}

// hashSet is a set of hashes with linear probing. It takes 17 to 34 bytes for each.
type hashSet struct {
	scratch *mapped.Scratch
	slots   []hashSlot // a power of two, or none
	used    int
}

// hashSlot has its hash in halves, so that it needs no padding. It is free if both are zero.
type hashSlot struct {
	high, low uint32
	row       uint32 // one more than the value's position in [wasteSearch.byValue], if it repeats
}

// reserve makes room for n more hashes.
func (s *hashSet) reserve(n int) {
	const fullTenths = 7
	if 10*(s.used+n) <= fullTenths*len(s.slots) {
		return
	}
	old := s.slots
	s.slots, s.used = mapped.Make[hashSlot](s.scratch, 1<<bits.Len(uint(10*(s.used+n)/fullTenths))), 0
	for _, slot := range old {
		if slot.high|slot.low != 0 {
			moved, _ := s.add(uint64(slot.high)<<32 | uint64(slot.low))
			moved.row = slot.row
		}
	}
	mapped.Free(s.scratch, old)
}

// home goes by the high bits, so that growing reads and writes in order.
func (s *hashSet) home(hash uint64) uint64 {
	slot, _ := bits.Mul64(hash, uint64(len(s.slots)))
	return slot
}

// touchRun is few enough slots to stay in the processor's first cache.
const touchRun = 256

// touch reads the slots that the items will need. In a loop without branches
// the cache misses overlap, which in [hashSet.add] they do not.
func (s *hashSet) touch(items []hashed) {
	var sum uint32
	for i := range items {
		sum += s.slots[s.home(items[i].hash)].low
	}
	runtime.KeepAlive(sum)
}

// add returns the slot of a hash, and whether the hash was there before.
func (s *hashSet) add(hash uint64) (*hashSlot, bool) {
	hash = max(hash, 1)
	high, low := uint32(hash>>32), uint32(hash)
	for i := s.home(hash); ; i = (i + 1) & uint64(len(s.slots)-1) {
		switch slot := &s.slots[i]; {
		case slot.high == high && slot.low == low:
			return slot, true
		case slot.high|slot.low == 0:
			slot.high, slot.low = high, low
			s.used++
			return slot, false
		}
	}
}
