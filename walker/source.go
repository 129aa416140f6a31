package walker

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/scan"
)

// The remote and scan modes share one decoder, and differ in how it gets its bytes.

func walkSource(ctx context.Context, source heap.Source, classes heap.ClassSet, options Options, visit func([]heap.Header) error) (Report, error) {
	var matches int64
	done, err := scan.Run(ctx, source, scan.Job[[]heap.Header]{
		Task:       "scanning",
		Want:       classes,
		Remote:     options.Mode == Remote,
		ChunkBytes: options.ChunkBytes,
		Begin:      func(found *[]heap.Header, _ int) { *found = (*found)[:0] },
		Visit:      func(found *[]heap.Header, batch scan.Batch) { *found = append(*found, batch.Headers...) },
		Commit: func(found *[]heap.Header, _ scan.Chunk) error {
			if matches += int64(len(*found)); len(*found) == 0 {
				return nil
			}
			return visit(*found)
		},
	})
	return sourceReport(options.Mode, &done, matches), err
}

func countSource(ctx context.Context, source heap.Source, classes heap.ClassSet, mode Mode) ([]index.Total, Report, error) {
	totals, done, err := scan.Totals(ctx, source, classes, mode == Remote)
	var matches int64
	for _, total := range totals {
		matches += total.Count
	}
	return totals, sourceReport(mode, &done, matches), err
}

func sourceReport(mode Mode, done *scan.Report, matches int64) Report {
	return Report{
		Mode: mode, Visited: done.Objects, Matches: matches, Reads: done.Reads, BytesRead: done.BytesRead,
		Covered: share(done.Covered, done.Total), End: done.End, Warnings: done.Warnings(),
	}
}

func share(part, whole int64) float64 {
	if whole == 0 {
		return 1
	}
	return float64(part) / float64(whole)
}
