// Package sagen makes snapshots whose contents are known.
//
// A [Heap] describes objects and knows no format. It comes from a [Builder], in
// which a test spells out a few objects, or from [Describe], which derives any
// number from a seed. [Heap.Write] streams it as an HPROF dump or as a HotSpot
// core dump, and [Heap.Manifest] says what a reader should find there.
package sagen
