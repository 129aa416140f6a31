package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

// A loader with a lifecycle says itself whether it is stale. One without is
// stale only if it is one of several copies, and is held in a way that no
// program would use a loader: either by accident, or as one more in a pile of
// copies while another copy has a holder of its own. Size is never evidence.

// minPiledCopies is how many copies one holder must have gathered to count as a pile.
const minPiledCopies = 3

func judgeLoaders(ctx context.Context, loaders []*loader) error {
	var names []string
	copies := map[string][]*loader{} // by the name of a class that they share
	for _, l := range loaders {
		if l.stopped {
			l.Stale, l.Evidence = true, "its state is "+l.State
		}
		if name := l.sharedName(); name != "" {
			if copies[name] == nil {
				names = append(names, name)
			}
			copies[name] = append(copies[name], l)
		}
	}
	for _, name := range names {
		if err := judgeCopies(ctx, copies[name]); err != nil {
			return err
		}
	}
	for _, l := range loaders {
		l.Verdict = l.verdict()
	}
	return nil
}

// sharedName returns the first name among a loader's duplicate classes, if most of its classes are duplicates.
func (l *loader) sharedName() (first string) {
	if l.eternal || 2*l.Duplicates < l.Classes {
		return ""
	}
	for _, id := range l.classes {
		name := l.t.jdk.Class(id).Name
		if len(l.t.jdk.Named(name)) > 1 && (first == "" || name < first) {
			first = name
		}
	}
	return first
}

func judgeCopies(ctx context.Context, copies []*loader) error {
	if len(copies) < 2 || !slices.ContainsFunc(copies, (*loader).undecided) {
		return nil
	}
	gathered := map[origin]int{}
	for _, l := range copies {
		found, err := l.pins(ctx)
		if err != nil {
			return err
		}
		for _, h := range found.holders {
			gathered[h.origin]++
		}
	}
	piled := func(h *holding) bool { return gathered[h.origin] >= minPiledCopies }
	discarded := func(l *loader) bool {
		return !l.pinning.incomplete && !slices.ContainsFunc(l.pinning.holders, func(h *holding) bool { return !piled(h) && !l.t.accidental(h) })
	}
	hasCurrent := slices.ContainsFunc(copies, func(l *loader) bool { return !discarded(l) })
	for _, l := range copies {
		if !l.undecided() || !discarded(l) {
			continue
		}
		shared := fmt.Sprintf("%d loaders define its classes", len(copies))
		switch deliberate := slices.ContainsFunc(l.pinning.holders, func(h *holding) bool { return !l.t.accidental(h) }); {
		case l.Reachability != heap.Strong:
			l.Stale, l.Evidence = true, shared+", and nothing holds this one strongly"
		case !deliberate:
			l.Stale, l.Evidence = true, shared+", and only threads or the JDK's own registries hold this one"
		case hasCurrent:
			l.Stale, l.Evidence = true, shared+"; this one is only in a pile of them, while another has a holder of its own"
		}
	}
	return nil
}

func (l *loader) undecided() bool { return l.State == "" }

// accidental reports whether a holder is one that outlives loaders: a thread
// through its own fields or thread locals, or a class of the JDK.
func (t *tracer) accidental(h *holding) bool {
	holder := t.objects.Object(h.holder)
	switch t.jdk.Kind(holder.Class) {
	case jdk.KindClass:
		id := t.jdk.ClassAt(holder.Addr)
		return id != heap.NoClass && t.jdk.Class(id).Loader == 0
	case jdk.KindThread:
		return !slices.ContainsFunc(h.routes, func(route []heap.Node) bool {
			chain := t.fromRoot(route)
			if len(chain) < 2 {
				return false
			}
			edge, _ := t.Edge(chain[0], chain[1])
			return edge.Via == index.ViaLocal
		})
	default:
		return t.rootKind(h.holder) == heap.RootProbable.String()
	}
}

func (l *loader) verdict() Verdict {
	switch {
	case l.Reachability == heap.Soft:
		return VerdictSoft
	case l.Reachability != heap.Strong:
		return VerdictCollectable
	case l.Stale:
		return VerdictLeak
	default:
		return VerdictInUse
	}
}
