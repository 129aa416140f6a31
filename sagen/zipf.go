package sagen

import (
	"math"
	"math/bits"
)

// aliasTable draws from a discrete distribution in constant time, by the alias
// method of Walker, built as by Vose (1991). A draw picks a column, and then
// either that column's number or its alias.
type aliasTable []struct {
	keep  uint32 // the chance of the column's own number, of 2^32
	alias uint32
}

// newZipf returns the distribution over [0, n) in which i has the weight 1/(i+1)^skew.
func newZipf(n int, skew float64) aliasTable {
	heights, sum := make([]float64, n), 0.0
	for i := range heights {
		heights[i] = math.Pow(float64(i+1), -skew)
		sum += heights[i]
	}
	table := make(aliasTable, n)
	var short, tall []uint32
	file := func(i uint32) {
		if heights[i] < 1 {
			short = append(short, i)
		} else {
			tall = append(tall, i)
		}
	}
	for i := range table {
		heights[i] *= float64(n) / sum
		table[i].alias = uint32(i)
		file(uint32(i))
	}
	for len(short) > 0 && len(tall) > 0 {
		filled, donor := short[len(short)-1], tall[len(tall)-1]
		short, tall = short[:len(short)-1], tall[:len(tall)-1]
		table[filled].keep, table[filled].alias = uint32(heights[filled]*(1<<32)), donor
		heights[donor] -= 1 - heights[filled]
		file(donor)
	}
	return table
}

func (t aliasTable) draw(random uint64) uint32 {
	column, rest := bits.Mul64(random, uint64(len(t)))
	drawn := t[column].alias // read in any case, so that the choice needs no branch
	if uint32(rest>>32) < t[column].keep {
		drawn = uint32(column)
	}
	return drawn
}
