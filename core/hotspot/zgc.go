package hotspot

import (
	"encoding/binary"
	"math/bits"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// ZGC (gc/z) keeps objects in pages of three sizes, which it knows by their
// offset in the heap. Tables with a slot for each granule of 2 MiB lead from an
// offset to its page, and to the record of where that page's objects have moved.
//
// A reference carries colour bits, which say whether it may predate the last
// move. It is put right when the program next loads it, which may be never. So
// stale references are the rule, even between collections.
//
// There are two kinds: see [zSingle] and [zGenerations]. JDK 21 has both, and
// begins the names of the first kind's types with X.
type zgc struct {
	*vm
	prefix    string
	heap      core.Addr // the ZHeap
	globals   core.Addr
	base      core.Addr // the address of offset zero
	pages     zTable
	tables    []zTable // of forwardings
	startAt   core.Addr
	shiftAt   core.Addr
	lengthAt  core.Addr
	entriesAt core.Addr
	usersAt   core.Addr
}

const zGranuleShift = 21

// zTable is a ZGranuleMap.
type zTable struct {
	length int64
	slots  core.Addr
}

func readZTable(r *reader, at core.Addr) zTable {
	return zTable{length: int64(r.u64(at)), slots: r.ptr(at + wordSize)}
}

func openZ(r *reader, f flags, collectedHeap core.Addr) collector {
	z := &zgc{vm: r.vm, prefix: "Z"}
	if r.has("XHeap::_page_table") && !f.on(r, "ZGenerational") {
		z.prefix = "X"
	}
	offset := func(name string) core.Addr { return r.offset(z.prefix + name) }
	if !r.has(z.prefix + "Forwarding::_entries") {
		r.failf("the JVM ran an experimental ZGC, whose heap cannot be read from a core: take an HPROF dump instead")
	}
	z.heap = collectedHeap + offset("CollectedHeap::_heap")
	z.globals = r.ptr(offset("GlobalsForVMStructs::_instance_p"))
	z.pages = readZTable(r, z.heap+offset("Heap::_page_table")+offset("PageTable::_map"))
	z.startAt = offset("Forwarding::_virtual") + offset("VirtualMemory::_start")
	z.shiftAt, z.usersAt = offset("Forwarding::_object_alignment_shift"), offset("Forwarding::_ref_count")
	z.lengthAt = offset("Forwarding::_entries") + offset("AttachedArrayForForwarding::_length")
	z.entriesAt = alignUp(r.sizeOf(z.prefix+"Forwarding"), wordSize)

	c := collector{name: "ZGC", leavesDead: true, regions: z.regions, moved: z.moved}
	if r.has(z.prefix + "Heap::_forwarding_table") {
		c.resolve = newZSingle(r, z).resolve
	} else {
		c.name, c.resolve = "generational ZGC", newZGenerations(r, z).resolve
	}
	return c
}

// global returns a variable such as ZAddressOffsetMask, named without its prefix.
func (z *zgc) global(r *reader, name string) uint64 {
	return r.u64(r.field(z.globals, z.prefix+"GlobalsForVMStructs::_"+z.prefix+name))
}

func (z *zgc) regions(s *Source, r *reader) []region {
	offset := func(name string) core.Addr { return r.offset(z.prefix + name) }
	typeAt, topAt, virtualAt := offset("Page::_type"), offset("Page::_top"), offset("Page::_virtual")
	startAt, hasSize := virtualAt+offset("VirtualMemory::_start"), r.has(z.prefix+"VirtualMemory::_size")
	limitAt := virtualAt + r.offset(z.prefix+"VirtualMemory::_size", z.prefix+"VirtualMemory::_end")
	medium := r.constant(z.prefix+"PageTypeMedium", "ZPageType::medium")
	large := r.constant(z.prefix+"PageTypeLarge", "ZPageType::large")
	mediumAlignment := zMediumAlignmentShift(r.u64(s.flags["MaxHeapSize"]))

	var regions []region
	for _, page := range z.listPages(r) {
		start, capacity := r.ptr(page+startAt), r.ptr(page+limitAt)
		if !hasSize {
			capacity -= start
		}
		g := region{
			used:     core.Range{Start: z.base + start, End: z.base + r.ptr(page+topAt)},
			capacity: int64(capacity), space: "small pages", kind: allocating,
		}
		switch int64(r.u8(page + typeAt)) {
		case medium:
			g.space, g.kind = "medium pages", allocating|mediumAlignment
		case large:
			g.space, g.kind = "large pages", allocating|single
		}
		if _, _, leaving := z.inUseForwarding(start); leaving {
			g.kind |= evacuating
		}
		regions = append(regions, g)
	}
	return regions
}

// listPages reads the table of pages, which has millions of slots and is nearly empty.
func (z *zgc) listPages(r *reader) []core.Addr {
	const slotsAtOnce = 1 << 13
	var pages []core.Addr
	var previous core.Addr
	for first := int64(0); first < z.pages.length && r.err == nil; first += slotsAtOnce {
		slots := r.bytes(z.pages.slots+core.Addr(first)*wordSize, min(slotsAtOnce, z.pages.length-first)*wordSize)
		for ; len(slots) >= wordSize; slots = slots[wordSize:] {
			if page := core.Addr(binary.LittleEndian.Uint64(slots)); page != 0 && page != previous {
				pages, previous = append(pages, page), page
			}
		}
	}
	return pages
}

// zMediumAlignmentShift works out what the tables give as zero (gc/z/zHeuristics.cpp). The largest
// medium page is a 32nd of the heap, as a power of two up to 32 MiB, and holds at most 2^13 objects.
func zMediumAlignmentShift(maxHeap uint64) spanKind {
	const largestPage, objectsShift = 32 << 20, 13
	page := min(max(maxHeap/32, 1<<zGranuleShift), largestPage)
	return spanKind(bits.Len64(page) - 1 - objectsShift)
}

// forwarding returns the ZForwarding for an offset in a table, or zero.
func (z *zgc) forwarding(table zTable, offset core.Addr) core.Addr {
	granule := offset >> zGranuleShift
	if int64(granule) >= table.length {
		return 0
	}
	return z.word(table.slots + granule*wordSize)
}

// inUseForwarding finds the forwarding of a page that is being emptied. Once that is done the
// forwarding has no users, and whatever page is then at its offset is a new one.
func (z *zgc) inUseForwarding(offset core.Addr) (forwarding core.Addr, inPlace, found bool) {
	for _, table := range z.tables {
		if forwarding := z.forwarding(table, offset); forwarding != 0 {
			if users := int32(z.word(forwarding + z.usersAt)); users != 0 {
				return forwarding, users < 0, true
			}
		}
	}
	return 0, false, false
}

func (z *zgc) moved(at core.Addr) bool {
	forwarding, inPlace, found := z.inUseForwarding(at - z.base)
	return found && !inPlace && z.forward(forwarding, at-z.base) != at-z.base
}

// forward returns the present offset of an object, by a ZForwarding that may be null.
//
// Its entries are a hash table with linear probing. In an entry, bit 0 says that
// it is in use, bits 1 to 45 are the new offset, and the rest is the object's
// old position in its page, in units of the page's alignment.
func (z *zgc) forward(forwarding, offset core.Addr) core.Addr {
	const offsetBits, maxProbes = 45, 1 << 12
	if forwarding == 0 {
		return offset
	}
	position := (offset - z.word(forwarding+z.startAt)) >> uint8(z.word(forwarding+z.shiftAt))
	length, slot := z.word(forwarding+z.lengthAt), core.Addr(wangHash(uint32(position)))
	for range min(length, maxProbes) {
		entry := z.word(forwarding + z.entriesAt + slot&(length-1)*wordSize)
		if entry&1 == 0 {
			break
		}
		if entry>>(1+offsetBits) == position {
			return entry >> 1 & (1<<offsetBits - 1)
		}
		slot++
	}
	return offset
}

// wangHash is Thomas Wang's hash32shift ("Integer Hash Function", 1997).
func wangHash(key uint32) uint32 {
	key = ^key + key<<15
	key ^= key >> 12
	key += key << 2
	key ^= key >> 4
	key *= 2057
	return key ^ key>>16
}

// zSingle is ZGC with one generation, from JDK 15 to 23. The heap is mapped once
// for each colour, and the colour is the bits of a reference above the offset.
// The addresses reported are those of the colour that is good at present.
type zSingle struct {
	*zgc
	offsetMask, staleMask core.Addr
}

func newZSingle(r *reader, z *zgc) zSingle {
	z.base = core.Addr(z.global(r, "AddressGoodMask"))
	z.tables = []zTable{readZTable(r, z.heap+r.offset(z.prefix+"Heap::_forwarding_table")+r.offset(z.prefix+"ForwardingTable::_map"))}
	return zSingle{z, core.Addr(z.global(r, "AddressOffsetMask")), core.Addr(z.global(r, "AddressWeakBadMask"))}
}

func (z zSingle) resolve(stored heap.Addr) heap.Addr {
	offset := core.Addr(stored) & z.offsetMask
	switch {
	case core.Addr(stored) == offset: // no colour, so no reference
		return 0
	case core.Addr(stored)&z.staleMask != 0:
		offset = z.forward(z.forwarding(z.tables[0], offset), offset)
	}
	return heap.Addr(z.base + offset)
}

// zGenerations is ZGC with two generations, from JDK 21. The colour is the low
// bits of a reference (gc/z/zAddress.hpp). Of bits 12 to 15 just one is set. As
// a number from 0 to 3, its low bit flips when the young generation moves
// objects, and its high bit when the old one does.
type zGenerations struct {
	*zgc
	good int // that number, at present
}

const (
	zRemappedShift  = 12
	zRememberedBits = 0b11 << 4
)

func newZGenerations(r *reader, z *zgc) zGenerations {
	z.base = core.Addr(z.global(r, "AddressOffsetMask") + 1)
	// The generations are not exported. They lie in the ZHeap, the old one first. Each
	// points to the allocator and the table of pages, and then has its table of forwardings.
	const maxHeapSize = 1 << 20
	allocator, pages := z.heap+r.offset("ZHeap::_page_allocator"), z.heap+r.offset("ZHeap::_page_table")
	words := r.pointers(z.heap, int64(min(r.sizeOf("ZHeap"), maxHeapSize)/wordSize))
	for ; len(words) >= 4; words = words[1:] {
		if words[0] == allocator && words[1] == pages {
			z.tables = append(z.tables, zTable{int64(words[2]), words[3]})
		}
	}
	if len(z.tables) != 2 {
		r.failf("this JVM is not supported: its ZGC has %d tables of forwardings, not 2", len(z.tables))
	}
	return zGenerations{z, bits.TrailingZeros64(z.global(r, "PointerLoadGoodMask") >> zRemappedShift)}
}

func (z zGenerations) resolve(stored heap.Addr) heap.Addr {
	colour := bits.TrailingZeros64(uint64(stored) >> zRemappedShift)
	if colour > 3 {
		return 0
	}
	addr := core.Addr(stored) >> zAddressShift(colour)
	if addr < z.base || colour == z.good {
		return heap.Addr(addr)
	}
	offset := addr - z.base
	old, young := z.tables[0], z.tables[1]
	var forwarding core.Addr
	switch colour ^ z.good {
	case 0b01:
		forwarding = z.forwarding(young, offset)
	case 0b10:
		forwarding = z.forwarding(old, offset)
	default: // both have moved objects since, and at most one of them this object
		if stored&zRememberedBits != zRememberedBits {
			forwarding = z.forwarding(young, offset)
		}
		if forwarding == 0 {
			forwarding = z.forwarding(old, offset)
		}
	}
	return heap.Addr(z.base + z.forward(forwarding, offset))
}

// zAddressShift is where the address begins in a reference: on x86-64, just above the bit that is set.
func zAddressShift(colour int) int { return zRemappedShift + colour + 1 }
