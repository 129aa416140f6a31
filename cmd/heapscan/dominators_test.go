package main

import "github.com/heapscan/heapscan/sagen"

func init() { heaps["owners"] = ownersHeap }

// ownersHeap has a cache of three entries that share one array, something held softly by two, and garbage.
func ownersHeap(b *sagen.Builder) {
	entry, shared := b.Class("app.Entry", "data", "shared"), b.NewArray("byte", 2984)
	var entries []any
	for _, size := range []int{1000, 4000, 2000} {
		entries = append(entries, entry.New("data", b.NewArray("byte", size-16), "shared", shared))
	}
	b.Class("app.Main").Static("CACHE", b.Class("app.Cache", "table", "spare").New(
		"table", b.Objects(entries...).At(0x5000), "spare", b.Soft(b.NewArray("int", 196))).At(0x4000))
	soft := b.NewArray("long", 73)
	b.Root(b.Soft(soft), b.Soft(soft))
	b.Objects(b.NewArray("char", 242))
}
