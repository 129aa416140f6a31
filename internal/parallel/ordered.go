package parallel

import (
	"context"
	"sync"

	"github.com/heapscan/heapscan/internal/mapped"
)

// Stages describes a [Pipeline]. Each item passes the three stages in one *S.
// There are only a few S, which begin as zero values and are reused after
// Commit, so memory stays flat however slowly Commit runs.
type Stages[S any] struct {
	// Feed prepares the next item on the calling goroutine, or reports false at the end.
	Feed func(*S) (bool, error)
	// Work runs on several items at once.
	Work func(*S) error
	// Commit takes the items in the order fed, on the calling goroutine.
	Commit func(*S) error
}

// Pipeline works on a sequence of items in parallel and commits them in order.
// It stops at the first error, and returns when no stage is running.
func Pipeline[S any](ctx context.Context, stages Stages[S]) error {
	type job struct {
		state S
		done  chan error
	}
	ctx, cancel := context.WithCancel(ctx)
	jobs := make([]job, 2*Workers())
	queue := make(chan *job, len(jobs))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer close(queue)
	defer cancel()

	work := func() {
		for j := range queue {
			err := ctx.Err()
			if err == nil {
				err = mapped.Guard(func() error { return stages.Work(&j.state) })
			}
			j.done <- err
		}
	}
	return mapped.Guard(func() (err error) {
		for fed, committed, more := 0, 0, true; more || committed < fed; {
			if !more || fed-committed == len(jobs) {
				j := &jobs[committed%len(jobs)]
				if err := <-j.done; err != nil {
					return err
				}
				if err := stages.Commit(&j.state); err != nil {
					return err
				}
				committed++
				continue
			}
			j := &jobs[fed%len(jobs)]
			if more, err = stages.Feed(&j.state); err != nil {
				return err
			} else if !more {
				continue
			}
			if j.done == nil {
				j.done = make(chan error, 1)
			}
			if fed < Workers() {
				workers.Go(work)
			}
			queue <- j
			fed++
		}
		return nil
	})
}

// Ordered is a [Pipeline] over the numbers in [0, n).
func Ordered[S any](ctx context.Context, n int, work, commit func(i int, state *S) error) error {
	type item struct {
		i     int
		state S
	}
	next := 0
	return Pipeline(ctx, Stages[item]{
		Feed:   func(it *item) (bool, error) { it.i, next = next, next+1; return it.i < n, nil },
		Work:   func(it *item) error { return work(it.i, &it.state) },
		Commit: func(it *item) error { return commit(it.i, &it.state) },
	})
}
