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
