package analysis

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// FieldNames returns each name that [InstanceRow.Fields] can have for the
// instances of a selection's class, whatever its filters. It reads no object.
func FieldNames(ctx context.Context, snap *snapshot.Snapshot, selection Selection) ([]string, error) {
	return mapped.Guarded(func() (names []string, err error) {
		classes, err := snap.Catalog().SelectSet(selection.Class, selection.Exact)
		if err != nil {
			return nil, err
		}
		objects, err := snap.Objects(ctx)
		if err != nil {
			return nil, err
		}
		describe, totals, seen := NewDescriber(objects.Heap(), 0), objects.Totals(), map[string]bool{}
		for class := range classes.IDs() {
			if totals[class].Count == 0 {
				continue
			}
			for _, field := range describe.Fields(heap.Object{Header: heap.Header{Class: class}}) {
				if !seen[field.Name] {
					seen[field.Name], names = true, append(names, field.Name)
				}
			}
		}
		return names, nil
	})
}
