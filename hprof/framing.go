package hprof

import "context"

// This file decides where top-level records begin and end when their headers
// cannot be trusted. A length counts once a well-formed header follows it.

// maxSymbolBytes is the longest name: the limit of the class file format (JVMS 4.4.7).
const maxSymbolBytes = 1<<16 - 1

// The tags of records that are skipped: those of the old profiling agent.
const (
	tagUnloadClass = 0x03
	tagAllocSites  = 0x06
	tagHeapSummary = 0x07
	tagStartThread = 0x0A
	tagEndThread   = 0x0B
	tagCPUSamples  = 0x0D
	tagSettings    = 0x0E
)

var isKnownTag = [256]bool{
	tagUTF8: true, tagLoadClass: true, tagUnloadClass: true, tagFrame: true, tagTrace: true,
	tagAllocSites: true, tagHeapSummary: true, tagStartThread: true, tagEndThread: true, tagCPUSamples: true,
	tagSettings: true, tagHeapDump: true, tagHeapDumpSegment: true, tagHeapDumpEnd: true,
}

func isHeapTag(tag byte) bool { return tag == tagHeapDump || tag == tagHeapDumpSegment }

// wellFormed reports whether the header at an offset has a known tag, and a
// length that suits the tag. The body may pass the end of the file.
func (o *outline) wellFormed(at int) bool {
	start, end := o.extent(at)
	length, id := end-start, int(o.ids)
	// counted checks a body of head bytes that end in a count, and then that many entries.
	counted := func(head, entry int) bool {
		return length >= head && (start+head > len(o.data) || length == head+entry*int(be32(o.data[start+head-4:])))
	}
	switch o.data[at] {
	case tagUTF8:
		return length >= id && length <= id+maxSymbolBytes
	case tagLoadClass:
		return length == 8+2*id
	case tagFrame:
		return length == 8+4*id
	case tagTrace:
		return counted(12, id)
	case tagHeapDump, tagHeapDumpSegment:
		return length == 0 || start == len(o.data) || isSubTag[o.data[start]]
	case tagHeapDumpEnd:
		return length == 0
	case tagUnloadClass, tagEndThread:
		return length == 4
	case tagAllocSites:
		return counted(34, 25)
	case tagHeapSummary:
		return length == 24
	case tagStartThread:
		return length == 8+4*id
	case tagCPUSamples:
		return counted(8, 8)
	case tagSettings:
		return length == 6
	default:
		return false
	}
}

// leadsOn reports whether a record can end at an offset: the file ends there,
// or a well-formed header follows, perhaps after a few records of other kinds.
func (o *outline) leadsOn(at int) bool {
	for range runLength {
		switch {
		case at > len(o.data):
			return false
		case len(o.data)-at < recordHeaderSize:
			return at == len(o.data) || isKnownTag[o.data[at]]
		case o.wellFormed(at) || o.holdsHeap(at):
			return true
		case o.data[at] == 0:
			return false
		}
		_, at = o.extent(at)
	}
	return false
}

// beginsRun reports whether well-formed records follow one another from an
// offset: a few of them, or up to the end of the file, or up to credible sub-records.
func (o *outline) beginsRun(at int) bool {
	for n := range runLength {
		if at > len(o.data)-recordHeaderSize {
			return at == len(o.data) && n > 0
		}
		if !o.wellFormed(at) {
			return false
		}
		start, end := o.extent(at)
		if isHeapTag(o.data[at]) && be32(o.data[at+1:]) == 0 && o.ids.beginsRun(o.data[start:], nil) {
			return true
		}
		at = end
	}
	return true
}

// nextRun returns the first offset from at that begins a run of records, or the end of the file.
func (o *outline) nextRun(ctx context.Context, at int) int {
	for ; at < len(o.data) && (at%checkEvery != 0 || ctx.Err() == nil); at++ {
		if isKnownTag[o.data[at]] && o.beginsRun(at) {
			return at
		}
	}
	return len(o.data)
}

// holdsHeap reports whether a record holds sub-records, whatever became of its tag.
func (o *outline) holdsHeap(at int) bool {
	if isHeapTag(o.data[at]) {
		return true
	}
	start, end := o.extent(at)
	body := o.data[start:min(end, len(o.data))]
	if len(body) == 0 || !isSubTag[body[0]] {
		return false
	}
	return (body[0] == subClass || o.current() != nil || !o.wellFormed(at)) && o.ids.beginsRun(body, nil)
}

// chained reports whether a long segment ends at an offset where another
// begins, and returns where that one ends. It reads the file, not the data:
// mapping a page for each segment costs more than all else in opening a dump.
func (o *outline) chained(start, end int) (next int, ok bool) {
	const long = 64 << 10
	if o.file == nil || end-start < long {
		return 0, false
	}
	h := o.header[:]
	if n, _ := o.file.ReadAt(h, int64(end)); n < len(h) { // the data will tell why
		return 0, false
	}
	next = end + recordHeaderSize + int(be32(h[5:]))
	return next, h[0] == tagHeapDumpSegment && be32(h[1:]) == 0 && isSubTag[h[recordHeaderSize]]
}

// heapEnd returns where the sub-records of a record end, and false if the file ends before they do.
func (o *outline) heapEnd(ctx context.Context, at int) (int, bool) {
	start, stated := o.extent(at)
	unfinished := stated == start && start < len(o.data) && !o.beginsRun(start) // JDK 8 fills the length in last
	// Before JDK-8144732 HotSpot let the length wrap.
	for end := stated; end <= len(o.data); end += 1 << 32 {
		if end == stated && unfinished {
			continue
		}
		if end == len(o.data) || o.beginsRun(end) || len(o.data)-end < recordHeaderSize && o.leadsOn(end) {
			return end, true
		}
	}
	// A long segment that was cut off needs no walk to find that out.
	const longSegment = 64 << 20
	if (unfinished || stated > len(o.data)) && len(o.data)-start > longSegment && !o.hasEndRecord() {
		return len(o.data), false
	}
	end := o.walkHeap(ctx, start, stated)
	if end != stated && end < len(o.data) {
		o.fault(at)
	}
	return end, end == stated || end < len(o.data)
}

func (o *outline) hasEndRecord() bool {
	last := len(o.data) - recordHeaderSize
	return o.data[last] == tagHeapDumpEnd && o.wellFormed(last)
}

// walkHeap follows sub-records up to the next top-level record, passing over damage.
// The stated end counts if the sub-records end there, and no more follow.
func (o *outline) walkHeap(ctx context.Context, at, stated int) int {
	lost := false
	for n, start := 0, at; at < len(o.data) && (n%checkEvery != 0 || ctx.Err() == nil); n++ {
		b := o.data[at:]
		if isKnownTag[b[0]] && o.beginsRun(at) || at == stated && at > start && !lost && !o.ids.beginsRun(b, nil) {
			return at
		}
		if lost && (!isSubTag[b[0]] || !o.ids.beginsRun(b, nil)) {
			at++
			continue
		}
		size, _ := o.ids.measure(b)
		lost = size == 0 || size > len(b) || size > trustedBytes && !o.ids.leadsOn(b[size:]) && !o.leadsOn(at+size)
		if lost {
			size = 1
		}
		at += size
	}
	return len(o.data)
}
