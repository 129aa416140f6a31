package hotspot

import (
	"slices"

	"github.com/heapscan/heapscan/core"
)

// Up to JDK 19, G1 leaves dead objects in its old regions, even after a full
// collection and even if their class is unloaded. Below a region's "previous top
// at mark start" (TAMS), an object is alive only if the last completed marking
// set its bit. The JVM's own histogram goes by that, and so does this reader.
//
// The tables give neither the bitmap nor TAMS, so both are found by their form
// (gc/g1/g1ConcurrentMark.hpp, heapRegion.hpp). If that fails, the regions are
// walked object by object, and the dead are counted too.

// markG1Regions sets the marked part of each region. The structures are those of the regions, in the same order.
func (s *Source) markG1Regions(collectedHeap core.Addr, structures []core.Addr, regions []region) {
	r := s.vm.reader()
	if s.collecting { // the pause may be changing the marks
		return
	}
	marks := findPreviousBitmap(r, collectedHeap)
	if marks == nil {
		return
	}
	tops := findPreviousTops(r, structures, regions)
	if r.err != nil || tops == nil {
		return
	}
	// A live object that seems dead shows that something else was found.
	for _, thread := range r.javaThreads() {
		at := core.Addr(s.oopField(r, thread, "JavaThread::_threadObj"))
		i := slices.IndexFunc(regions, func(g region) bool { return g.used.Contains(at) })
		if i >= 0 && regions[i].kind&single == 0 && at < tops[i] && marks.next(at, tops[i]) != at {
			return
		}
	}
	isImmortal := g1Immortal(r)
	for i := range regions {
		if g := &regions[i]; g.kind&single == 0 && !isImmortal(structures[i]) && marks.isHeld(core.Range{Start: g.used.Start, End: tops[i]}) {
			g.marks, g.markedEnd = marks, tops[i]
		}
	}
}

// findPreviousBitmap looks for the G1ConcurrentMark among the things that the heap
// points to. It points back to the heap, and has two bitmaps. They are followed by
// a run of pointers to them, which ends with the previous one and the next one.
func findPreviousBitmap(r *reader, collectedHeap core.Addr) *liveMap {
	const markWords, maxHeapWords = 64, 1 << 10
	reserved := collectedHeap + r.offset("CollectedHeap::_reserved")
	start, words := r.field(reserved, "MemRegion::_start"), r.field(reserved, "MemRegion::_word_size")
	for _, mark := range r.pointers(collectedHeap, int64(min(r.sizeOf("G1CollectedHeap")/wordSize, maxHeapWords))) {
		if r.word(mark+wordSize) != collectedHeap {
			continue
		}
		var bitmaps []core.Addr
		pointee := func(at core.Addr) int { // a bitmap may begin with a virtual table
			return slices.IndexFunc(bitmaps, func(b core.Addr) bool { return b == r.word(at) || b == r.word(at)+wordSize })
		}
		for at := mark; at < mark+markWords*wordSize; at += wordSize {
			if len(bitmaps) < 2 {
				if r.word(at) == start && r.word(at+wordSize) == words {
					bitmaps = append(bitmaps, at)
				}
			} else if previous := pointee(at); previous >= 0 && pointee(at+wordSize) == 1-previous && pointee(at+2*wordSize) < 0 {
				return readG1Bitmap(r.vm, bitmaps[previous])
			}
		}
	}
	return nil
}

// readG1Bitmap reads the heap's start and words, a shift and, a little later, where the bits are and their number.
func readG1Bitmap(v *vm, bitmap core.Addr) *liveMap {
	const firstWord, lastWord = 3, 8
	words, shift := v.word(bitmap+wordSize), uint8(v.word(bitmap+2*wordSize))
	for at := bitmap + firstWord*wordSize; at <= bitmap+lastWord*wordSize; at += wordSize {
		if v.word(at+wordSize) == words>>shift {
			return newLiveMap(v, v.word(bitmap), v.word(at), shift)
		}
	}
	return nil
}

// findPreviousTops returns each region's previous TAMS. It and the next TAMS are the
// last two neighbouring words of a HeapRegion that lie between bottom and top in every one.
func findPreviousTops(r *reader, structures []core.Addr, regions []region) []core.Addr {
	const maxWords = 128
	count := int(min(r.sizeOf("HeapRegion")/wordSize, maxWords))
	words, outside := make([][]core.Addr, len(regions)), make([]bool, count)
	for i, g := range regions {
		words[i] = r.pointers(structures[i], int64(count))
		for j, word := range words[i] {
			outside[j] = outside[j] || g.kind&single == 0 && (word < g.used.Start || word > g.used.End)
		}
	}
	for j := count - 2; j > int(r.offset("HeapRegion::_top")/wordSize) && r.err == nil; j-- {
		if !outside[j] && !outside[j+1] {
			tops := make([]core.Addr, len(regions))
			for i := range tops {
				tops[i] = words[i][j]
			}
			return tops
		}
	}
	return nil
}

// g1Immortal returns a test for a region of archived objects, which are alive
// whatever the bitmap says. From JDK 16 that holds only for closed ones, whose tag is odd.
func g1Immortal(r *reader) func(structure core.Addr) bool {
	mask, ok := r.constants["HeapRegionType::ArchiveMask"]
	if !ok {
		return func(core.Addr) bool { return false }
	}
	if r.has("G1CollectedHeap::_archive_set") {
		mask |= 1
	}
	tagAt := g1TagOffset(r, "")
	return func(structure core.Addr) bool { return int64(r.u32(structure+tagAt))&mask == mask }
}
