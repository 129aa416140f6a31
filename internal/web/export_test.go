package web

import (
	"context"

	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/snapshot"
)

var ShellQuote = shellQuote

// NewServerAfter is [NewServer] with a step that comes before the graph's build, and can delay or fail it.
func NewServerAfter(ctx context.Context, snap *snapshot.Snapshot, step func(context.Context) error) *Server {
	s := newIdleServer(ctx, snap, Options{})
	graph := s.graph()
	job[*index.Graph]{graph.key, true, func(ctx context.Context) (*index.Graph, error) {
		if err := step(ctx); err != nil {
			return nil, err
		}
		return graph.compute(ctx)
	}}.start(s.jobs)
	return s
}
