package hotspot

import (
	"context"

	"github.com/heapscan/heapscan/heap"
)

// threads adds the threads, and the roots that they hold.
func (s *Source) threads(ctx context.Context, out *heap.Roots) error {
	r := s.vm.reader()
	for i, thread := range r.javaThreads() {
		addr := s.oopField(r, thread, "JavaThread::_threadObj")
		out.Threads = append(out.Threads, heap.Thread{Addr: addr})
		out.Roots = append(out.Roots, heap.Root{Addr: addr, Kind: heap.RootThread, Thread: int32(i), Frame: -1})
	}
	r.fail(ctx.Err())
	return r.err
}

// Methods implements [heap.Source].
func (s *Source) Methods(heap.ClassID) ([]heap.Method, error) { return nil, heap.ErrNotRecorded }
