package hprof

import "github.com/heapscan/heapscan/heap"

// runLength is how many valid records in a row make a boundary credible.
const runLength = 4

// maxInstanceBytes is the most that the fields of an instance of an unknown class are believed to take.
const maxInstanceBytes = 1 << 16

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
	for n := 0; n < runLength; n++ {
		if len(b) == 0 {
			return n > 0
		}
		size, _ := w.measure(b)
		if size == 0 || size > len(b) || !w.credible(b[:size], classes) {
			return false
		}
		if n == 1 && beganWithRoot && !isRootLike(b[0]) {
			return false
		}
		b = b[size:]
	}
	return true
}

func isRootLike(tag byte) bool { return tag != subClass && !isInstanceOrArray(tag) }

// credible tells a well-formed sub-record from array contents that happen to parse as one.
func (w idWidth) credible(record []byte, classes *classTable) bool {
	id := w.id(record[1:])
	const everyByte = 0x0101010101010101
	if filler := uint64(record[0]) * everyByte; id == filler || id == filler>>32 {
		return false
	}
	switch record[0] {
	case subInstance:
		length := len(record) - w.valuesAt()
		if classes == nil {
			return id != 0 && length <= maxInstanceBytes
		}
		slot := classes.find(w.id(record[w.afterTrace():]))
		return slot.key != 0 && (int(slot.length) == length || slot.length == lengthOther)
	case subObjectArray:
		return id != 0 && (classes == nil || classes.find(w.id(record[w.afterTrace()+4:])).key != 0)
	case subClass:
		return id != 0 && (classes == nil || classes.find(id).key != 0)
	case subPrimitiveArray, subPrimitiveArrayNoData:
		return id != 0
	default:
		return true
	}
}

// leadsOn reports whether b, the rest of a span after a doubtful record, is
// empty or begins with a credible sub-record, whole or cut off.
func (w idWidth) leadsOn(b []byte) bool {
	size, need := w.measure(b)
	return need > 0 || size > len(b) && isInstanceOrArray(b[0]) && size < 1<<32 ||
		size > 0 && size <= len(b) && w.credible(b[:size], nil) && (!isRootLike(b[0]) || size == len(b) || isSubTag[b[size]])
}
