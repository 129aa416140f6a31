package index

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/scan"
)

const objectsName = "objects"

// Objects is the first layer of the index: the catalog, each object's number,
// place and address, and the instances of each class. It is safe for concurrent use.
type Objects struct {
	source  heap.Source
	heap    heap.Heap
	summary objectsSummary
	size    int64

	places    places
	addresses addresses
	bitmaps   bitmaps
	totals    array[Total]
	chunks    array[Chunk]
}

type objectsSummary struct {
	Count    int
	Warnings []heap.Warning
}

// Total is the number and shallow size of some objects.
type Total = scan.Total

// Chunk is a stretch of the source that begins at a proven boundary.
type Chunk struct {
	scan.Chunk
	First, Count uint32 // the numbers of its objects
}

// OpenObjects opens the objects layer, or returns nil if the store has no sound
// one. It makes the source by calling reopen with the stored catalog.
func OpenObjects(s *Store, reopen func(*heap.Catalog) (heap.Source, error)) (*Objects, error) {
	var o *Objects
	var catalog *heap.Catalog
	if !s.open(objectsName, func(f *file) { o, catalog = readObjects(f), readCatalog(f) }) {
		return nil, nil
	}
	source, err := reopen(catalog)
	if err != nil {
		return nil, err
	}
	o.join(source)
	return o, nil
}

// BuildObjects builds the objects layer in one pass over source, and a second
// over those parts that are not in address order.
func BuildObjects(ctx context.Context, s *Store, source heap.Source) (*Objects, error) {
	spans, err := mapped.Guarded(source.Spans)
	if err != nil {
		return nil, err
	}
	var sourceBytes int64
	for _, span := range spans {
		sourceBytes += int64(span.End - span.Start)
	}
	const usualShare = 10 // the layer is about a tenth of its source
	var o *Objects
	err = s.provide(ctx, recipe{
		name: objectsName, title: "object index", space: sourceBytes / usualShare,
		build: func(w *writer, dir string) error { return buildObjects(ctx, w, dir, source, sourceBytes) },
		load:  func(f *file) { o = readObjects(f) },
	})
	if err != nil {
		return nil, err
	}
	o.join(source)
	return o, nil
}

func readObjects(f *file) *Objects {
	return &Objects{
		summary: decodeSection[objectsSummary](f, "summary"), size: int64(len(f.view)),
		places: readPlaces(f), addresses: readAddresses(f), bitmaps: readBitmaps(f),
		totals: section[Total](f, "totals"), chunks: section[Chunk](f, "chunks"),
	}
}

func (o *Objects) join(source heap.Source) {
	o.source = source
	o.heap = heap.Heap{Catalog: source.Catalog(), Finder: o, Encoding: source.Encoding()}
}

// Source returns the snapshot that the layer indexes.
func (o *Objects) Source() heap.Source { return o.source }

// Heap returns the reader of fields and references.
func (o *Objects) Heap() *heap.Heap { return &o.heap }

// Len returns the number of objects. Their numbers are 0 to Len()-1.
func (o *Objects) Len() int { return o.summary.Count }

// Size returns the bytes that the layer takes on disk.
func (o *Objects) Size() int64 { return o.size }

// Warnings says what the build could not read.
func (o *Objects) Warnings() []heap.Warning { return o.summary.Warnings }

// Totals returns the count and size of each class's own instances, indexed by
// class. The slice is part of the mapping.
func (o *Objects) Totals() []Total { return o.totals.All() }

// Chunks returns the chunks of the source in order, for a later parallel pass.
// The slice is part of the mapping.
func (o *Objects) Chunks() []Chunk { return o.chunks.All() }

// Node returns the number of the object at addr in constant time, or [heap.NoNode].
func (o *Objects) Node(addr heap.Addr) heap.Node { return o.addresses.node(addr) }

// Object reads the object with the given number.
func (o *Objects) Object(n heap.Node) heap.Object {
	object, err := o.source.Object(o.places.of(n))
	if err != nil {
		mapped.Abort(fmt.Errorf("%w: %w", errChanged, err))
	}
	return object
}

// Find implements [heap.Finder].
func (o *Objects) Find(addr heap.Addr) (heap.Object, bool) {
	n := o.Node(addr)
	if n == heap.NoNode {
		return heap.Object{}, false
	}
	return o.Object(n), true
}

// Instances returns the numbers of the instances of exactly the given classes.
// The caller may change the bitmap. It can share memory with the mapping.
func (o *Objects) Instances(classes heap.ClassSet) *roaring.Bitmap {
	return o.InstancesOf(slices.Collect(classes.IDs())...)
}

// InstancesOf is [Objects.Instances] for a list of distinct classes.
func (o *Objects) InstancesOf(classes ...heap.ClassID) *roaring.Bitmap {
	var count int64
	for _, class := range classes {
		count += o.totals.At(int(class)).Count
	}
	if count == int64(o.Len()) {
		all := roaring.New()
		all.AddRange(0, uint64(count))
		return all
	}
	var sets []*roaring.Bitmap
	for _, class := range classes {
		if set := o.bitmaps.of(class); set != nil {
			sets = append(sets, set)
		}
	}
	if len(sets) == 1 {
		return sets[0]
	}
	return roaring.FastOr(sets...)
}
