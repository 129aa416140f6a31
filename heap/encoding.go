package heap

import "encoding/binary"

// Encoding says how a source stores the values inside an object's record.
type Encoding struct {
	BigEndian bool
	RefWidth  int // bytes of a stored reference: 4 or 8

	// A stored reference r other than zero stands for RefBase + r<<RefShift.
	RefBase  Addr
	RefShift uint8

	// Resolve, where set, then maps that to the object's present address, for
	// collectors that colour pointers or move objects while the program runs.
	// It must be safe for concurrent use.
	Resolve func(Addr) Addr
}

// Ref returns the reference at the start of b.
func (e *Encoding) Ref(b []byte) Addr {
	stored := e.bits(b, e.RefWidth)
	if stored == 0 {
		return 0
	}
	addr := e.RefBase + Addr(stored<<(e.RefShift&63))
	if e.Resolve != nil {
		return e.Resolve(addr)
	}
	return addr
}

// Value returns the value of type t at offset in record, or the zero Value if
// the record is too short to hold it.
func (e *Encoding) Value(record []byte, offset int, t Type) Value {
	width := t.Width(e.RefWidth)
	switch {
	case width == 0 || offset < 0 || offset > len(record)-width:
		return Value{}
	case t == Ref:
		return Value{Ref, uint64(e.Ref(record[offset:]))}
	default:
		return Value{t, e.bits(record[offset:], width)}
	}
}

func (e *Encoding) bits(b []byte, width int) uint64 {
	switch {
	case width == 8 && e.BigEndian:
		return binary.BigEndian.Uint64(b)
	case width == 4 && e.BigEndian:
		return uint64(binary.BigEndian.Uint32(b))
	case width == 4:
		return uint64(binary.LittleEndian.Uint32(b))
	case width == 8:
		return binary.LittleEndian.Uint64(b)
	case width == 1:
		return uint64(b[0])
	case e.BigEndian:
		return uint64(binary.BigEndian.Uint16(b))
	default:
		return uint64(binary.LittleEndian.Uint16(b))
	}
}
