package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// PathsOptions adjusts [Paths].
type PathsOptions struct {
	Page
	Address    heap.Addr
	HideValues bool // leave out keys, and the names of threads and loaders
}

// PathsResult says why an object is alive. Each row is an independent pin. The
// first has the shortest path, and all are of the object's own strength.
type PathsResult struct {
	Table[Pin]
	Object       Ref           `json:"object"`
	Reachability heap.Strength `json:"reachability"`
	Retained     heap.Bytes    `json:"retained"`
	// Pinned is where the pins meet: the object, or one through which alone it is held.
	Pinned Ref `json:"pinned"`
	// Freed is what cutting every pin's references to Pinned would free. A class
	// goes with its instances, and a class loader with its classes and theirs.
	Freed heap.Bytes `json:"freed"`
}

// Paths says why one object is alive.
func Paths(ctx context.Context, snap *snapshot.Snapshot, options PathsOptions) (PathsResult, error) {
	return mapped.Guarded(func() (result PathsResult, err error) {
		t, err := newTracer(ctx, snap, options.HideValues)
		if err != nil {
			return result, err
		}
		n := t.objects.Node(options.Address)
		if n == heap.NoNode {
			return result, fmt.Errorf("no object at %v", options.Address)
		}
		found, err := t.findPins(ctx, n)
		if err != nil {
			return result, err
		}
		freed, err := t.RetainedBy(ctx, found.own)
		warnings := found.warnings()
		if t.Strength(n) == heap.Unreachable {
			warnings = append(warnings, heap.Warnf(
				"the snapshot records no path to %v: it is garbage, or held by something that the snapshot omits", options.Address))
		}
		return PathsResult{
			Table:  Table[Pin]{found.page(options.Page), newSummary(snap, len(found.groups), warnings...)},
			Object: t.ref(n), Reachability: t.Strength(n), Retained: t.Retained(n),
			Pinned: t.ref(found.pinned), Freed: freed.Size,
		}, err
	})
}

// pinning is the pins of one object, before they are put in words.
type pinning struct {
	*pinSearch
	target, pinned heap.Node
	groups         []pinGroup
}

// maxForks bounds how many of an object's owners are searched for pins.
const maxForks = 8

// findPins finds the pins of n. Where only one reference holds it, it finds
// those of the nearest owner that has several.
func (t *tracer) findPins(ctx context.Context, n heap.Node) (pinning, error) {
	found, err := t.pinsAt(ctx, n, n)
	if err != nil || found.references > 1 || found.own.GetCardinality() > 1 {
		return found, err
	}
	for held, forks := n, 0; forks < maxForks; held = t.Parent(held) {
		owner := t.Parent(held)
		if owner == heap.NoNode || t.Parent(owner) == heap.NoNode || t.classObjects.Contains(uint32(owner)) {
			break
		}
		if t.Referrers(owner).Len() < 2 || t.kind(owner) == jdk.KindPart {
			continue
		}
		if above, err := t.pinsAt(ctx, owner, n); err != nil || len(above.groups) > 1 || above.references > 1 {
			return above, err
		}
		forks++
	}
	return found, nil
}

func (t *tracer) pinsAt(ctx context.Context, pinned, target heap.Node) (pinning, error) {
	search := t.newPinSearch(t.inseparable(pinned), t.Strength(pinned))
	if search.strength == heap.Unreachable {
		return pinning{search, target, pinned, nil}, nil
	}
	err := search.run(ctx, pinned)
	return pinning{search, target, pinned, search.groups()}, err
}

// inseparable returns n with the objects that cannot let go of it: a class's
// instances, and a loader's classes with their instances. Classes that are never
// unloaded stand alone.
func (t *tracer) inseparable(n heap.Node) *roaring.Bitmap {
	o := t.objects.Object(n)
	var classes []heap.ClassID
	switch t.jdk.Kind(o.Class) {
	case jdk.KindLoader:
		classes = t.classesOf()[o.Addr]
	case jdk.KindClass:
		if id := t.jdk.ClassAt(o.Addr); id != heap.NoClass {
			classes = append(classes, id)
		}
	}
	if len(classes) == 0 || t.permanent(t.jdk.Class(classes[0]).Loader) {
		return roaring.BitmapOf(uint32(n))
	}
	own := t.objects.InstancesOf(classes...)
	for _, id := range classes {
		if class := t.objects.Node(t.jdk.Class(id).Addr); class != heap.NoNode {
			own.Add(uint32(class))
		}
	}
	own.Add(uint32(n))
	return own
}

// builtInLoaders are the superclasses of the JDK's own application and platform loaders.
var builtInLoaders = []string{
	"jdk.internal.loader.BuiltinClassLoader", "sun.misc.Launcher$AppClassLoader", "sun.misc.Launcher$ExtClassLoader",
	"java.lang.BootClassLoader",
}

// permanent reports whether the loader at addr lasts as long as its JVM.
func (t *tracer) permanent(addr heap.Addr) bool {
	loader, ok := t.jdk.Find(addr)
	return !ok || slices.ContainsFunc(builtInLoaders, func(name string) bool { return t.jdk.Extends(loader.Class, name) })
}

func (p pinning) page(page Page) []Pin {
	from, to := page.bounds(len(p.groups))
	pins := make([]Pin, 0, to-from)
	for _, group := range p.groups[from:to] {
		pins = append(pins, p.pin(group, p.tail))
	}
	return pins
}

// tail returns the chain from below a member of the pinned set to the target.
func (p pinning) tail(member heap.Node) []heap.Node {
	shortest := p.chain(member, p.target)
	if len(shortest) == 0 || p.Parent(shortest[0]) == member {
		return shortest
	}
	var nodes []heap.Node
	if member != p.pinned && !p.classObjects.Contains(uint32(member)) {
		nodes = append(nodes, p.objects.Node(p.jdk.Class(p.classOf(member)).Addr))
	}
	if !slices.Contains(nodes, p.pinned) {
		nodes = append(nodes, p.pinned)
	}
	return append(nodes, p.chain(p.pinned, p.target)...)
}

func (p pinning) warnings() []heap.Warning {
	if !p.incomplete {
		return nil
	}
	return []heap.Warning{heap.Warnf("%v has too many referrers to follow them all, so it may have more pins than those found in the first %d",
		p.objects.Object(p.pinned).Addr, p.references)}
}
