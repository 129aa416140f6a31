package render

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/heapscan/heapscan/heap"
)

// Size returns an amount of memory in binary units, as "24 B" or "1.5 GiB".
func Size(size heap.Bytes) string { return string(appendSize(nil, size)) }

func appendSize(b []byte, size heap.Bytes) []byte {
	const units, step = "KMGTPE", 1024
	if -step < size && size < step {
		return append(strconv.AppendInt(b, int64(size), 10), " B"...)
	}
	scaled, unit := float64(size)/step, 0
	for ; max(scaled, -scaled) >= step-0.05; unit++ {
		scaled /= step
	}
	return append(strconv.AppendFloat(b, scaled, 'f', 1, 64), ' ', units[unit], 'i', 'B')
}

// Count returns a number with thousands separators, as "1,234,567".
func Count[N ~int | ~int32 | ~int64 | ~uint32](n N) string { return humanize.Comma(int64(n)) }

// Plural returns a count with its noun, as "1 class" or "1,200 objects".
func Plural[N ~int | ~int32 | ~int64 | ~uint32](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	case strings.HasSuffix(noun, "ry") || strings.HasSuffix(noun, "py"):
		noun = noun[:len(noun)-1] + "ies"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Share is a fraction of a whole. Text shows it as a percentage.
type Share float64

// ShareOf returns part divided by whole, or zero if whole is zero.
func ShareOf[N ~int | ~int64](part, whole N) Share {
	if whole == 0 {
		return 0
	}
	return Share(part) / Share(whole)
}

// String returns the percentage, as "12.5%".
func (s Share) String() string { return strconv.FormatFloat(float64(s)*100, 'f', 1, 64) + "%" }
