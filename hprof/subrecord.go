package hprof

import (
	"encoding/binary"

	"github.com/heapscan/heapscan/heap"
)

// idWidth is the bytes of an id, 4 or 8, from which every offset in a sub-record follows.
type idWidth int

func be16(b []byte) int    { return int(binary.BigEndian.Uint16(b)) }
func be32(b []byte) uint32 { return binary.BigEndian.Uint32(b) }

// id returns the id at the start of b.
func (w idWidth) id(b []byte) uint64 {
	if w == 8 {
		return binary.BigEndian.Uint64(b)
	}
	return uint64(be32(b))
}

// afterTrace is the offset of what follows the tag, id and trace serial of a class or object.
func (w idWidth) afterTrace() int { return 1 + int(w) + 4 }

// valuesAt is the offset of an instance's fields and of an object array's elements.
func (w idWidth) valuesAt() int { return w.afterTrace() + int(w) + 4 }

// primitivesAt is the offset of a primitive array's elements.
func (w idWidth) primitivesAt() int { return w.afterTrace() + 4 + 1 }

// constantsAt is the offset of the first of a class record's three lists.
func (w idWidth) constantsAt() int { return w.afterTrace() + 6*int(w) + 4 }

// width returns the bytes of a stored value, or zero for an invalid type.
func (w idWidth) width(t byte) int { return heap.Type(t).Width(int(w)) }

// fixedSize returns the bytes that every sub-record with this tag has, or zero for an unknown tag.
func (w idWidth) fixedSize(tag byte) int {
	switch tag {
	case subInstance, subObjectArray:
		return w.valuesAt()
	case subPrimitiveArray, subPrimitiveArrayNoData:
		return w.primitivesAt()
	case subClass:
		return w.constantsAt()
	case subRootUnknown, subRootStickyClass, subRootMonitor, subRootInternedString, subRootFinalizing,
		subRootDebugger, subRootReferenceCleanup, subRootVMInternal, subUnreachable:
		return 1 + int(w)
	case subRootNativeStack, subRootThreadBlock, subHeapInfo:
		return 1 + int(w) + 4
	case subRootJNILocal, subRootJavaFrame, subRootThread, subRootJNIMonitor:
		return 1 + int(w) + 8
	case subRootJNIGlobal:
		return 1 + 2*int(w)
	default:
		return 0
	}
}

// isInstanceOrArray reports whether a tag is that of an object other than a class.
func isInstanceOrArray(tag byte) bool {
	return tag == subInstance || tag == subObjectArray || tag == subPrimitiveArray || tag == subPrimitiveArrayNoData
}

// measure returns the size of the sub-record at the start of b, which may
// exceed len(b). If b is too short to tell, it returns how many bytes it needs
// instead. Both are zero if no sub-record begins so.
func (w idWidth) measure(b []byte) (size, need int) {
	if len(b) == 0 {
		return 0, 1
	}
	fixed := w.fixedSize(b[0])
	if len(b) < fixed {
		return 0, fixed
	}
	switch b[0] {
	case subInstance:
		return fixed + int(be32(b[fixed-4:])), 0
	case subObjectArray:
		return fixed + int(be32(b[w.afterTrace():]))*int(w), 0
	case subPrimitiveArray, subPrimitiveArrayNoData:
		elem := heap.Type(b[fixed-1])
		if elem == heap.Ref || !elem.Valid() {
			return 0, 0
		}
		if b[0] == subPrimitiveArrayNoData {
			return fixed, 0
		}
		return fixed + int(be32(b[w.afterTrace():]))*elem.Width(0), 0
	case subClass:
		return w.walkClass(b, nil)
	default:
		return fixed, 0
	}
}

// classOf returns the class id of an instance or object array, and the bytes of an instance's values.
func (w idWidth) classOf(record []byte) (key uint64, length uint32) {
	if record[0] == subInstance {
		return w.id(record[w.afterTrace():]), be32(record[w.valuesAt()-4:])
	}
	return w.id(record[w.afterTrace()+4:]), 0
}

// The lists of a class record.
const (
	listConstants = iota
	listStatics
	listFields
)

// walkClass is measure for a class record. It passes each entry of the lists to visit, if set.
func (w idWidth) walkClass(b []byte, visit func(list int, entry []byte)) (size, need int) {
	at := w.constantsAt()
	for list, key := range [...]int{listConstants: 2, listStatics: int(w), listFields: int(w)} {
		if len(b) < at+2 {
			return 0, at + 2
		}
		count := be16(b[at:])
		at += 2
		for left := count; left > 0; left-- {
			end := at + key + 1
			if len(b) < end {
				return 0, at + left*(key+1)
			}
			width := w.width(b[end-1])
			if width == 0 {
				return 0, 0
			}
			if list != listFields {
				end += width
			}
			if visit != nil {
				visit(list, b[at:end])
			}
			at = end
		}
	}
	return at, 0
}
