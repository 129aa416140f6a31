// Package hprof reads and writes HPROF, the format of JVM heap dumps.
//
// [Open] makes a [heap.Source] of a dump by HotSpot, jhsdb, Android or the old
// profiling agent. The package does not decompress, number objects or find
// them by address.
//
// A file is a header and a series of records, each with a tag and a length.
// The records that hold the heap are filled with sub-records, which have a tag
// but no length. All numbers are big-endian and unaligned. The codes of value
// types are those of [heap.Type].
package hprof

// Magic begins every HPROF file. A version digit and a NUL follow, then the u4
// size of an id and the u8 time in milliseconds.
const Magic = "JAVA PROFILE 1.0."

const (
	fileHeaderSize   = len(Magic) + 2 + 4 + 8
	recordHeaderSize = 9 // u1 tag, u4 time offset, u4 length of the body
)

// The tags of records, with their bodies.
const (
	tagUTF8            = 0x01 // id, text
	tagLoadClass       = 0x02 // u4 class serial, id class, u4 trace serial, id name
	tagFrame           = 0x04 // id frame, id method, id signature, id file, u4 class serial, i4 line
	tagTrace           = 0x05 // u4 trace serial, u4 thread serial, u4 n, n frame ids
	tagHeapDump        = 0x0C // sub-records: a whole dump
	tagHeapDumpSegment = 0x1C // sub-records: part of a dump
	tagHeapDumpEnd     = 0x2C // empty; follows a dump's last segment
)

// The tags of sub-records, with their bodies.
const (
	subRootJNIGlobal   = 0x01 // id, id of the handle
	subRootJNILocal    = 0x02 // id, u4 thread serial, u4 frame depth
	subRootJavaFrame   = 0x03 // id, u4 thread serial, u4 frame depth
	subRootNativeStack = 0x04 // id, u4 thread serial
	subRootStickyClass = 0x05 // id
	subRootThreadBlock = 0x06 // id, u4 thread serial
	subRootMonitor     = 0x07 // id
	subRootThread      = 0x08 // id, u4 thread serial, u4 trace serial
	subRootUnknown     = 0xFF // id

	// id, u4 trace, ids of the superclass, loader, signers, protection domain and
	// two reserved, u4 instance size, then three lists that begin with a u2 count:
	// constants (u2 index, u1 type, value), statics (id name, u1 type, value) and
	// the class's own fields (id name, u1 type).
	subClass          = 0x20
	subInstance       = 0x21 // id, u4 trace, id class, u4 length, own values and then each superclass's
	subObjectArray    = 0x22 // id, u4 trace, u4 n, id class, n ids
	subPrimitiveArray = 0x23 // id, u4 trace, u4 n, u1 type, n values
)

// The tags of the sub-records that Android adds.
const (
	subRootInternedString   = 0x89 // id
	subRootFinalizing       = 0x8A // id
	subRootDebugger         = 0x8B // id
	subRootReferenceCleanup = 0x8C // id
	subRootVMInternal       = 0x8D // id
	subRootJNIMonitor       = 0x8E // id, u4 thread serial, u4 frame depth
	subUnreachable          = 0x90 // id; not a root
	subPrimitiveArrayNoData = 0xC3 // as subPrimitiveArray, without the values
	subHeapInfo             = 0xFE // u4 heap, id name
)

// lineNative is the line number of a frame in a native method.
const lineNative = -3
