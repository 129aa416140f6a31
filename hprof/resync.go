package hprof

import "github.com/heapscan/heapscan/heap"

// runLength is how many valid records in a row make a boundary credible.
const runLength = 4

// maxInstanceBytes is the most that the fields of an instance of an unknown class are believed to take.
const maxInstanceBytes = 1 << 20

// Resync implements [heap.Source].
func (s *Source) Resync(span heap.Span, from, limit heap.Place) (heap.Place, bool) {
	end := min(span.End, heap.Place(len(s.data)))
	for at := from; at < min(limit, end); at++ {
		if isSubTag[s.data[at]] && s.ids.beginsRun(s.data[at:end], &s.table) {
			return at, true
		}
	}
	return 0, false
}

var isSubTag = func() (known [256]bool) {
	for tag := range known {
		known[tag] = idWidth(4).fixedSize(byte(tag)) != 0
	}
	return known
}()

// beginsRun reports whether b begins with a run of credible sub-records, or is
// filled by a shorter one. Where classes is set, objects must be of those classes.
//
// Any byte that equals a root's tag and lies a root's length before a true
// boundary looks like a root, so a run that begins with roots must have two of them.
func (w idWidth) beginsRun(b []byte, classes *classTable) bool {
	beganWithRoot := len(b) > 0 && isRootLike(b[0])
	for n := range runLength {
		if len(b) == 0 {
			return n > 0
		}
		if !w.credible(b, classes) || n == 1 && beganWithRoot && !isRootLike(b[0]) {
			return false
		}
		size, _ := w.measure(b)
		if size == 0 || size > len(b) {
			return false
		}
		b = b[size:]
	}
	return true
}

func isRootLike(tag byte) bool { return tag != subClass && !isInstanceOrArray(tag) }

// credible tells the header of a sub-record from array contents that happen to parse as one.
func (w idWidth) credible(b []byte, classes *classTable) bool {
	if fixed := w.fixedSize(b[0]); fixed == 0 || fixed > len(b) {
		return false
	}
	id := w.id(b[1:])
	if isRootLike(b[0]) {
		const addressBits, everyByte = 56, 0x01010101
		return id>>addressBits == 0 && id != uint64(b[0])*everyByte
	}
	if topOfTraceSerial := b[1+w]; id == 0 || topOfTraceSerial != 0 {
		return false
	}
	switch b[0] {
	case subInstance:
		key, length := w.classOf(b)
		if classes == nil {
			return length <= maxInstanceBytes
		}
		slot := classes.find(key)
		return slot.key != 0 && (uint32(slot.length) == length || slot.length == lengthOther)
	case subObjectArray:
		key, _ := w.classOf(b)
		return classes == nil || classes.find(key).key != 0
	case subClass:
		return classes == nil || classes.find(id).key != 0
	default:
		return w.width(b[w.primitivesAt()-1]) != 0
	}
}

// lookAhead is the most that leadsOn reads.
const lookAhead = 80

// leadsOn reports whether b, the rest of a span after a doubtful record, is
// empty or begins with a credible sub-record.
func (w idWidth) leadsOn(b []byte) bool {
	if len(b) == 0 {
		return true
	}
	fixed := w.fixedSize(b[0])
	return w.credible(b, nil) && (!isRootLike(b[0]) || fixed == len(b) || isSubTag[b[fixed]])
}
