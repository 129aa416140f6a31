package hotspot

import (
	"slices"

	"github.com/heapscan/heapscan/core"
)

// openG1 reads a heap of equal regions (gc/g1). A humongous object begins at the
// bottom of one and may run on through the next.
func openG1(_ *reader, _ flags, collectedHeap core.Addr) collector {
	return collector{name: "G1", leavesDead: true, regions: func(s *Source, r *reader) []region {
		prefix := "G1" // of the types' names, from JDK 23
		if !r.has("G1HeapRegion::_top") {
			prefix = ""
		}
		table := collectedHeap + r.offset("G1CollectedHeap::_hrm") + r.offset(prefix+"HeapRegionManager::_regions")
		read, spaceOf := regionReader(r, prefix+"HeapRegion"), g1Spaces(r, prefix)
		structures := r.pointers(r.field(table, "G1HeapRegionTable::_base"), int64(r.field(table, "G1HeapRegionTable::_length")))
		structures = slices.DeleteFunc(structures, func(at core.Addr) bool { return at == 0 }) // never committed
		regions := make([]region, 0, len(structures))
		for _, at := range structures {
			g := read(at, spaceOf(at))
			if g.space == humongousSpace || g.used.Len() > g.capacity { // JDK 8 puts the top after the object
				g.kind = single | allocating
			}
			regions = append(regions, g)
		}
		s.markG1Regions(collectedHeap, structures, regions)
		return regions
	}}
}

// g1Spaces returns a function that names the space of a region. JDK 8 does not export that.
func g1Spaces(r *reader, prefix string) func(region core.Addr) string {
	if !r.has(prefix + "HeapRegion::_type") {
		return func(core.Addr) string { return wholeSpace }
	}
	tagAt := g1TagOffset(r, prefix)
	constant := func(name string) uint32 { return uint32(r.constant(prefix + "HeapRegionType::" + name)) }
	free, eden, survivor, humongous := constant("FreeTag"), constant("EdenTag"), constant("SurvTag"), constant("HumongousMask")
	return func(region core.Addr) string {
		switch tag := r.u32(region + tagAt); {
		case tag == free:
			return freeSpace
		case tag == eden:
			return edenSpace
		case tag == survivor:
			return survivorSpace
		case tag&humongous != 0:
			return humongousSpace
		default:
			return oldSpace
		}
	}
}

func g1TagOffset(r *reader, prefix string) core.Addr {
	return r.offset(prefix+"HeapRegion::_type") + r.offset(prefix+"HeapRegionType::_tag")
}
