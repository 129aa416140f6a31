package hprof

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/heapscan/heapscan/heap"
)

// outline is the top-level records of a file.
type outline struct {
	data    []byte
	file    io.ReaderAt                // or nil
	header  [recordHeaderSize + 1]byte // a buffer for reading it
	ids     idWidth
	version byte // the last digit
	taken   time.Time

	// The offsets of the records of each kind.
	symbols, loads, frames, traces []int
	withStacks                     bool // frames and traces are listed
	dumps                          []dump

	faults     int // damaged record headers
	firstFault int
}

// dump is one heap in a file.
type dump struct {
	spans     []heap.Span
	segmented bool
	open      bool // its end has not been seen
}

// readOutline walks the top-level records, without reading the bodies of sound ones.
func readOutline(ctx context.Context, data []byte, file io.ReaderAt, withStacks bool) (*outline, error) {
	o := &outline{data: data, file: file, withStacks: withStacks}
	if err := o.readFileHeader(); err != nil {
		return nil, err
	}
	for at, n := fileHeaderSize, 0; len(data)-at >= recordHeaderSize; n++ {
		if n%checkEvery == 0 && ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if o.holdsHeap(at) {
			at = o.takeHeap(ctx, at)
		} else {
			at = o.takeOther(ctx, at)
		}
	}
	return o, ctx.Err()
}

// checkEvery is how many steps a loop takes between looks at its context.
const checkEvery = 1 << 14

func (o *outline) readFileHeader() error {
	const versionAt, idSizeAt, timeAt = len(Magic), len(Magic) + 2, len(Magic) + 6
	switch {
	case !bytes.HasPrefix(o.data, []byte(Magic)) && !bytes.HasPrefix([]byte(Magic), o.data):
		return &heap.FormatError{Reason: fmt.Sprintf("not an HPROF file: it does not begin with %q", Magic)}
	case len(o.data) < fileHeaderSize:
		return &heap.FormatError{Offset: heap.Place(len(o.data)), Reason: "the file ends inside the HPROF header"}
	case o.data[versionAt] < '1' || o.data[versionAt] > '3' || o.data[versionAt+1] != 0:
		return &heap.FormatError{Offset: heap.Place(versionAt), Reason: "the HPROF version is not 1.0.1, 1.0.2 or 1.0.3"}
	}
	o.version, o.ids = o.data[versionAt], idWidth(be32(o.data[idSizeAt:]))
	if o.ids != 4 && o.ids != 8 {
		return &heap.FormatError{Offset: heap.Place(idSizeAt), Reason: fmt.Sprintf("ids have %d bytes, not 4 or 8", o.ids)}
	}
	const year10000 = 253402300800000 // which RFC 3339 cannot write
	if millis := binary.BigEndian.Uint64(o.data[timeAt:]); millis > 0 && millis < year10000 {
		o.taken = time.UnixMilli(int64(millis)).UTC()
	}
	return nil
}

// extent returns the bounds of a record's body, as its header states them.
func (o *outline) extent(at int) (start, end int) {
	start = at + recordHeaderSize
	return start, start + int(be32(o.data[start-4:]))
}

// body returns the body of a record that the outline lists.
func (o *outline) body(at int) []byte {
	start, end := o.extent(at)
	return o.data[start:end]
}

// current returns the dump whose end has not been seen, or nil.
func (o *outline) current() *dump {
	if n := len(o.dumps); n > 0 && o.dumps[n-1].open {
		return &o.dumps[n-1]
	}
	return nil
}

// takeHeap notes a record that holds sub-records, or several, and returns the end.
func (o *outline) takeHeap(ctx context.Context, at int) int {
	d := o.current()
	if d == nil {
		o.dumps = append(o.dumps, dump{open: true})
		d = o.current()
	}
	if !isHeapTag(o.data[at]) {
		o.fault(at)
	}
	start, end := o.extent(at)
	for next, ok := o.chained(start, end); ok && ctx.Err() == nil; next, ok = o.chained(start, end) {
		d.add(start, end)
		at, start, end = end, end+recordHeaderSize, next
	}
	end, whole := o.heapEnd(ctx, at)
	d.add(start, end)
	d.segmented = d.segmented || o.data[at] != tagHeapDump || end < len(o.data) && o.data[end] == tagHeapDumpSegment
	d.open = d.segmented || !whole
	return end
}

func (d *dump) add(start, end int) {
	if end > start {
		d.spans = append(d.spans, heap.Span{Start: heap.Place(start), End: heap.Place(end)})
	}
}

// takeOther notes a record that holds no heap, and returns the offset of the next.
func (o *outline) takeOther(ctx context.Context, at int) int {
	start, end := o.extent(at)
	next := end
	if !o.wellFormed(at) && isKnownTag[o.data[at]] || !o.leadsOn(end) {
		next = o.nextRun(ctx, start)
		if next < len(o.data) || end <= len(o.data) {
			o.fault(at)
		}
		if end > next || !o.wellFormed(at) {
			return next
		}
	}
	switch tag := o.data[at]; {
	case tag == tagUTF8:
		o.symbols = append(o.symbols, at)
	case tag == tagLoadClass:
		o.loads = append(o.loads, at)
	case tag == tagFrame && o.withStacks:
		o.frames = append(o.frames, at)
	case tag == tagTrace && o.withStacks:
		o.traces = append(o.traces, at)
	case tag == tagHeapDumpEnd:
		if d := o.current(); d != nil {
			d.open = false
		}
	}
	return next
}

func (o *outline) fault(at int) {
	if o.faults++; o.faults == 1 {
		o.firstFault = at
	}
}

// choose returns dump number n, or the last for zero, with its number.
func (o *outline) choose(n int) (*dump, int, error) {
	if len(o.dumps) == 0 {
		return nil, 0, ErrNoHeap
	}
	if n == 0 {
		n = len(o.dumps)
	}
	if n < 1 || n > len(o.dumps) {
		return nil, 0, fmt.Errorf("there is no dump %d: the file holds %d", n, len(o.dumps))
	}
	if len(o.dumps[n-1].spans) == 0 && o.dumps[n-1].open {
		return nil, 0, ErrNoHeap
	}
	return &o.dumps[n-1], n, nil
}

// isShortenedArray reports whether a segment is one array, to which no element could be added.
func (o *outline) isShortenedArray(span heap.Span) bool {
	const longest, widestElement = math.MaxUint32, 8
	length := int(span.End - span.Start)
	if length > longest || length <= longest-widestElement {
		return false
	}
	size, _ := o.ids.measure(o.data[span.Start:span.End])
	return size == length
}

func (o *outline) warnings(d *dump) []heap.Warning {
	var warnings []heap.Warning
	if d.open {
		warnings = append(warnings, heap.Damagef(
			"the dump is cut off after %d bytes; the objects that would follow are missing", len(o.data)))
	}
	if slices.ContainsFunc(d.spans, o.isShortenedArray) {
		warnings = append(warnings, heap.Damagef(
			"the JVM shortened an array to fit a record of 4 GiB; its size is too small, and its last elements are missing"))
	}
	if o.faults > 0 {
		warnings = append(warnings, heap.Damagef(
			"a record header is damaged near offset %#x (places affected: %d); names or objects there may be missing",
			o.firstFault, o.faults))
	}
	return warnings
}
