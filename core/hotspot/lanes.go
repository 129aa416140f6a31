package hotspot

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// This file is the fast path of a decoder.
//
// An object's place follows from the size of the one before, which follows from
// its header by way of a table. A plain walk waits on that chain of loads, with
// the processor mostly idle. So a stretch is cut into lanes, which are walked in
// turn, an object at a time, and whose chains overlap. Every lane but the first
// begins at a guess, and counts only if the lane before it ends there. That
// takes about half the time of a plain walk: see BenchmarkDecode.
const (
	laneCount    = 4
	minLaneBytes = 2 << 10
	// guessBytes bounds the search for a lane's first object, which inside a large array finds none.
	guessBytes = 256
	// headerReach covers the header of any instance or array.
	headerReach = 4 * wordSize

	recentBits = 12
)

// lanes walks the objects of a window in which nothing has moved.
type lanes struct {
	shapes *shapeTable
	want   heap.ClassSet

	keyAt, lengthAt, keyMask, sizeMask uint64

	// Of the present window: the place of its first byte, and the offset at which its span ends.
	base heap.Place
	end  uint64
	// nearEnd is end, unless that is so far that an array of negative length would fit.
	nearEnd uint64
	buffer  []byte // for a part of a [liveMap]

	// recent is a direct-mapped cache of the ordinary classes met so far.
	recent [1 << recentBits]recentClass
}

// recentClass gives the size of an instance and of an array by one formula, without a branch.
type recentClass struct {
	key        uint64
	base       uint64 // with the slack that makes sizeMask round up
	scale      uint64
	lengthMask uint32       // zero for an instance
	id         heap.ClassID // [heap.NoClass] if it is not wanted
}

type lane struct {
	from, at, stop uint64 // offsets in the window
	out            []heap.Header
	objects        int
}

func newLanes(shapes *shapeTable, want heap.ClassSet) *lanes {
	w := &lanes{
		shapes: shapes, want: want,
		keyAt: uint64(shapes.keyAt), lengthAt: uint64(shapes.headerSize), keyMask: shapes.keyMask, sizeMask: ^(shapes.alignment - 1),
	}
	w.recent[recentSlot(0)].key = 1 // so that no key matches a free slot
	return w
}

func recentSlot(key uint64) uint64 { return key * keyMultiplier >> (64 - recentBits) }

// decode does as [heap.Decoder] for one stretch from step.Next on. It stops short
// of whatever is amiss, and a little before the end of the window.
func (w *lanes) decode(window []byte, c heap.Cursor, out []heap.Header, step *heap.Step) []heap.Header {
	whole, found := w.begin(window, c, step.Next)
	if !found {
		return out
	}
	var all [laneCount]lane
	at := whole.at
	planned := w.plan(all[:0], window, at, whole.stop, out[len(out):])
	w.walk(planned, window)
	for i, l := range planned {
		if l.from != at {
			break
		}
		if i == 0 { // its headers are in place
			out = out[:len(out)+len(l.out)]
		} else {
			out = append(out, l.out...)
		}
		at, step.Objects = l.at, step.Objects+l.objects
	}
	step.Next = c.At + heap.Place(at)
	return out
}

// begin takes up a window, and returns a lane over all of it from next on that the fast path can read.
func (w *lanes) begin(window []byte, c heap.Cursor, next heap.Place) (whole lane, found bool) {
	w.base, w.end = c.At, uint64(c.Span.End-c.At)
	w.nearEnd = min(w.end, math.MaxInt32)
	at, stop := uint64(next-c.At), min(uint64(c.Stop-c.At), uint64(max(0, len(window)-headerReach+1)))
	return lane{from: at, at: at, stop: stop}, at < stop
}

