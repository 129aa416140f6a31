package analysis

import (
	"cmp"
	"context"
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

func (w *wasteSearch) buffers(ctx context.Context) ([]BufferRow, error) {
	var total wasteTally
	set := w.objects.Instances(w.jdk.Subtypes(w.jdk.Named(jdk.DirectBuffer)...))
	err := w.tally(ctx, "measuring buffers", set, &total, func(n heap.Node) finding {
		memory, capacity := w.jdk.Buffer(w.objects.Object(n))
		// A buffer that only a view of it holds is named by what holds the view.
		for w.heldBy(n, "java.nio.Buffer") {
			n = w.graph.Parent(n)
		}
		if memory == jdk.Native && w.heldBy(n, imageReader) {
			memory = jdk.Mapped
		}
		return finding{int32(memory), n, heap.Header{Addr: w.objects.Object(n).Addr}, capacity}
	})
	sortWaste(total.sums)
	slices.SortStableFunc(total.sums, func(a, b wasteSum) int { return cmp.Compare(a.kind, b.kind) })
	rows := []BufferRow{}
	for _, sum := range total.sums {
		rows = append(rows, BufferRow{
			jdk.Memory(sum.kind).String(), sum.count, sum.size, sum.keeper.name(w.jdk.Catalog), w.objects.Object(sum.example).Addr,
		})
	}
	return rows, err
}

func (w *wasteSearch) heldBy(n heap.Node, class string) bool {
	parent := w.graph.Parent(n)
	return parent != heap.NoNode && w.jdk.Extends(w.objects.Object(parent).Class, class)
}
