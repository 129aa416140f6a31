package graph

import (
	"iter"
	"math/bits"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// WordBits is the number of nodes that one word of [Bits] or [Ranks] covers.
const WordBits = 64

// Bits is a set of nodes, with one bit for each node of the graph.
type Bits []uint64

func wordsFor(nodes int) int { return nodes/WordBits + 1 }

func makeBits(scratch *mapped.Scratch, nodes int) Bits {
	return mapped.Make[uint64](scratch, wordsFor(nodes))
}

// Bit returns the bit of n within its word.
func Bit(n heap.Node) uint64 { return 1 << (n % WordBits) }

func (b Bits) has(n heap.Node) bool { return b[n/WordBits]&Bit(n) != 0 }
func (b Bits) add(n heap.Node)      { b[n/WordBits] |= Bit(n) }
func (b Bits) remove(n heap.Node)   { b[n/WordBits] &^= Bit(n) }

// claim adds n, and reports whether it was missing.
func (b Bits) claim(n heap.Node) bool {
	word := &b[n/WordBits]
	if *word&Bit(n) != 0 {
		return false
	}
	*word |= Bit(n)
	return true
}

// all yields the members in ascending order.
func (b Bits) all() iter.Seq[heap.Node] { return members(len(b), func(i int) uint64 { return b[i] }) }

func members(words int, at func(int) uint64) iter.Seq[heap.Node] {
	return func(yield func(heap.Node) bool) {
		for i := range words {
			for word := at(i); word != 0; word &= word - 1 {
				if !yield(heap.Node(i*WordBits + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// appendMembers appends the members in the words [from, to), in ascending order.
func (b Bits) appendMembers(nodes []heap.Node, from, to int) []heap.Node {
	for n := range b[from:to].all() {
		nodes = append(nodes, heap.Node(from*WordBits)+n)
	}
	return nodes
}

// RankWord is one word of [Ranks].
type RankWord struct {
	Bits   uint64
	Before uint64 // the number of members in earlier words
}

// Rank returns the number of members below n, which this word must cover, and whether n is one.
func (w RankWord) Rank(n heap.Node) (int, bool) {
	return int(w.Before) + bits.OnesCount64(w.Bits&(Bit(n)-1)), w.Bits&Bit(n) != 0
}

// Ranks is a set of nodes that numbers its members densely, in constant time.
type Ranks []RankWord

// intoRanks frees the set. It returns one that numbers the members from first, and the number after the last.
func (b Bits) intoRanks(scratch *mapped.Scratch, first int) (Ranks, int) {
	defer mapped.Free(scratch, b)
	ranks := mapped.Make[RankWord](scratch, len(b))
	for i, word := range b {
		ranks[i] = RankWord{word, uint64(first)}
		first += bits.OnesCount64(word)
	}
	return ranks, first
}

func (r Ranks) has(n heap.Node) bool { return r[n/WordBits].Bits&Bit(n) != 0 }

// all yields the members in ascending order.
func (r Ranks) all() iter.Seq[heap.Node] {
	return members(len(r), func(i int) uint64 { return r[i].Bits })
}

func (r Ranks) rank(n heap.Node) uint32 {
	rank, _ := r[n/WordBits].Rank(n)
	return uint32(rank)
}

// NodesPerStrengthWord is the number of nodes that one [StrengthWord] covers.
const NodesPerStrengthWord = 32

// StrengthWord holds the strengths of consecutive nodes, in two bits each.
type StrengthWord uint64

// Of returns the strength of n, which this word must cover.
func (w StrengthWord) Of(n heap.Node) heap.Strength {
	return heap.Strength(w >> (n % NodesPerStrengthWord * 2) & 3)
}

type strengths []StrengthWord

func (s strengths) of(n heap.Node) heap.Strength { return s[n/NodesPerStrengthWord].Of(n) }

// set needs n to be strong so far.
func (s strengths) set(n heap.Node, strength heap.Strength) {
	s[n/NodesPerStrengthWord] |= StrengthWord(strength) << (n % NodesPerStrengthWord * 2)
}
