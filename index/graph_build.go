package index

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/graph"
	"github.com/heapscan/heapscan/internal/mapped"
)

// graphBytesPerObject is about what the graph layer and its working files take on disk.
const graphBytesPerObject = 16

// The groupings of classes whose retained sizes are stored.
const (
	byPackage = iota
	byLoader
)

// BuildGraph opens the graph layer, building it first if the store has no sound
// one. That takes one pass over the snapshot, and about 14 bytes of memory an object.
func BuildGraph(ctx context.Context, s *Store, o *Objects, options GraphOptions) (*Graph, error) {
	var g *Graph
	err := s.provide(ctx, recipe{
		name: options.name(), title: "graph index", space: int64(o.Len()) * graphBytesPerObject,
		build: func(w *writer, dir string) error { return buildGraph(ctx, w, dir, o, options) },
		load:  func(f *file) { g = readGraph(f, o, options) },
	})
	if err != nil {
		return nil, err
	}
	return g, nil
}

func buildGraph(ctx context.Context, w *writer, dir string, o *Objects, options GraphOptions) error {
	recorded, err := o.source.Roots(ctx)
	if err != nil {
		return err
	}
	roots, r := newRootsBuilder(o, recorded, options), newReferencer(o, options)
	r.locals, r.threads = roots.locals, o.heap.Exactly(roots.threads...)
	scratch := newScratch(dir)
	defer scratch.Close()
	edges := newEdgeReader(&r, scratch)
	edges.in.Roots, edges.in.Fallbacks = roots.roots, roots.fallbacks
	result, err := edges.analyze(ctx, dir)
	if err != nil {
		return err
	}
	// Writing comes last, so that the file takes the pages that the working arrays give up.
	roots.write(w, result.Parents)
	writePaths(w, &result.Paths)
	mapped.Free(scratch, result.Parents)
	writeTree(w, &result.Tree)
	summary := graphSummary{Warnings: recorded.Warnings, Threads: roots.threads}
	for strength, total := range result.Totals {
		summary.Totals[strength] = Total(total)
	}
	encodeSection(w, "summary", summary)
	return nil
}

func loaderOf(c *heap.Class) heap.Addr { return c.Loader }

// groupClasses gives classes with equal keys the same number.
func groupClasses[K comparable](classes []heap.Class, key func(*heap.Class) K) []uint32 {
	groups, numbers := make([]uint32, len(classes)), map[K]uint32{}
	for i := range classes {
		k := key(&classes[i])
		if _, known := numbers[k]; !known {
			numbers[k] = uint32(len(numbers))
		}
		groups[i] = numbers[k]
	}
	return groups
}

func writePaths(w *writer, paths *graph.Paths) {
	writeSection(w, "parents", paths.Parents)
	writeSection(w, "strengths", paths.Strengths)
	writeSection(w, "implied", paths.Implied)
	writeLists(w, "referrers", &paths.Referrers)
}

func writeTree(w *writer, tree *graph.Tree) {
	writeSection(w, "far", tree.Far)
	writePile(w, "dominators", &tree.Dominators)
	writeSection(w, "open", tree.Open)
	writeLists(w, "children", &tree.Children)
	for strength, top := range tree.Top {
		writeSection(w, topSection(heap.Strength(strength)), top)
	}
	writeSection(w, "retained", tree.Retained)
	writePile(w, "large", &tree.Large)
	writePile(w, "loose", &tree.Loose)
	writeSection(w, "by class", tree.ByKind)
	writeSection(w, "by package", tree.ByGroup[byPackage])
	writeSection(w, "by loader", tree.ByGroup[byLoader])
}

func writePile[T any](w *writer, name string, pile *graph.Pile[T]) {
	w.begin(name)
	for _, block := range pile.Blocks() {
		appendValues(w, block)
	}
}

func topSection(strength heap.Strength) string { return "top " + strength.String() }
