package hotspot

import "github.com/heapscan/heapscan/core"

// openParallel reads a heap of two generations (gc/parallel), in which each space is contiguous.
func openParallel(*reader, flags, core.Addr) collector {
	return collector{name: "Parallel", regions: func(_ *Source, r *reader) []region {
		young, old := r.static("ParallelScavengeHeap::_young_gen"), r.static("ParallelScavengeHeap::_old_gen")
		return append(youngRegions(r, "PSYoungGen", "MutableSpace", young),
			readRegion(r, "MutableSpace", r.field(old, "PSOldGen::_object_space"), oldSpace))
	}}
}
