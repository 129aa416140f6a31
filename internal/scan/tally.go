package scan

import (
	"context"

	"github.com/heapscan/heapscan/heap"
)

// Total is the number and shallow size of some objects.
type Total struct {
	Count int64
	Size  heap.Bytes
}

// Tally sums up a chunk's objects by class. Emptying it costs nothing for the
// classes that the chunk lacks.
type Tally struct {
	totals []Total
	seen   []heap.ClassID
}

// Reset empties the tally for a catalog of the given number of classes.
func (t *Tally) Reset(classes int) {
	if t.totals == nil {
		t.totals = make([]Total, classes)
	}
	for _, class := range t.seen {
		t.totals[class] = Total{}
	}
	t.seen = t.seen[:0]
}

// Add counts a batch.
func (t *Tally) Add(b Batch) {
	totals := t.totals
	for i := range b.Headers {
		header := &b.Headers[i]
		total := &totals[header.Class]
		if total.Count == 0 {
			t.seen = append(t.seen, header.Class)
		}
		total.Count++
		total.Size += header.Size
	}
}

// AddTo adds the tally to totals, which is indexed by class.
func (t *Tally) AddTo(totals []Total) {
	for _, class := range t.seen {
		totals[class].Count += t.totals[class].Count
		totals[class].Size += t.totals[class].Size
	}
}

// Totals makes a pass that only counts, and returns the totals by class.
func Totals(ctx context.Context, src heap.Source, want heap.ClassSet, remote bool) ([]Total, Report, error) {
	totals := make([]Total, len(want))
	report, err := Run(ctx, src, Job[Tally]{
		Task:   "scanning",
		Want:   want,
		Remote: remote,
		Begin:  func(t *Tally, _ int) { t.Reset(len(want)) },
		Visit:  (*Tally).Add,
		Commit: func(t *Tally, _ Chunk) error { t.AddTo(totals); return nil },
	})
	return totals, report, err
}
