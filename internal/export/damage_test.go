package export_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/internal/scan"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// Whatever can be indexed can be exported, and its dump is sound.
func TestDamagedSnapshots(t *testing.T) {
	dir := t.TempDir()
	h := must(sagen.Describe(sagen.Spec{Objects: 60, Classes: 3, Shape: sagen.Tangle}))
	var whole [2]bytes.Buffer
	if err := errors.Join(h.Write(t.Context(), &whole[0], sagen.Output{}), h.Write(t.Context(), &whole[1], sagen.Output{Kind: sagen.Core})); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		ctx, path := t.Context(), filepath.Join(dir, "damaged")
		data := bytes.Clone(whole[rapid.IntRange(0, 1).Draw(t, "kind")].Bytes())
		for range rapid.IntRange(1, 8).Draw(t, "changes") {
			const scatter = 2654435761 // rapid prefers small numbers
			data[rapid.Uint64().Draw(t, "at")*scatter%uint64(len(data))] = rapid.Byte().Draw(t, "byte")
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		snap, err := snapshot.Open(ctx, path, snapshot.Options{IndexDir: dir})
		if err != nil {
			return
		}
		defer snap.Close()
		if _, err := snap.Graph(ctx); err != nil {
			return
		}
		var dump bytes.Buffer
		_, err = export.HPROF(ctx, snap, &dump)
		if err := errors.Join(err, export.Pprof(ctx, snap, io.Discard), export.Parquet(ctx, snap, "", nowhere)); err != nil {
			t.Fatal(err)
		}
		source, err := hprof.Open(ctx, dump.Bytes(), hprof.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if _, report, err := scan.Totals(ctx, source, source.Catalog().All(), false); err != nil || len(report.Warnings()) > 0 {
			t.Fatal(err, report.Warnings())
		}
	})
}
