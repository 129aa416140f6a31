package hotspot

// unsigned5 reads a stream of numbers in HotSpot's UNSIGNED5 coding, which comes
// from Pack200. A number is the sum of (byte[i] - excluded) << 6i, and ends at
// the first byte below 192 or after five.
type unsigned5 struct {
	rest     []byte
	excluded uint32 // how many low byte values are not used
	short    bool   // a number ran past the end, and was read as zero
}

// numbers returns a stream over b. From JDK 20, which brought the stream of
// fields, the coding avoids the byte zero.
func (v *vm) numbers(b []byte) unsigned5 {
	if v.has("InstanceKlass::_fieldinfo_stream") {
		return unsigned5{rest: b, excluded: 1}
	}
	return unsigned5{rest: b}
}

func (u *unsigned5) next() uint32 {
	const maxBytes, continues, bitsPerByte = 5, 192, 6
	var sum uint32
	for i, b := range u.rest {
		sum += (uint32(b) - u.excluded) << (bitsPerByte * i)
		if b < continues || i == maxBytes-1 {
			u.rest = u.rest[i+1:]
			return sum
		}
	}
	u.rest, u.short = nil, true
	return 0
}