// plan cuts a stretch from at into lanes, and shares out the room for headers.
// The lanes are so short that objects of 16 bytes do not fill it.
func (w *lanes) plan(planned []lane, window []byte, at, stop uint64, room []heap.Header) []lane {
	share := uint64(cap(room)) / laneCount
	length := min(share*2*wordSize, (stop-at)/laneCount) & w.sizeMask
	planned = append(planned, lane{from: at, at: at, stop: stop, out: room})
	if length < minLaneBytes {
		return planned
	}
	taken := uint64(0)
	for i := uint64(1); i < laneCount; i++ {
		if from, found := w.guess(window, at+i*length); found {
			last := &planned[len(planned)-1]
			last.stop, last.out, taken = from, room[taken:taken:i*share], i*share
			planned = append(planned, lane{from: from, at: from, stop: stop, out: room[taken:taken]})
		}
	}
	if stop-at > laneCount*length+minLaneBytes {
		planned[len(planned)-1].stop = at + laneCount*length
	}
	return planned
}

// guess returns the first offset from at on that looks like an object of a recent class.
func (w *lanes) guess(window []byte, at uint64) (uint64, bool) {
	for limit := at + guessBytes; at < limit; at += w.shapes.alignment {
		key := w.shapes.key(window[at:])
		if w.recent[recentSlot(key)].key == key && w.shapes.plausibleMark(binary.LittleEndian.Uint64(window[at:])) {
			return at, true
		}
	}
	return 0, false
}

// walk takes each lane to its stop, or to an object that is invalid, passes the end or finds the lane full.
func (w *lanes) walk(planned []lane, window []byte) {
	var all [laneCount]*lane
	moving := all[:len(planned)]
	for i := range planned {
		moving[i] = &planned[i]
	}
	for len(moving) > 0 {
		switch i := w.run(moving, window); {
		case moving[i].at >= moving[i].stop:
			moving = slices.Delete(moving, i, i+1)
		case !w.stepSlowly(moving[i], window):
			moving = moving[:i] // the later ones cannot count
		}
	}
}

// run advances the lanes in turn, and returns the position of the first that it cannot advance.
func (w *lanes) run(moving []*lane, window []byte) int {
	for {
		for i, l := range moving {
			at := l.at
			if at >= l.stop {
				return i
			}
			header := (*[headerReach]byte)(window[at : at+headerReach])
			key := w.key(header)
			class := &w.recent[recentSlot(key)]
			size, length := w.size(class, header)
			if class.key != key || at+size > w.nearEnd || class.id != heap.NoClass && !l.add(w.base+heap.Place(at), size, class.id, length) {
				return i
			}
			l.at = at + size
			l.objects++
		}
	}
}

// key and size are kept small enough to be inlined. Their masks spare checks of bounds.
func (w *lanes) key(header *[headerReach]byte) uint64 {
	return binary.LittleEndian.Uint64(header[w.keyAt&8:]) & w.keyMask
}

func (w *lanes) size(class *recentClass, header *[headerReach]byte) (size uint64, length uint32) {
	length = binary.LittleEndian.Uint32(header[w.lengthAt&28:]) & class.lengthMask
	return (class.base + uint64(length)*class.scale) & w.sizeMask, length
}

// add appends a header, if there is room.
func (l *lane) add(place heap.Place, size uint64, class heap.ClassID, length uint32) bool {
	n := len(l.out)
	if n >= cap(l.out) {
		return false
	}
	l.out = l.out[:n+1]
	// Field by field: a composite literal is built on the stack, and copying it from there stalls.
	h := &l.out[n]
	h.Place, h.Addr, h.Size, h.Class, h.Length = place, heap.Addr(place), heap.Bytes(size), class, length
	return true
}

// stepSlowly passes an object of any class, if it can, and remembers the class.
func (w *lanes) stepSlowly(l *lane, window []byte) bool {
	m := w.shapes.measure(window[l.at:])
	if m.shape == nil || l.at+m.size > w.end || len(l.out) == cap(l.out) {
		return false
	}
	s := m.shape
	class := recentClass{key: s.key, base: uint64(s.base) + ^w.sizeMask, scale: uint64(s.scale), id: heap.NoClass}
	if w.want[s.class] {
		class.id, l.out = s.class, append(l.out, m.header(w.base+heap.Place(l.at)))
	}
	if s.form == arrayForm {
		class.lengthMask = math.MaxUint32
	}
	if s.form == arrayForm || s.form == instanceForm {
		w.recent[recentSlot(s.key)] = class
	}
	l.at += m.size
	l.objects++
	return true
}
