package export_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

const realDump = "testdata/jdk17-g1.hprof.gz"

var nowhere = export.Tables{Objects: io.Discard, References: io.Discard, Classes: io.Discard, Snapshots: io.Discard}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(tb testing.TB, path string) *snapshot.Snapshot {
	tb.Helper()
	snap := must(snapshot.Open(tb.Context(), path, snapshot.Options{IndexDir: tb.TempDir()}))
	tb.Cleanup(func() { snap.Close() })
	return snap
}

// create returns a new file in dir, which is closed when the test ends.
func create(tb testing.TB, dir, name string) *os.File {
	tb.Helper()
	f := must(os.Create(filepath.Join(dir, name)))
	tb.Cleanup(func() { f.Close() })
	return f
}

func generated(tb testing.TB, h *sagen.Heap, kind sagen.Kind) *snapshot.Snapshot {
	tb.Helper()
	f := create(tb, tb.TempDir(), "generated")
	if err := h.Write(tb.Context(), f, sagen.Output{Kind: kind}); err != nil {
		tb.Fatal(err)
	}
	return open(tb, f.Name())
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
