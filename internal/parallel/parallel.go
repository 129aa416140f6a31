// Package parallel spreads work over the processors. Every goroutine that it
// starts runs under [mapped.Guard].
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/heapscan/heapscan/internal/mapped"
)

// Workers returns the number of goroutines that this package keeps busy.
func Workers() int { return runtime.GOMAXPROCS(0) }

// Do runs the tasks side by side, and returns the first error once all have ended.
func Do(ctx context.Context, tasks ...func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, task := range tasks {
		group.Go(func() error { return mapped.Guard(func() error { return task(ctx) }) })
	}
	return group.Wait()
}

// For calls work for each i in [0, n), in no fixed order, until one fails or ctx ends.
func For(ctx context.Context, n int, work func(i int) error) error {
	var next atomic.Int64
	tasks := make([]func(context.Context) error, min(n, Workers()))
	for w := range tasks {
		tasks[w] = func(ctx context.Context) error {
			for ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := work(i); err != nil {
					return err
				}
			}
			return ctx.Err()
		}
	}
	return Do(ctx, tasks...)
}
