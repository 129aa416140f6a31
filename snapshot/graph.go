package snapshot

import (
	"context"

	"github.com/heapscan/heapscan/index"
)

// Graph returns the graph layer of the index, building it and the objects
// layer if need be. [Options.LikeMAT] selects its variant.
func (s *Snapshot) Graph(ctx context.Context) (*index.Graph, error) {
	objects, err := s.Objects(ctx)
	if err != nil {
		return nil, err
	}
	return s.graph.get(ctx, func() (*index.Graph, error) { return index.BuildGraph(ctx, s.store, objects, s.graphOptions()) })
}

// IndexedGraph returns the graph layer of the index if it exists, and otherwise nil.
func (s *Snapshot) IndexedGraph() *index.Graph {
	if objects := s.Indexed(); objects != nil && s.graph.ready.Load() == nil {
		if stored := index.OpenGraph(s.store, objects, s.graphOptions()); stored != nil {
			s.graph.ready.CompareAndSwap(nil, stored)
		}
	}
	return s.graph.ready.Load()
}

func (s *Snapshot) graphOptions() index.GraphOptions {
	return index.GraphOptions{LikeMAT: s.options.LikeMAT}
}
