package index_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/snapshot"
)

// BenchmarkBuildGraph builds the graph of the snapshot that HEAPSCAN_BENCH names, and reports the seconds of each task.
func BenchmarkBuildGraph(b *testing.B) {
	path := os.Getenv("HEAPSCAN_BENCH")
	if path == "" {
		b.Skip("HEAPSCAN_BENCH names no snapshot")
	}
	dir := b.TempDir()
	snap, err := snapshot.Open(b.Context(), path, snapshot.Options{IndexDir: dir})
	if err != nil {
		b.Fatal(err)
	}
	defer snap.Close()
	objects, err := snap.Objects(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	var began time.Time
	ctx := snapshot.WithProgress(b.Context(), func(p snapshot.Progress) {
		if p.Ended {
			b.ReportMetric(time.Since(began).Seconds(), "s-"+strings.ReplaceAll(p.Task, " ", "-"))
			began = time.Now()
		}
	})
	for b.Loop() {
		store, err := index.NewStore(index.StoreOptions{IndexDir: dir})
		if err != nil {
			b.Fatal(err)
		}
		began = time.Now()
		g, err := index.BuildGraph(ctx, store, objects, index.GraphOptions{})
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(g.Size()), "bytes")
		store.Close()
	}
}
