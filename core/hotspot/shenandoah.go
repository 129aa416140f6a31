package hotspot

import "github.com/heapscan/heapscan/core"

// openShenandoah reads a heap of equal regions (gc/shenandoah). The objects of
// the collection set are copied while the program runs, and references to the
// old copies last until the cycle ends.
func openShenandoah(_ *reader, _ flags, collectedHeap core.Addr) collector {
	return collector{name: "Shenandoah", leavesDead: true, regions: func(_ *Source, r *reader) []region {
		const typeName = "ShenandoahHeapRegion"
		state := func(name string) uint32 { return uint32(r.constant(typeName + "::_" + name)) }
		uncommitted, empty, trash := state("empty_uncommitted"), state("empty_committed"), state("trash")
		start, pinnedStart, continued := state("humongous_start"), state("pinned_humongous_start"), state("humongous_cont")
		collected, pinnedCollected := state("cset"), state("pinned_cset")

		read, stateAt := regionReader(r, typeName), r.offset(typeName+"::_state")
		var regions []region
		for _, at := range r.pointers(r.field(collectedHeap, "ShenandoahHeap::_regions"), int64(r.field(collectedHeap, "ShenandoahHeap::_num_regions"))) {
			g := read(at, wholeSpace)
			switch r.u32(at + stateAt) {
			case uncommitted:
				continue
			case empty, trash:
				g.space, g.used.End = freeSpace, g.used.Start
			case start, pinnedStart, continued:
				g.space, g.kind = humongousSpace, single|allocating
			case collected, pinnedCollected:
				g.kind = evacuating
			}
			regions = append(regions, g)
		}
		return regions
	}}
}
