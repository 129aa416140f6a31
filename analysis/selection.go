package analysis

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

// ErrSkip is returned by an [Expr] to leave the object out of the answer.
var ErrSkip = errors.New("the object is skipped")

// Expr computes something from an object. It is called on several goroutines
// at once, each under snapshot.Guard.
type Expr[T any] func(heap.Node, heap.Object) (T, error)

// Selection says which objects a question is about.
type Selection struct {
	Class        string // as [heap.Catalog.Select] takes it
	Exact        bool   // leave out subclasses and implementers
	Where        Expr[bool]
	Reachability *heap.Strength
	Mode         walker.Mode
}

func (s Selection) filters() bool { return s.Where != nil || s.Reachability != nil }

// members returns the numbers of the selected objects.
func (s Selection) members(ctx context.Context, snap *snapshot.Snapshot, classes heap.ClassSet) (*roaring.Bitmap, error) {
	objects, err := snap.Objects(ctx)
	if err != nil {
		return nil, err
	}
	set := roaring.New()
	if s.Mode == walker.Auto || s.Mode == walker.Index {
		set = objects.Instances(classes)
	} else if _, err = walker.Walk(ctx, snap, classes, walker.Options{Mode: s.Mode}, func(headers []heap.Header) error {
		for _, header := range headers {
			if n := objects.Node(header.Addr); n != heap.NoNode {
				set.Add(uint32(n))
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	if s.Reachability != nil {
		graph, err := snap.Graph(ctx)
		if err != nil {
			return nil, err
		}
		set, err = filter(ctx, set, func(n heap.Node) (bool, error) { return graph.Strength(n) == *s.Reachability, nil })
		if err != nil {
			return nil, err
		}
	}
	if s.Where != nil {
		return filter(ctx, set, func(n heap.Node) (bool, error) { return s.Where(n, objects.Object(n)) })
	}
	return set, nil
}

// graphIf returns the graph if it is wanted, and otherwise nil.
func graphIf(ctx context.Context, snap *snapshot.Snapshot, wanted bool) (*index.Graph, error) {
	if !wanted {
		return nil, nil
	}
	return snap.Graph(ctx)
}

func filter(ctx context.Context, set *roaring.Bitmap, keep func(heap.Node) (bool, error)) (*roaring.Bitmap, error) {
	kept := roaring.New()
	err := index.Each(ctx, "filtering", set,
		func(passed *[]uint32, nodes []heap.Node) error {
			*passed = (*passed)[:0]
			for _, n := range nodes {
				if ok, err := keep(n); err != nil && !errors.Is(err, ErrSkip) {
					return err
				} else if ok && err == nil {
					*passed = append(*passed, uint32(n))
				}
			}
			return nil
		},
		func(passed *[]uint32) error { kept.AddMany(*passed); return nil })
	return kept, err
}

// explainEmpty says why an answer with no rows may not be what was meant.
func (s Selection) explainEmpty(catalog *heap.Catalog) (hints []heap.Warning) {
	ids, _ := catalog.Select(s.Class) // the question has already checked the name
	if len(ids) == 0 || s.filters() || strings.ContainsAny(s.Class, "*?") {
		return nil
	}
	class := catalog.Class(ids[0])
	mayBeInterface := !class.IsArray() && len(class.Fields) == 0 &&
		(class.Super == heap.NoClass || catalog.Class(class.Super).Super == heap.NoClass)
	if mayBeInterface && !s.Exact && !catalog.Info.HasInterfaces {
		hints = append(hints, heap.Warnf(
			"if %s is an interface, its implementers were not found: HPROF does not record interfaces, but a core does", class.Name))
	}
	nested := func(c heap.Class) bool {
		return strings.HasPrefix(c.Name, class.Name+"$") && !strings.Contains(c.Name, "$$")
	}
	if i := slices.IndexFunc(catalog.Classes, nested); i >= 0 && !strings.Contains(s.Class, "$") {
		hints = append(hints, heap.Warnf(
			"if you meant a nested class, quote its name so that the shell keeps the $: '%s'", catalog.Classes[i].Name))
	}
	return hints
}
