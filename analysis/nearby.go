package analysis

import (
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

// nearby reads objects during an [index.Scan]. What an object holds, and what
// holds it, is most often in the same batch: decoded already, and in the
// processor's cache. With no batch it reads through the index.
type nearby struct {
	objects *index.Objects
	mirrors heap.ClassID // java.lang.Class, whose records only the source can delimit

	first heap.Node
	batch index.Batch
	at    int // the position in the batch of the object being visited
}

func newNearby(objects *index.Objects) *nearby {
	return &nearby{objects: objects, mirrors: objects.Heap().BootClass(heap.ClassClass)}
}

// Object may give a record with surplus bytes, which is valid until the next batch.
func (b *nearby) Object(n heap.Node) (o heap.Object) {
	b.load(&o, n)
	return o
}

// load is [nearby.Object] for a hot loop, where the copy of a result would stall.
func (b *nearby) load(o *heap.Object, n heap.Node) {
	headers, window := b.batch.Headers, b.batch.Window
	if i := int(n) - int(b.first); i >= 0 && i+1 < len(headers) && headers[i].Class != b.mirrors {
		if end := headers[i+1].Place - b.batch.At; end <= heap.Place(len(window)) {
			o.Header, o.Record = headers[i], window[headers[i].Place-b.batch.At:end]
			return
		}
	}
	*o = b.objects.Object(n)
}

func (b *nearby) class(n heap.Node) heap.ClassID {
	if i := int(n) - int(b.first); i >= 0 && i < len(b.batch.Headers) {
		return b.batch.Headers[i].Class
	}
	return b.objects.Object(n).Class
}

// node tries the next object first, which is where a string's array tends to be.
func (b *nearby) node(addr heap.Addr) heap.Node {
	if next := b.at + 1; next < len(b.batch.Headers) && b.batch.Headers[next].Addr == addr {
		return b.first + heap.Node(next)
	}
	return b.objects.Node(addr)
}

// Find implements [heap.Finder].
func (b *nearby) Find(addr heap.Addr) (o heap.Object, found bool) {
	if n := b.node(addr); n != heap.NoNode {
		b.load(&o, n)
		found = true
	}
	return o, found
}
