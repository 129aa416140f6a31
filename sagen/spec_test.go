package sagen_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
)

func counts(h *sagen.Heap) map[string]int64 {
	byClass := map[string]int64{}
	for _, row := range h.Manifest().Rows {
		byClass[row.Class] = row.Count
	}
	return byClass
}

func TestTheSeedDecidesEveryByte(t *testing.T) {
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		spec := sagen.Spec{Seed: 1, Objects: 100_000, Classes: 10}
		first := encode(t, describe(t, spec), o)
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
		if !bytes.Equal(first, encode(t, describe(t, spec), o)) {
			t.Error("one seed gave two files")
		}
		if spec.Seed++; bytes.Equal(first, encode(t, describe(t, spec), o)) {
			t.Error("two seeds gave one file")
		}
	})
}

func TestClassesFollowZipf(t *testing.T) {
	for _, skew := range []float64{0, 1, 2} {
		got := counts(describe(t, sagen.Spec{Objects: 900_000, Classes: 10, Skew: skew, Needles: 77}))
		ratio := float64(got["gen.p0.Item0"]) / float64(got["gen.p0.Item3"])
		if want := math.Pow(4, skew); math.Abs(ratio/want-1) > 0.05 || got[sagen.NeedleClass] != 77 {
			t.Errorf("skew %v: the first class is %.2f times the fourth, want %v; %d needles", skew, ratio, want, got[sagen.NeedleClass])
		}
	}
}

func TestTheSmallestHeapHasOneNode(t *testing.T) {
	spec := sagen.Spec{Classes: 1}
	spec.Objects = spec.MinObjects()
	if got := counts(describe(t, spec)); got["gen.p0.Item0"] != 1 || got["java.lang.Object"] != 0 {
		t.Errorf("got %v", got)
	}
}

func TestShapes(t *testing.T) {
	const nodes = 1023
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		for shape, want := range map[sagen.Shape]struct{ depth, peers int }{
			sagen.Tree: {10, 0}, sagen.List: {nodes, 0}, sagen.Tangle: {10, nodes},
		} {
			spec := sagen.Spec{Classes: 5, Shape: shape}
			spec.Objects = spec.MinObjects() + 3*(nodes-1)
			snap := open(t, save(t, t.TempDir(), describe(t, spec), o))
			h := snap.Indexed().Heap()

			root, _ := h.Find(h.Class(h.BootClass("gen.Main")).Static("root").Addr())
			depth, peers, seen := 0, 0, 0
			for level := []heap.Object{root}; len(level) > 0; depth++ {
				var next []heap.Object
				for _, node := range level {
					if _, ok := h.Follow(node, "payload"); ok && h.Get(node, "id").Int() == int64(seen) {
						seen++
					}
					if _, ok := h.Follow(node, "peer", "payload"); ok {
						peers++
					}
					for _, side := range []string{"left", "right"} {
						if child, ok := h.Follow(node, side); ok {
							next = append(next, child)
						}
					}
				}
				level = next
			}
			if seen != nodes || depth != want.depth || peers != want.peers {
				t.Errorf("shape %d: %d nodes, depth %d, %d peers; want %d, %v", shape, seen, depth, peers, nodes, want)
			}
		}
	})
}

func TestFit(t *testing.T) {
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		const size = 20_000_000
		spec := sagen.DefaultSpec()
		var err error
		if spec.Objects, err = sagen.Fit(t.Context(), spec, o, size); err != nil {
			t.Fatal(err)
		}
		if got := len(encode(t, describe(t, spec), o)); math.Abs(float64(got)/size-1) > 0.01 {
			t.Errorf("%d bytes, want about %d", got, size)
		}
	})
}

func TestMemoryIsFlat(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		allocated := func(objects int64) uint64 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			if err := describe(t, sagen.Spec{Objects: objects, Classes: 10}).Write(t.Context(), io.Discard, o); err != nil {
				t.Fatal(err)
			}
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if small, large := allocated(200_000), allocated(2_000_000); large > small*3/2 {
			t.Errorf("ten times the objects allocated %d bytes, against %d", large, small)
		}
	})
}

func TestImpossibleHeaps(t *testing.T) {
	for want, spec := range map[string]sagen.Spec{
		"number of classes": {Objects: 100},
		"number of objects": {Objects: 100, Classes: 100},
		"skew":              {Objects: 100, Classes: 1, Skew: math.NaN()},
		"needles":           {Objects: 100, Classes: 1, Needles: -1},
	} {
		if _, err := sagen.Describe(spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	huge := describe(t, sagen.Spec{Objects: 2e9, Classes: 1})
	if err := huge.Write(t.Context(), io.Discard, sagen.Output{IDSize: 4}); err == nil || !strings.Contains(err.Error(), "4 bytes") {
		t.Errorf("got %v, want an error about the size of ids", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := huge.Write(ctx, io.Discard, sagen.Output{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the cancellation", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	h := describe(b, sagen.DefaultSpec())
	b.SetBytes(int64(len(encode(b, h, sagen.Output{}))))
	for b.Loop() {
		if err := h.Write(b.Context(), io.Discard, sagen.Output{}); err != nil {
			b.Fatal(err)
		}
	}
}
