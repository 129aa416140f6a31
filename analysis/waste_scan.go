package analysis

import (
	"hash/maphash"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

// wasteCheck says what the instances of a class are examined for.
type wasteCheck uint8

const (
	checkNothing wasteCheck = iota
	checkString
	checkArray
	checkCollection
	checkBox
	checkBuffer
)

func (w *wasteSearch) checkFor(id heap.ClassID) wasteCheck {
	switch kind := w.jdk.Kind(id); {
	case kind == jdk.KindString && w.wanted[duplicateStrings]:
		return checkString
	case w.jdk.Class(id).Elem > heap.Ref && w.wanted[duplicateArrays]:
		return checkArray
	case w.jdk.IsGrowable(id) && (w.wanted[emptyCollections] || w.wanted[sparseCollections]):
		return checkCollection
	case kind == jdk.KindBox && w.wanted[boxedNumbers]:
		return checkBox
	case w.jdk.Extends(id, jdk.DirectBuffer):
		return checkBuffer
	default:
		return checkNothing
	}
}

// wasteWorker examines one chunk of the heap at a time.
type wasteWorker struct {
	*wasteSearch
	keepers *keeperFinder
	near    *nearby
	reader  *jdk.Reader // reads through near

	hashes            []hashed
	findings, buffers wasteTally
}

func (w *wasteSearch) visit(worker *wasteWorker, first heap.Node, batch index.Batch) {
	if worker.wasteSearch == nil {
		keepers := newKeeperFinder(w.graph, w.jdk, w.tops)
		*worker = wasteWorker{wasteSearch: w, keepers: keepers, near: keepers.near, reader: w.jdk.Through(keepers.near)}
	}
	worker.near.first, worker.near.batch = first, batch
	var o heap.Object
	for i := range batch.Headers {
		n, check := first+heap.Node(i), w.checks[batch.Headers[i].Class]
		if check == checkNothing || check == checkArray && worker.belongsToString(n) || w.graph.Strength(n) == heap.Unreachable {
			continue
		}
		worker.near.at = i
		switch worker.near.load(&o, n); check {
		case checkString:
			if chars, ok := worker.reader.Chars(o); ok {
				worker.hash(duplicateStrings, n, &o.Header, chars.Data, uint64(chars.Len()))
			}
		case checkArray:
			if data := w.jdk.Elements(o); len(data) > 0 || o.Length == 0 {
				worker.hash(duplicateArrays, n, &o.Header, data, ^uint64(o.Class))
			}
		case checkCollection:
			worker.collection(n, o)
		case checkBox:
			worker.box(n, o)
		case checkBuffer:
			worker.buffer(n, o)
		}
	}
}

func (w *wasteSearch) commit(worker *wasteWorker) error {
	w.addHashes(worker.hashes)
	worker.hashes = worker.hashes[:0]
	worker.findings.moveTo(&w.byField)
	worker.buffers.moveTo(&w.allBuffers)
	return nil
}

// belongsToString reports whether an array counts with a string, and not by itself.
func (w *wasteWorker) belongsToString(array heap.Node) bool {
	parent := w.graph.Parent(array)
	return parent != heap.NoNode && w.jdk.Kind(w.near.class(parent)) == jdk.KindString
}

// hash notes an object's contents. The tag tells equal bytes of different meaning apart.
func (w *wasteWorker) hash(kind wasteKind, n heap.Node, o *heap.Header, data []byte, tag uint64) {
	key := wasteKey{kind, o.Class, w.keepers.find(n, o.Addr)}
	w.hashes = append(w.hashes, hashed{maphash.Bytes(w.seed, data) + tag, w.graph.Retained(n), n, key})
}

func (w *wasteWorker) report(kind wasteKind, n heap.Node, o *heap.Header, size heap.Bytes) {
	if size > 0 {
		w.findings.of(&wasteKey{kind, o.Class, w.keepers.find(n, o.Addr)}).add(1, size, n, size)
	}
}

func (w *wasteWorker) collection(n heap.Node, o heap.Object) {
	collection, _ := w.reader.Collection(o)
	size := collection.Size()
	table, hasTable := collection.Table()
	// Empty lists share one table, which no saving can count.
	owned := hasTable && table.Length > 0 && w.graph.Dominator(w.near.node(table.Addr)) == n
	switch needed := collection.TableLengthFor(size); {
	case size == 0 && w.wanted[emptyCollections]:
		n, saved := w.wrapper(n, &o.Header)
		if owned {
			saved += table.Size
		}
		w.report(emptyCollections, n, &o.Header, saved)
	case size > 0 && w.wanted[sparseCollections] && owned && int(table.Length) >= 2*needed:
		layout := &w.jdk.Info.Layout
		trimmed := layout.Align(w.jdk.Class(table.Class).Size + heap.Bytes(needed*layout.RefSize))
		n, _ = w.wrapper(n, &o.Header)
		w.report(sparseCollections, n, &o.Header, table.Size-trimmed)
	}
}

// wrapper replaces a collection's header with that of its outermost wrapper, such as the
// HashSet around a HashMap. It returns that, and the shallow size of both and of all between.
func (w *wasteWorker) wrapper(n heap.Node, o *heap.Header) (heap.Node, heap.Bytes) {
	size := o.Size
	for parent := w.graph.Parent(n); parent != heap.NoNode; parent = w.graph.Parent(n) {
		outer := w.near.Object(parent)
		if w.jdk.Wrapped(outer) != o.Addr {
			break
		}
		n, *o, size = parent, outer.Header, size+outer.Size
	}
	return n, size
}

func (w *wasteWorker) box(n heap.Node, o heap.Object) {
	if value, ok := w.jdk.Box(o); ok && !jdk.IsCached(value) {
		growth := max(0, value.Type.Width(0)-w.jdk.Info.Layout.RefSize) // of the field that held the reference
		w.report(boxedNumbers, n, &o.Header, o.Size-heap.Bytes(growth))
	}
}
