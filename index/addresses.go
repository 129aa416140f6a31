package index

import (
	"math/bits"

	"github.com/heapscan/heapscan/heap"
)

// The way from an address to an object's number is a rank bitmap over those
// pages of the address space in which an object starts.
//
// A page is an array of cells, and a cell has one bit for each of 32 aligned
// addresses. Where the objects of every cell are numbered in address order, a
// number is the cell's first number plus the rank of its bit. In any other
// page that sum is a position in a permutation, which holds the number. So a
// dump in address order costs 1/32 of the heap's size, and one in graph order
// four bytes an object more.
//
// Ids that are not aligned, or so scattered that pages would be wasted on
// them, are strays and go in a hash table.
const (
	granuleShift = 3
	cellShift    = granuleShift + 5
	pageShift    = 18
	cellsPerPage = 1 << (pageShift - cellShift)

	permutedPage = 1 // in a directory entry, whose other bits are the page's position
)

type cell struct{ Starts, First uint32 }

func pageKey(addr heap.Addr) uint64   { return uint64(addr)>>pageShift + 1 }
func cellIndex(addr heap.Addr) int    { return int(addr>>cellShift) % cellsPerPage }
func startBit(addr heap.Addr) uint32  { return 1 << (addr >> granuleShift % 32) }
func aligned(addr heap.Addr) bool     { return addr%(1<<granuleShift) == 0 }
func (c cell) rank(bit uint32) uint32 { return c.First + uint32(bits.OnesCount32(c.Starts&(bit-1))) }

type addresses struct {
	pages       table
	cells       array[cell]
	permutation array[heap.Node]
	strays      table
}

func readAddresses(f *file) addresses {
	return addresses{readTable(f, "pages"), section[cell](f, "cells"), section[heap.Node](f, "permutation"), readTable(f, "strays")}
}

func (a *addresses) node(addr heap.Addr) heap.Node {
	if addr == 0 {
		return heap.NoNode
	}
	if entry, ok := a.pages.get(pageKey(addr)); ok && aligned(addr) {
		c, bit := *a.cells.At(int(entry>>1*cellsPerPage) + cellIndex(addr)), startBit(addr)
		switch {
		case c.Starts&bit == 0:
		case entry&permutedPage == 0:
			return heap.Node(c.rank(bit))
		default:
			return *a.permutation.At(int(c.rank(bit)))
		}
	}
	if n, ok := a.strays.get(uint64(addr)); ok {
		return heap.Node(n)
	}
	return heap.NoNode
}
