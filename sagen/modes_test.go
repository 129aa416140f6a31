package sagen_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/walker"
)

var allModes = []walker.Mode{walker.Remote, walker.Scan, walker.Index}

func drawSpec(t *rapid.T) sagen.Spec {
	spec := sagen.Spec{
		Seed:    rapid.Uint64().Draw(t, "seed"),
		Classes: rapid.IntRange(1, 60).Draw(t, "classes"),
		Skew:    rapid.Float64Range(0, 3).Draw(t, "skew"),
		Needles: rapid.Int64Range(0, 40).Draw(t, "needles"),
		Shape:   rapid.SampledFrom([]sagen.Shape{sagen.Tree, sagen.List, sagen.Tangle}).Draw(t, "shape"),
	}
	spec.Objects = spec.MinObjects() + rapid.Int64Range(0, 2000).Draw(t, "objects")
	return spec
}

// object is a header in terms that a heap and its snapshot share.
type object struct {
	Addr   heap.Addr
	Class  string
	Size   heap.Bytes
	Length uint32
}

func shared(catalog *heap.Catalog, h heap.Header, o sagen.Output) object {
	name := catalog.Class(h.Class).Name
	if name == heap.ClassClass && o.Kind == sagen.HPROF {
		h.Size = 0 // the format does not record it
	}
	return object{h.Addr, name, h.Size, h.Length}
}

func TestModesFindTheDescribedObjects(t *testing.T) {
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		dir := t.TempDir()
		rapid.Check(t, func(t *rapid.T) {
			o.Compression = rapid.SampledFrom([]sagen.Compression{sagen.Plain, sagen.Plain, sagen.Gzip, sagen.Zstd}).Draw(t, "compression")
			spec := drawSpec(t)
			if o.Kind == sagen.HPROF {
				o.IDSize = rapid.SampledFrom([]int{8, 4}).Draw(t, "id size")
				o.SegmentSize = rapid.SampledFrom([]int{0, 1, 1000}).Draw(t, "segment size")
				spec.Layout = rapid.SampledFrom([]sagen.Layout{sagen.Compressed, sagen.Uncompressed, sagen.Wide, sagen.Compact}).Draw(t, "layout")
			}
			h := describe(t, spec)
			snap := open(t, save(t, dir, h, o))
			name := rapid.SampledFrom([]string{"java.lang.Object", sagen.NodeClass, sagen.NeedleClass, "gen.p0.Item0", "int[]"}).Draw(t, "class")

			var want []object
			for header := range h.Objects() {
				if h.Catalog().Extends(header.Class, name) {
					want = append(want, shared(h.Catalog(), header, o))
				}
			}
			for _, mode := range allModes {
				var got []object
				options := walker.Options{Mode: mode, ChunkBytes: rapid.SampledFrom([]int{0, 512, 4096}).Draw(t, "chunk")}
				_, err := walker.IterateOverInstancesOfClass(t.Context(), snap, snap.Catalog().BootClass(name), options, func(header heap.Header) bool {
					got = append(got, shared(snap.Catalog(), header, o))
					return true
				})
				if err != nil || !slices.Equal(got, want) {
					t.Fatalf("%s: error %v\n got %v\nwant %v", mode, err, got, want)
				}
			}
		})
	})
}

func TestModesCountTheManifest(t *testing.T) {
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		spec := sagen.Spec{Seed: 7, Objects: 200_000, Classes: 100_000, Skew: 0.5, Needles: 1000}
		h := describe(t, spec)
		snap, manifest := open(t, save(t, t.TempDir(), h, o)), h.Manifest()
		for _, mode := range allModes {
			totals, report, err := walker.Count(t.Context(), snap, snap.Catalog().All(), mode)
			if err != nil || report.Matches != spec.Objects || manifest.Objects != spec.Objects {
				t.Fatalf("%s: error %v, %d objects; the manifest has %d", mode, err, report.Matches, manifest.Objects)
			}
			for _, row := range manifest.Rows {
				got := totals[snap.Catalog().BootClass(row.Class)]
				if got.Count != row.Count || got.Size != row.Shallow && (row.Class != heap.ClassClass || o.Kind == sagen.Core) {
					t.Fatalf("%s: got %v, want %v", mode, got, row)
				}
			}
		}
	})
}
