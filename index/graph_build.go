package index

import (
	"context"
	"errors"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/graph"
)

// graphBytesPerObject is about what the graph layer and its working files take on disk.
const graphBytesPerObject = 26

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

func buildGraph(ctx context.Context, w *writer, dir string, o *Objects, options GraphOptions) (err error) {
	recorded, err := o.source.Roots(ctx)
	if err != nil {
		return err
	}
	roots, r := newRootsBuilder(o, recorded, options), newReferencer(o, options)
	r.locals, r.threads = roots.locals, o.heap.Exactly(roots.threads...)
	in := &graph.Input{Roots: roots.roots, Fallbacks: roots.fallbacks, Groupings: [][]uint32{
		byPackage: groupClasses(o.heap.Classes, (*heap.Class).Package),
		byLoader:  groupClasses(o.heap.Classes, loaderOf),
	}}

	scratch := newScratch(dir)
	defer scratch.Close()
	release, err := readEdges(ctx, &r, in, scratch, dir)
	defer func() { err = errors.Join(err, release()) }()
	if err != nil {
		return err
	}
	tree, err := graph.Analyze(ctx, scratch, in, func(paths *graph.Paths) error {
		writePaths(w, paths)
		roots.write(w, paths.Parents)
		return w.err
	})
	if err != nil {
		return err
	}
	writeTree(w, tree)
	for grouping, name := range [...]string{byPackage: "by package", byLoader: "by loader"} {
		writeSection(w, name, convert(in.Groupings[grouping], func(group uint32) heap.Bytes { return tree.ByGroup[grouping][group] }))
	}
	summary := graphSummary{Warnings: recorded.Warnings, Threads: roots.threads}
	for strength, total := range tree.Totals {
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
	writeSection(w, "dominators", tree.Dominators)
	writeSection(w, "open", tree.Open)
	writeLists(w, "children", &tree.Children)
	for strength, top := range tree.Top {
		writeSection(w, topSection(heap.Strength(strength)), top)
	}
	writeSection(w, "retained", tree.Retained)
	writeSection(w, "large", tree.Large)
	writeSection(w, "loose", tree.Loose)
	writeSection(w, "by class", tree.ByKind)
}

func topSection(strength heap.Strength) string { return "top " + strength.String() }
