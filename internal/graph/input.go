package graph

import (
	"math"
	"math/bits"
	"sync"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// SizeUnit is the number of bytes of which every node's size is a multiple.
const SizeUnit = 8

// Groupings is the number of ways in which kinds are grouped.
const Groupings = 2

// Kind is what the nodes of one kind have in common.
type Kind struct {
	// Implied is the target of a strong edge that each of them has without
	// listing it, or [heap.NoNode].
	Implied heap.Node
	// First is the strength of the first edge that each lists; all others are
	// strong. Unless it is strong too, that edge may be [heap.NoNode].
	First heap.Strength
	// Groups holds the kind's group in each grouping, numbered below the number of kinds.
	Groups [Groupings]uint32
}

// Input is a graph. [Analyze] uses it up.
type Input struct {
	Edges Edges
	Roots []heap.Node // may repeat
	// Fallbacks are roots unless a strong path leads to them from Roots.
	Fallbacks []heap.Node

	kinds []Kind
	// words holds each node's kind in its low bits and its size in the rest. The
	// highest size that fits stands for one in oversize. In the end each is a [Packed].
	words    []uint32
	kindBits uint
	mu       sync.Mutex
	oversize map[heap.Node]uint64
}

// NewInput returns a graph whose nodes are 0 to nodes-1.
func NewInput(scratch *mapped.Scratch, kinds []Kind, nodes int) *Input {
	return &Input{
		kinds: kinds, kindBits: uint(bits.Len(uint(len(kinds)))),
		words: mapped.Make[uint32](scratch, nodes), oversize: map[heap.Node]uint64{},
	}
}

// SetNode gives a node its kind and size. It is safe for concurrent use on different nodes.
func (in *Input) SetNode(n heap.Node, kind uint32, size heap.Bytes) {
	units := uint64(size) / SizeUnit
	if units >= in.unitsLimit() {
		units = in.setOversize(n, units)
	}
	in.words[n] = uint32(units)<<(in.kindBits&31) | kind
}

func (in *Input) unitsLimit() uint64 { return math.MaxUint32 >> (in.kindBits & 31) }

func (in *Input) setOversize(n heap.Node, units uint64) uint64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.oversize[n] = units
	return in.unitsLimit()
}

func (in *Input) len() int { return len(in.words) }

func (in *Input) kindOf(n heap.Node) uint32 { return in.words[n] & (1<<(in.kindBits&31) - 1) }

// unitsOf returns a node's size in units of [SizeUnit].
func (in *Input) unitsOf(n heap.Node) uint64 {
	if units := uint64(in.words[n] >> (in.kindBits & 31)); units != in.unitsLimit() {
		return units
	}
	return in.oversize[n]
}

// Edges lists the targets of each node, without repeats. A [Packer] makes Blocks and Wide.
type Edges struct {
	Targets []heap.Node
	Blocks  []Block
	Wide    []int64
}

const nodesPerBlock = 23

// Block says where the targets of consecutive nodes are, in 1.4 bytes a node.
// Those of its node i run from Base+Bounds[i] to Base+Bounds[i+1]. If they are
// too many for that, Base is negative, and the bounds are in [Edges.Wide] from ^Base on.
type Block struct {
	Base   int64
	Bounds [nodesPerBlock + 1]uint8
}

func (e *Edges) of(n heap.Node) []heap.Node {
	block, i := &e.Blocks[n/nodesPerBlock], n%nodesPerBlock
	if block.Base < 0 {
		bounds := e.Wide[^block.Base+int64(i):]
		return e.Targets[bounds[0]:bounds[1]]
	}
	return e.Targets[block.Base+int64(block.Bounds[i]) : block.Base+int64(block.Bounds[i+1])]
}

// Packer turns the number of each node's targets into blocks.
type Packer struct {
	Wide []int64

	bounds [nodesPerBlock + 1]int64
	filled int // nodes in bounds
}

// Append takes the counts of the next nodes, and appends the blocks that they complete.
func (p *Packer) Append(blocks []Block, counts []uint32) []Block {
	filled, end := p.filled, p.bounds[p.filled]
	for _, count := range counts {
		filled, end = filled+1, end+int64(count)
		if p.bounds[filled] = end; filled == nodesPerBlock {
			blocks = append(blocks, p.pack())
			filled, p.bounds[0] = 0, end
		}
	}
	p.filled = filled
	return blocks
}

// Last returns the block that is incomplete. It ends the packer's work.
func (p *Packer) Last() []Block { return p.Append(nil, make([]uint32, nodesPerBlock-p.filled)) }

func (p *Packer) pack() Block {
	block := Block{Base: p.bounds[0]}
	if p.bounds[nodesPerBlock]-block.Base > math.MaxUint8 {
		block.Base, p.Wide = ^int64(len(p.Wide)), append(p.Wide, p.bounds[:]...)
		return block
	}
	for i, bound := range &p.bounds {
		block.Bounds[i] = uint8(bound - block.Base)
	}
	return block
}
