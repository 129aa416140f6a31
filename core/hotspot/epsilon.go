package hotspot

import "github.com/heapscan/heapscan/core"

// openEpsilon reads the one space of the collector that never collects (gc/epsilon).
func openEpsilon(_ *reader, _ flags, collectedHeap core.Addr) collector {
	return collector{name: "Epsilon", regions: func(_ *Source, r *reader) []region {
		return []region{readRegion(r, "ContiguousSpace", r.field(collectedHeap, "EpsilonHeap::_space"), wholeSpace)}
	}}
}
