package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// InfoOptions adjusts [Info].
type InfoOptions struct {
	// Reachable builds the graph if need be, to say how much of the heap is
	// reachable. Where the graph exists, that is always said.
	Reachable bool
}

// InfoRow describes a snapshot.
type InfoRow struct {
	File snapshot.File `json:"file"`
	heap.Info

	Classes int   `json:"classes"`
	Loaders int   `json:"loaders"` // that define a class, the boot loader included
	Objects int64 `json:"objects"`
	// Shallow is the size of all objects in the JVM. The file's size differs: a
	// dump stores headers and references in another form, and a core holds more than the heap.
	Shallow heap.Bytes `json:"shallow"`
	// Reachability divides Objects and Shallow by strength.
	Reachability []Reach `json:"reachability,omitempty"`

	// Estimated names the classes with instances whose sizes may differ from the
	// JVM's own, largest first, and EstimatedShallow is their part of Shallow.
	Estimated        []string   `json:"estimated"`
	EstimatedShallow heap.Bytes `json:"estimated_shallow"`

	Damaged bool           `json:"damaged"`
	Index   []index.Folder `json:"index"` // what is kept on disk
}

// Reach is the objects of one strength.
type Reach struct {
	Strength heap.Strength `json:"strength"`
	Objects  int64         `json:"objects"`
	Shallow  heap.Bytes    `json:"shallow"`
}

// Info says what a snapshot is, in one row. It builds the objects layer.
func Info(ctx context.Context, snap *snapshot.Snapshot, options InfoOptions) (Table[InfoRow], error) {
	return mapped.Guarded(func() (none Table[InfoRow], err error) {
		objects, err := snap.Objects(ctx)
		if err != nil {
			return none, err
		}
		row := InfoRow{File: snap.File(), Info: snap.Catalog().Info}
		row.addTotals(snap.Catalog(), objects.Totals())
		properties := jdk.New(objects.Heap()).Properties()
		row.VM = cmp.Or(row.VM, properties["java.vm.name"])
		row.Version = cmp.Or(properties["java.runtime.version"], properties["java.version"], row.Version)
		graph := snap.IndexedGraph()
		if options.Reachable {
			if graph, err = snap.Graph(ctx); err != nil {
				return none, err
			}
		}
		for strength := heap.Strong; graph != nil && strength <= heap.Unreachable; strength++ {
			total := graph.Total(strength)
			row.Reachability = append(row.Reachability, Reach{strength, total.Count, total.Size})
		}
		row.Index = snap.Store().Folders()
		summary := newSummary(snap, 1)
		row.Damaged = summary.Damaged()
		return Table[InfoRow]{[]InfoRow{row}, summary}, nil
	})
}

func (r *InfoRow) addTotals(catalog *heap.Catalog, totals []index.Total) {
	loaders := map[heap.Addr]bool{}
	estimated := map[string]heap.Bytes{}
	for id, total := range totals {
		class := &catalog.Classes[id]
		loaders[class.Loader] = true
		r.Objects += total.Count
		r.Shallow += total.Size
		if class.Addr != 0 {
			r.Classes++
		}
		if class.Estimated && total.Count > 0 {
			estimated[class.Name] += total.Size
			r.EstimatedShallow += total.Size
		}
	}
	r.Loaders = len(loaders)
	r.Estimated = slices.SortedFunc(maps.Keys(estimated), func(a, b string) int {
		return cmp.Or(cmp.Compare(estimated[b], estimated[a]), cmp.Compare(a, b))
	})
}
