package index

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/internal/scan"
)

// Batch is a run of consecutive objects, with the bytes around them.
type Batch = scan.Batch

// Pass is parallel work on every object. S holds the results of one chunk. A
// few S exist at a time; each begins as a zero value and is reused.
type Pass[S any] struct {
	Task string // the name under which progress is reported
	// Begin, if set, readies the state for a chunk.
	Begin func(*S)
	// Visit takes the chunk's next objects, numbered from first, on any goroutine.
	Visit func(state *S, first heap.Node, batch Batch)
	// Commit, if set, takes each finished chunk in order, on the calling
	// goroutine, and leaves the state ready for another.
	Commit func(*S) error
}

var errChanged = errors.New("the snapshot has changed since it was indexed")

// Scan makes a pass over every object. It is the quickest way to read most of them.
func Scan[S any](ctx context.Context, o *Objects, pass Pass[S]) error {
	return mapped.Guard(func() error { return scanChunks(ctx, o.source, o.Chunks(), pass) })
}

func scanChunks[S any](ctx context.Context, source heap.Source, chunks []Chunk, pass Pass[S]) error {
	type numbered struct {
		state     S
		next, end heap.Node
	}
	_, err := scan.Run(ctx, source, scan.Job[numbered]{
		Task:   pass.Task,
		Want:   source.Catalog().All(),
		Chunks: convert(chunks, func(c Chunk) scan.Chunk { return c.Chunk }),
		Begin: func(n *numbered, i int) {
			if n.next != n.end { // begun again after a failure, with the state half filled
				*n = numbered{}
			}
			n.next, n.end = heap.Node(chunks[i].First), heap.Node(chunks[i].First+chunks[i].Count)
			if pass.Begin != nil {
				pass.Begin(&n.state)
			}
		},
		Visit: func(n *numbered, batch Batch) {
			if len(batch.Headers) > int(n.end-n.next) {
				mapped.Abort(errChanged)
			}
			pass.Visit(&n.state, n.next, batch)
			n.next += heap.Node(len(batch.Headers))
		},
		Commit: func(n *numbered, _ scan.Chunk) error {
			switch {
			case n.next != n.end:
				return errChanged
			case pass.Commit == nil:
				return nil
			}
			return pass.Commit(&n.state)
		},
	})
	return err
}

// Bounds on the objects in one batch of [Each]. Small sets get small batches,
// since their objects lie far apart and each costs a page fault.
const (
	minBatch = 128
	maxBatch = 8192
)

// Each works on the members of a set in parallel batches. work gets ascending
// numbers, on any goroutine. commit then takes each batch in order, on the
// calling goroutine, and leaves the state ready for another. A few S exist at a
// time; each begins as a zero value.
func Each[S any](ctx context.Context, task string, set *roaring.Bitmap, work func(*S, []heap.Node) error, commit func(*S) error) error {
	return mapped.Guard(func() error {
		members := set.ManyIterator()
		next := func(nodes []heap.Node) int { return members.NextMany(mapped.Cast[uint32](mapped.Bytes(nodes))) }
		return each(ctx, task, int(set.GetCardinality()), next, work, commit)
	})
}

// EachOf is [Each] for a list, which it takes in its own order.
func EachOf[S any](ctx context.Context, task string, list []heap.Node, work func(*S, []heap.Node) error, commit func(*S) error) error {
	next := func(nodes []heap.Node) int {
		n := copy(nodes, list)
		list = list[n:]
		return n
	}
	return each(ctx, task, len(list), next, work, commit)
}

func each[S any](ctx context.Context, task string, count int, next func([]heap.Node) int, work func(*S, []heap.Node) error, commit func(*S) error) error {
	type batch struct {
		state S
		nodes []heap.Node
	}
	size := min(max(count/(8*parallel.Workers()), minBatch), maxBatch)
	bar := progress.Start(ctx, task, int64(count))
	defer bar.End()
	return parallel.Pipeline(ctx, parallel.Stages[batch]{
		Feed: func(b *batch) (bool, error) {
			b.nodes = slices.Grow(b.nodes[:0], size)[:size]
			b.nodes = b.nodes[:next(b.nodes)]
			return len(b.nodes) > 0, nil
		},
		Work: func(b *batch) error { return work(&b.state, b.nodes) },
		Commit: func(b *batch) error {
			bar.Add(int64(len(b.nodes)))
			return commit(&b.state)
		},
	})
}
