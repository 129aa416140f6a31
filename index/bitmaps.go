package index

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
)

// bitmaps holds the numbers of each class's own instances, in Roaring's portable format.
type bitmaps struct {
	data array[byte]
	ends array[uint64] // class c has data[ends[c]:ends[c+1]], which is empty if it has no instance
}

func readBitmaps(f *file) bitmaps {
	return bitmaps{section[byte](f, "bitmaps"), section[uint64](f, "bitmap ends")}
}

// of returns a class's bitmap, which shares the mapping until it is changed, or nil.
func (b *bitmaps) of(class heap.ClassID) *roaring.Bitmap {
	bounds := b.ends.Slice(int(class), int(class)+2)
	if bounds[0] == bounds[1] {
		return nil
	}
	set := roaring.New()
	if _, err := set.FromBuffer(b.data.Slice(int(bounds[0]), int(bounds[1]))); err != nil {
		b.data.file.condemn()
	}
	return set
}

// bitmapBuilder takes the classes of the objects in the order of their numbers.
type bitmapBuilder struct {
	sets    []roaring.Bitmap
	pending [][]uint32 // by class: the numbers of the present run
	touched []heap.ClassID
}

func newBitmapBuilder(classes int) *bitmapBuilder {
	return &bitmapBuilder{sets: make([]roaring.Bitmap, classes), pending: make([][]uint32, classes)}
}

// add takes the classes of the objects numbered from first.
func (b *bitmapBuilder) add(classes []heap.ClassID, first heap.Node) {
	for i, class := range classes {
		run := &b.pending[class]
		if len(*run) == 0 {
			b.touched = append(b.touched, class)
		}
		*run = append(*run, uint32(first)+uint32(i))
	}
	for _, class := range b.touched {
		b.sets[class].AddMany(b.pending[class])
		b.pending[class] = b.pending[class][:0]
	}
	b.touched = b.touched[:0]
}

func (b *bitmapBuilder) write(w *writer) error {
	w.begin("bitmaps")
	ends := make([]uint64, len(b.sets)+1)
	for class := range b.sets {
		var size int64
		if set := &b.sets[class]; !set.IsEmpty() {
			var err error
			if size, err = set.WriteTo(w); err != nil {
				return err
			}
		}
		ends[class+1] = ends[class] + uint64(size)
	}
	writeSection(w, "bitmap ends", ends)
	return nil
}
