package walker

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
)

type indexedBatch struct {
	headers []heap.Header
	bytes   int64
}

func (b *indexedBatch) read(objects *index.Objects, nodes []heap.Node) {
	b.headers, b.bytes = b.headers[:0], 0
	for _, n := range nodes {
		object := objects.Object(n)
		b.headers = append(b.headers, object.Header)
		b.bytes += headerBytes(objects.Heap().Class(object.Class), len(object.Record))
	}
}

func walkIndex(ctx context.Context, t Target, classes heap.ClassSet, visit func([]heap.Header) error) (Report, error) {
	report := Report{Mode: Index}
	objects, err := t.Objects(ctx)
	if err != nil {
		return report, err
	}
	report.Warnings = objects.Warnings()
	err = mapped.Guard(func() error {
		set := objects.Instances(classes)
		total := int64(set.GetCardinality())
		defer func() { report.Covered = share(report.Matches, total) }()
		return index.Each(ctx, "reading instances", set, func(b *indexedBatch, nodes []heap.Node) error {
			b.read(objects, nodes)
			return nil
		}, func(b *indexedBatch) error {
			report.Matches += int64(len(b.headers))
			report.Visited = report.Matches
			report.BytesRead += b.bytes
			report.End = b.headers[len(b.headers)-1].Place + 1
			return visit(b.headers)
		})
	})
	return report, err
}

// headerBytes returns how much of a record is touched to read its header: at
// most an instance's record, and none of an array's elements.
func headerBytes(class *heap.Class, record int) int64 {
	if class.IsArray() {
		return int64(class.ElementsAt)
	}
	return int64(record)
}

func countIndex(ctx context.Context, t Target, classes heap.ClassSet) ([]index.Total, Report, error) {
	report := Report{Mode: Index, Covered: 1}
	objects, err := t.Objects(ctx)
	if err != nil {
		return nil, report, err
	}
	report.Warnings = objects.Warnings()
	totals := make([]index.Total, len(classes))
	err = mapped.Guard(func() error {
		stored := objects.Totals()
		for class := range classes.IDs() {
			totals[class] = stored[class]
			report.Matches += stored[class].Count
		}
		return nil
	})
	return totals, report, err
}
