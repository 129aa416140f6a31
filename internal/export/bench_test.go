package export_test

import (
	"io"
	"testing"

	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/sagen"
)

func BenchmarkExport(b *testing.B) {
	spec := sagen.DefaultSpec()
	spec.Objects = 3_000_000
	snap := generated(b, must(sagen.Describe(spec)), sagen.Core)
	must(snap.Graph(b.Context()))
	for _, format := range []struct {
		name  string
		write func() error
	}{
		{"hprof", func() error { _, err := export.HPROF(b.Context(), snap, io.Discard); return err }},
		{"pprof", func() error { return export.Pprof(b.Context(), snap, io.Discard) }},
		{"parquet", func() error {
			return export.Parquet(b.Context(), snap, "", nowhere)
		}},
	} {
		b.Run(format.name, func(b *testing.B) {
			for b.Loop() {
				if err := format.write(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(spec.Objects), "ns/object")
		})
	}
}
