package sagen_test

import (
	"fmt"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/sagen"
)

// BenchmarkLookup opens a dump with n classes, fields or stack frames and
// resolves each once. A look-up takes constant time if ns/lookup stays level as n grows.
func BenchmarkLookup(b *testing.B) {
	for _, kind := range []struct {
		name    string
		build   func(b *sagen.Builder, names []string)
		resolve func(b *testing.B, source heap.Source, names []string) (found int)
	}{
		{"classes", buildClasses, resolveClasses},
		{"fields", buildFields, resolveFields},
		{"frames", buildFrames, resolveFrames},
	} {
		for _, n := range []int{1000, 10_000, 20_000} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, n), func(b *testing.B) {
				builder, names := sagen.NewBuilder(), make([]string, n)
				for i := range names {
					names[i] = fmt.Sprint("name", i)
				}
				kind.build(builder, names)
				dump := builder.Bytes()
				for b.Loop() {
					source, err := hprof.Open(b.Context(), dump, hprof.Options{})
					if err != nil {
						b.Fatal(err)
					}
					if found := kind.resolve(b, source, names); found != n {
						b.Fatalf("resolved %d of %d", found, n)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/lookup")
			})
		}
	}
}

func buildClasses(b *sagen.Builder, names []string) {
	for _, name := range names {
		b.Class(name).New()
	}
}

func resolveClasses(b *testing.B, source heap.Source, names []string) (found int) {
	b.Helper()
	catalog := source.Catalog()
	for _, name := range names {
		if id := catalog.BootClass(name); catalog.ClassAt(catalog.Class(id).Addr) == id {
			found++
		}
	}
	return found
}

func buildFields(b *sagen.Builder, names []string) { b.Class("Wide", names...) }

func resolveFields(b *testing.B, source heap.Source, names []string) (found int) {
	b.Helper()
	wide := source.Catalog().BootClass("Wide")
	for _, name := range names {
		if _, ok := source.Catalog().Field(wide, name); ok {
			found++
		}
	}
	return found
}

func buildFrames(b *sagen.Builder, names []string) {
	thread := b.Thread("deep")
	for _, name := range names {
		thread.Frame(name, name, 1)
	}
}

func resolveFrames(b *testing.B, source heap.Source, names []string) (found int) {
	b.Helper()
	roots, err := source.Roots(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	for depth, number := range roots.Threads[0].Frames {
		if frame := roots.Frames[number]; frame.Class == names[depth] && frame.Method == names[depth] {
			found++
		}
	}
	return found
}
