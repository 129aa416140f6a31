package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// collector is what differs between garbage collectors.
type collector struct {
	name string
	// regions lists the parts of the heap, in any order.
	regions func(*Source, *reader) []region
	// leavesDead is set if dead objects can stay in the heap after their class is unloaded.
	leavesDead bool

	// A collector that records moves outside the objects sets both of these.
	// Any other leaves the new address in the mark of the old copy.
	resolve func(heap.Addr) heap.Addr // see [heap.Encoding.Resolve]
	moved   func(core.Addr) bool      // whether an object in an [evacuating] region has a newer copy
}

// region is a part of the heap that is filled with objects from its start.
type region struct {
	used     core.Range
	capacity int64
	space    string // the name under which it is reported
	kind     spanKind

	// If marks is set, it says which of the objects before markedEnd are alive.
	marks     *liveMap
	markedEnd core.Addr
}

// spanKind is [heap.Span.Kind].
type spanKind uint32

const (
	// alignmentBits hold the logarithm of the objects' alignment, where that exceeds the JVM's own.
	alignmentBits spanKind = 1<<5 - 1

	single     spanKind = 1 << (iota + 4) // one large object
	marked                                // only the objects in the [liveMap] count
	evacuating                            // its objects may have newer copies elsewhere
	allocating                            // a thread may have been given room for an object that it has not made yet
	receiving                             // a collector's threads may have left a buffer half filled
)

// collectors is in the order of precedence of the options that select them.
var collectors = []struct {
	flag string
	open func(r *reader, f flags, collectedHeap core.Addr) collector
}{
	{"UseConcMarkSweepGC", refuseCMS},
	{"UseG1GC", openG1},
	{"UseZGC", openZ},
	{"UseShenandoahGC", openShenandoah},
	{"UseEpsilonGC", openEpsilon},
	{"UseParallelGC", openParallel},
}

func findCollector(r *reader, f flags, collectedHeap core.Addr) collector {
	for _, c := range collectors {
		if f.on(r, c.flag) {
			return c.open(r, f, collectedHeap)
		}
	}
	return openSerial(collectedHeap) // JDK 8 need not set its flag
}

func refuseCMS(r *reader, _ flags, _ core.Addr) collector {
	r.failf("the JVM ran the CMS collector, whose heap cannot be read from a core: take an HPROF dump instead")
	return collector{}
}

// The names of spaces.
const (
	edenSpace      = "eden"
	survivorSpace  = "survivor"
	oldSpace       = "old"
	humongousSpace = "humongous"
	freeSpace      = "free"
	wholeSpace     = "heap"
)

// readRegion reads a structure of the named type with the fields _bottom, _top and _end.
func readRegion(r *reader, typeName string, at core.Addr, space string) region {
	return regionReader(r, typeName)(at, space)
}

// regionReader is [readRegion] for many of one type.
func regionReader(r *reader, typeName string) func(at core.Addr, space string) region {
	bottomAt, topAt, endAt := r.offset(typeName+"::_bottom"), r.offset(typeName+"::_top"), r.offset(typeName+"::_end")
	return func(at core.Addr, space string) region {
		bottom := r.ptr(at + bottomAt)
		g := region{used: core.Range{Start: bottom, End: r.ptr(at + topAt)}, capacity: int64(r.ptr(at+endAt) - bottom), space: space}
		if space == edenSpace || space == wholeSpace {
			g.kind = allocating
		}
		return g
	}
}

// youngRegions reads the three spaces of a young generation.
func youngRegions(r *reader, generationType, spaceType string, young core.Addr) []region {
	read := regionReader(r, spaceType)
	return []region{
		read(r.field(young, generationType+"::_eden_space"), edenSpace),
		read(r.field(young, generationType+"::_from_space"), survivorSpace),
		read(r.field(young, generationType+"::_to_space"), survivorSpace),
	}
}
