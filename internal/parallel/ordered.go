package parallel

import (
	"context"
	"sync"

	"github.com/heapscan/heapscan/internal/mapped"
)

// Ordered calls work for each i in [0, n) in parallel, and then commit for
// each i in ascending order on the calling goroutine. It stops at the first
// error in that order, and returns when no call is running.
//
// Both get the same *S. There are only a few, which begin as zero values and are
// reused after commit, so memory stays flat however slowly commit runs.
func Ordered[S any](ctx context.Context, n int, work, commit func(i int, state *S) error) error {
	type job struct {
		i     int
		state S
		done  chan error
	}
	ctx, cancel := context.WithCancel(ctx)
	jobs := make([]job, min(n, 2*Workers()))
	queue := make(chan *job, len(jobs))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer close(queue)
	defer cancel()

	for range min(n, Workers()) {
		workers.Go(func() {
			for j := range queue {
				j.done <- mapped.Guard(func() error {
					if err := ctx.Err(); err != nil {
						return err
					}
					return work(j.i, &j.state)
				})
			}
		})
	}
	for i := range jobs {
		jobs[i].i, jobs[i].done = i, make(chan error, 1)
		queue <- &jobs[i]
	}
	return mapped.Guard(func() error {
		for i := range n {
			j := &jobs[i%len(jobs)]
			if err := <-j.done; err != nil {
				return err
			}
			if err := commit(i, &j.state); err != nil {
				return err
			}
			if j.i += len(jobs); j.i < n {
				queue <- j
			}
		}
		return nil
	})
}
