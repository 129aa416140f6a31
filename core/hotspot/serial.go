package hotspot

import "github.com/heapscan/heapscan/core"

// openSerial reads a heap of two generations (gc/serial), in which each space is contiguous.
func openSerial(collectedHeap core.Addr) collector {
	return collector{name: "Serial", regions: func(_ *Source, r *reader) []region {
		var young, old core.Addr
		if r.has("GenCollectedHeap::_gens") {
			generations := collectedHeap + r.offset("GenCollectedHeap::_gens")
			young, old = r.ptr(generations), r.ptr(generations+wordSize)
		} else {
			young, old = r.field(collectedHeap, "SerialHeap::_young_gen"), r.field(collectedHeap, "SerialHeap::_old_gen")
		}
		return append(youngRegions(r, "DefNewGeneration", "ContiguousSpace", young),
			readRegion(r, "ContiguousSpace", r.field(old, "TenuredGeneration::_the_space"), oldSpace))
	}}
}
