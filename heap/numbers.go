package heap

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Addr is the identity of an object: its address in the JVM, or its id in a
// dump whose ids are not addresses. Zero is null.
type Addr uint64

// ParseAddr reads an address as [Addr.String] writes it.
func ParseAddr(s string) (Addr, error) {
	digits, hex := strings.CutPrefix(strings.ToLower(s), "0x")
	n, err := strconv.ParseUint(digits, 16, 64)
	if !hex || err != nil {
		return 0, fmt.Errorf("%q is not an address such as 0x7f3a1c40", s)
	}
	return Addr(n), nil
}

// String returns the address in hexadecimal, as "0x7f3a1c40".
func (a Addr) String() string { return string(a.Append(make([]byte, 0, 18))) }

// Append appends [Addr.String] to b.
func (a Addr) Append(b []byte) []byte {
	return strconv.AppendUint(append(b, '0', 'x'), uint64(a), 16)
}

// MarshalText makes an address a string in JSON, where JavaScript cannot round it.
func (a Addr) MarshalText() ([]byte, error) { return a.Append(nil), nil }

// UnmarshalText is the inverse of [Addr.MarshalText].
func (a *Addr) UnmarshalText(text []byte) (err error) {
	*a, err = ParseAddr(string(text))
	return err
}

// Place is where a [Source] finds a byte: a file offset in a dump, an address
// in a core. The places of objects ascend in snapshot order.
type Place uint64

// Node is an object's dense number: its position in snapshot order.
type Node uint32

// NoNode stands for null, and for an object that the snapshot lacks.
const NoNode Node = math.MaxUint32

// ClassID is a class's position in its [Catalog].
type ClassID uint32

// NoClass is the superclass of java.lang.Object, and the result of a failed look-up.
const NoClass ClassID = math.MaxUint32

// Bytes is an amount of memory, or the difference between two.
type Bytes int64
