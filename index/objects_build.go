package index

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/scan"
)

// maxObjects is how many objects can be numbered. The two highest numbers are
// kept for "no object" and for the graph's virtual root. Tests lower it.
var maxObjects = math.MaxUint32 - 1

// chunkObjects is one chunk's objects, in columns.
type chunkObjects struct {
	places  []heap.Place
	addrs   []heap.Addr
	classes []heap.ClassID
	tally   scan.Tally
	extent  extent
}

// extent is the range of a chunk's addresses.
type extent struct{ low, high heap.Addr }

func (c *chunkObjects) reset(classes int) {
	c.places, c.addrs, c.classes = c.places[:0], c.addrs[:0], c.classes[:0]
	c.tally.Reset(classes)
	c.extent = extent{low: math.MaxUint64}
}

func (c *chunkObjects) add(b scan.Batch) {
	n := len(b.Headers)
	places, addrs, classes := extend(&c.places, n), extend(&c.addrs, n), extend(&c.classes, n)
	e := c.extent
	for i := range b.Headers {
		h := &b.Headers[i]
		places[i], addrs[i], classes[i] = h.Place, h.Addr, h.Class
		e = extent{min(e.low, h.Addr), max(e.high, h.Addr)}
	}
	c.extent = e
	c.tally.Add(b)
}

// extend lengthens *values by n, and returns the new part.
func extend[T any](values *[]T, n int) []T {
	at := len(*values)
	*values = slices.Grow(*values, n)[:at+n]
	return (*values)[at:][:n]
}

type objectsBuilder struct {
	places    *placesWriter
	addresses *addressBuilder
	bitmaps   *bitmapBuilder
	totals    []Total
	chunks    []Chunk
	extents   []extent // by chunk
	count     int
}

func buildObjects(ctx context.Context, w *writer, dir string, source heap.Source, sourceBytes int64) error {
	catalog := source.Catalog()
	classes := len(catalog.Classes)
	scratch := newScratch(dir)
	defer scratch.Close()
	b := objectsBuilder{
		places: newPlacesWriter(w), addresses: newAddressBuilder(scratch, sourceBytes),
		bitmaps: newBitmapBuilder(scratch, classes), totals: make([]Total, classes),
	}
	report, err := scan.Run(ctx, source, scan.Job[chunkObjects]{
		Task:   "indexing objects",
		Want:   catalog.All(),
		Begin:  func(c *chunkObjects, _ int) { c.reset(classes) },
		Visit:  (*chunkObjects).add,
		Commit: b.commit,
	})
	if err != nil {
		return err
	}
	b.places.finish()
	b.bitmaps.write(w)
	if err := b.permute(ctx, source, scratch); err != nil {
		return err
	}
	b.addresses.write(w)
	writeSection(w, "totals", b.totals)
	writeSection(w, "chunks", b.chunks)
	writeCatalog(w, catalog)
	encodeSection(w, "summary", objectsSummary{b.count, report.Warnings()})
	return nil
}

func (b *objectsBuilder) commit(c *chunkObjects, bounds scan.Chunk) error {
	first, count := heap.Node(b.count), len(c.places)
	if count == 0 {
		return nil
	}
	if b.count += count; b.count > maxObjects {
		return fmt.Errorf("the heap has more than %d objects, which is the most that can be indexed", maxObjects)
	}
	b.places.add(c.places)
	b.addresses.add(c.addrs, first)
	b.bitmaps.add(c.classes, first)
	c.tally.AddTo(b.totals)
	b.chunks = append(b.chunks, Chunk{bounds, uint32(first), uint32(count)})
	b.extents = append(b.extents, c.extent)
	return b.places.w.err
}

// permute reads again those chunks that have objects in a permuted page.
func (b *objectsBuilder) permute(ctx context.Context, source heap.Source, scratch *mapped.Scratch) error {
	b.addresses.permutation = mapped.Make[heap.Node](scratch, b.addresses.layOut())
	var again []Chunk
	for i, e := range b.extents {
		if b.addresses.touchesPermuted(e.low, e.high) {
			again = append(again, b.chunks[i])
		}
	}
	return scanChunks(ctx, source, again, Pass[struct{}]{
		Task:  "ordering addresses",
		Visit: func(_ *struct{}, first heap.Node, batch Batch) { b.addresses.permute(batch.Headers, first) },
	})
}
