package heap

import "encoding/binary"

// Put is the inverse of [Encoding.Value], for those who write snapshots. It
// ignores Resolve, and record must have room for the value.
func (e *Encoding) Put(record []byte, offset int, v Value) {
	b, bits := record[offset:], v.Bits
	if v.Type == Ref && bits != 0 {
		bits = (bits - uint64(e.RefBase)) >> (e.RefShift & 63)
	}
	switch width := v.Type.Width(e.RefWidth); {
	case width == 8 && e.BigEndian:
		binary.BigEndian.PutUint64(b, bits)
	case width == 4 && e.BigEndian:
		binary.BigEndian.PutUint32(b, uint32(bits))
	case width == 4:
		binary.LittleEndian.PutUint32(b, uint32(bits))
	case width == 8:
		binary.LittleEndian.PutUint64(b, bits)
	case width == 1:
		b[0] = byte(bits)
	case e.BigEndian:
		binary.BigEndian.PutUint16(b, uint16(bits))
	default:
		binary.LittleEndian.PutUint16(b, uint16(bits))
	}
}
