package sagen_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// tb is what a test and a property have in common.
type tb interface {
	rapid.TB
	Cleanup(func())
	Context() context.Context
}

func describe(t tb, spec sagen.Spec) *sagen.Heap {
	t.Helper()
	h, err := sagen.Describe(spec)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func encode(t tb, h *sagen.Heap, o sagen.Output) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := h.Write(t.Context(), &out, o); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func save(t tb, dir string, h *sagen.Heap, o sagen.Output) string {
	t.Helper()
	path := filepath.Join(dir, "generated")
	if err := os.WriteFile(path, encode(t, h, o), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// open fails if the snapshot has a warning.
func open(t tb, path string) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, snapshot.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	if _, err := snap.Objects(t.Context()); err != nil || len(snap.Warnings()) > 0 {
		t.Fatal(err, snap.Warnings())
	}
	return snap
}

// eachKind runs a test for each format.
func eachKind(t *testing.T, test func(*testing.T, sagen.Output)) {
	t.Helper()
	t.Run("hprof", func(t *testing.T) { test(t, sagen.Output{}) })
	t.Run("core", func(t *testing.T) { test(t, sagen.Output{Kind: sagen.Core}) })
}
