package export_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

const realDump = "testdata/jdk17-g1.hprof.gz"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, path string) *snapshot.Snapshot {
	t.Helper()
	snap := must(snapshot.Open(t.Context(), path, snapshot.Options{IndexDir: t.TempDir()}))
	t.Cleanup(func() { snap.Close() })
	return snap
}

// create returns a new file in dir, which is closed when the test ends.
func create(t *testing.T, dir, name string) *os.File {
	t.Helper()
	f := must(os.Create(filepath.Join(dir, name)))
	t.Cleanup(func() { f.Close() })
	return f
}

func generated(t *testing.T, h *sagen.Heap, kind sagen.Kind) *snapshot.Snapshot {
	t.Helper()
	f := create(t, t.TempDir(), "generated")
	if err := h.Write(t.Context(), f, sagen.Output{Kind: kind}); err != nil {
		t.Fatal(err)
	}
	return open(t, f.Name())
}

// dumpOf returns the path of a snapshot's export as HPROF.
func dumpOf(t *testing.T, snap *snapshot.Snapshot) string {
	t.Helper()
	f := create(t, t.TempDir(), "export.hprof")
	if warnings := must(export.HPROF(t.Context(), snap, f)); len(warnings) > 0 {
		t.Fatal(warnings)
	}
	return f.Name()
}

// reachable returns the number and size of the objects with a path from a root.
func reachable(t *testing.T, snap *snapshot.Snapshot) (count int64, size heap.Bytes) {
	t.Helper()
	g := must(snap.Graph(t.Context()))
	for strength := range heap.Unreachable {
		count, size = count+g.Total(strength).Count, size+g.Total(strength).Size
	}
	return count, size
}
