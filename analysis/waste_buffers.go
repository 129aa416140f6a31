package analysis

import (
	"cmp"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
)

// BufferRow is the direct buffers of one origin that one field holds. Their
// memory is outside the heap, and in none of its sizes.
type BufferRow struct {
	// Memory is "allocated" for allocateDirect, "mapped" for a file, "native" for
	// what native code lent, or "view" for a part of memory that another owns.
	Memory   string     `json:"memory"`
	Count    int64      `json:"count"`
	Capacity heap.Bytes `json:"capacity"`
	Field    string     `json:"field"`
	Address  heap.Addr  `json:"address"` // of the largest, or of the view through which the field holds it
}

// imageReader maps the JDK's lib/modules in native code, so its buffer does not look mapped.
const imageReader = "jdk.internal.jimage.BasicImageReader"

func (w *wasteWorker) buffer(n heap.Node, o heap.Object) {
	memory, capacity := w.jdk.Buffer(o)
	// A buffer that only a view of it holds is named by what holds the view.
	for w.heldBy(n, "java.nio.Buffer") {
		n = w.graph.Parent(n)
	}
	if memory == jdk.Native && w.heldBy(n, imageReader) {
		memory = jdk.Mapped
	}
	if capacity > 0 {
		key := wasteKey{kind: wasteKind(memory), keeper: w.keepers.find(n, w.near.Object(n).Addr)}
		w.buffers.of(&key).add(1, capacity, n, capacity)
	}
}

func (w *wasteWorker) heldBy(n heap.Node, class string) bool {
	parent := w.graph.Parent(n)
	return parent != heap.NoNode && w.jdk.Extends(w.near.class(parent), class)
}

func (w *wasteSearch) bufferRows() []BufferRow {
	sums, rows := w.allBuffers.sums, []BufferRow{}
	sortWaste(sums)
	slices.SortStableFunc(sums, func(a, b wasteSum) int { return cmp.Compare(a.kind, b.kind) })
	for _, sum := range sums {
		rows = append(rows, BufferRow{
			jdk.Memory(sum.kind).String(), sum.count, sum.size, sum.keeper.name(w.jdk.Catalog), w.objects.Object(sum.example).Addr,
		})
	}
	return rows
}
