package analysis

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/snapshot"
)

const (
	// A run is a stretch of at least minRun steps whose classes each occurred within the runPeriod before.
	minRun    = 4
	runPeriod = 4
	// maxSteps bounds a path that has no runs to fold. Its middle is folded instead.
	maxSteps = 100
)

// tracer turns chains of objects into paths. It is safe for concurrent use.
type tracer struct {
	*index.Graph
	objects    *index.Objects
	jdk        *jdk.Reader
	describe   *Describer
	hideValues bool
	// classObjects tells a class object without reading it.
	classObjects *roaring.Bitmap
	// classesOf lists the classes that each loader defines.
	classesOf func() map[heap.Addr][]heap.ClassID
}

func newTracer(ctx context.Context, snap *snapshot.Snapshot, hideValues bool) (*tracer, error) {
	graph, err := snap.Graph(ctx)
	if err != nil {
		return nil, err
	}
	objects := graph.Objects()
	describe := NewDescriber(objects.Heap(), 0)
	return &tracer{
		Graph: graph, objects: objects, jdk: describe.jdk, describe: describe, hideValues: hideValues,
		classObjects: objects.InstancesOf(objects.Heap().Named(heap.ClassClass)...),
		classesOf:    sync.OnceValue(func() map[heap.Addr][]heap.ClassID { return classesByLoader(snap.Catalog()) }),
	}, nil
}

func classesByLoader(catalog *heap.Catalog) map[heap.Addr][]heap.ClassID {
	byLoader := map[heap.Addr][]heap.ClassID{}
	for id := range catalog.Classes {
		if class := &catalog.Classes[id]; class.Addr != 0 {
			byLoader[class.Loader] = append(byLoader[class.Loader], heap.ClassID(id))
		}
	}
	return byLoader
}

func (t *tracer) classOf(n heap.Node) heap.ClassID { return t.objects.Object(n).Class }

func (t *tracer) kind(n heap.Node) jdk.Kind { return t.jdk.Kind(t.classOf(n)) }

// name returns what a class, a thread or a loader is called.
func (t *tracer) name(o heap.Object) string {
	if t.hideValues && t.jdk.Kind(o.Class) != jdk.KindClass {
		return ""
	}
	return t.describe.name(o)
}

func (t *tracer) ref(n heap.Node) Ref {
	o := t.objects.Object(n)
	ref := t.describe.ref(o, false)
	ref.Name = t.name(o)
	return ref
}

// chain returns the shortest path to n, from below the ancestor after or, with [heap.NoNode], from its root.
func (t *tracer) chain(after, n heap.Node) (nodes []heap.Node) {
	for ; n != after && n != heap.NoNode; n = t.Parent(n) {
		nodes = append(nodes, n)
	}
	slices.Reverse(nodes)
	return nodes
}

// fromRoot puts the shortest path to a chain's first object before it.
func (t *tracer) fromRoot(nodes []heap.Node) []heap.Node {
	return append(t.chain(heap.NoNode, nodes[0]), nodes[1:]...)
}

// hop is one step of a path before it is put in words.
type hop struct {
	from, to int // positions in the chain
	class    heap.ClassID
	entry    *jdk.Step // set for a step through a collection
}

// run is one hop, or several that are shown as one.
type run struct {
	samples []hop // the first few
	last    hop
	count   int
}

// path describes a chain in which each object refers to the next.
func (t *tracer) path(nodes []heap.Node) Path {
	return append(Path{t.step(nodes[0], t.rootKind(nodes[0]))}, t.steps(nodes)...)
}

// steps describes a chain from its second object on.
func (t *tracer) steps(nodes []heap.Node) (path Path) {
	for _, r := range t.runs(nodes) {
		var vias []string
		var strength heap.Strength
		for _, h := range r.samples {
			via, held := t.hopLabel(nodes, h, r.count > 1)
			if strength = max(strength, held); !slices.Contains(vias, via) {
				vias = append(vias, via)
			}
		}
		step := t.step(nodes[r.last.to], strings.Join(vias, " "))
		if step.Strength = strength; r.count > 1 {
			step.Repeat = r.count
		}
		path = append(path, step)
	}
	return path
}

func (t *tracer) step(n heap.Node, via string) Step {
	o := t.objects.Object(n)
	return Step{Via: via, Address: o.Addr, Class: t.jdk.Class(o.Class).Name, Name: t.name(o), Retained: t.Retained(n)}
}

func (t *tracer) rootKind(n heap.Node) string {
	if roots := t.RootsOf(n); len(roots) > 0 {
		return roots[0].Kind.String()
	}
	return noRoot
}

// runs cuts a chain into hops, and joins those that repeat.
func (t *tracer) runs(nodes []heap.Node) (runs []run) {
	var open run
	closeRun := func() {
		if open.count >= minRun {
			runs = append(runs, open)
		} else {
			for _, h := range open.samples {
				runs = append(runs, run{[]hop{h}, h, 1})
			}
		}
		if open = (run{}); len(runs) > maxSteps {
			middle := runs[maxSteps/2:]
			middle[0].last, middle[0].count = middle[1].last, middle[0].count+middle[1].count
			runs = slices.Delete(runs, maxSteps/2+1, maxSteps/2+2)
		}
	}
	h := hop{class: t.classOf(nodes[0])}
	recent := slices.Repeat([]heap.ClassID{heap.NoClass}, runPeriod)
	for i := 0; h.to < len(nodes)-1; i++ {
		recent[i%runPeriod] = h.class
		afterClass := t.jdk.Kind(h.class) == jdk.KindClass
		h = t.nextHop(nodes, h)
		repeats := slices.Contains(recent, h.class) && !afterClass && t.jdk.Kind(h.class) != jdk.KindClass
		if !repeats {
			closeRun()
		}
		if open.last, open.count = h, open.count+1; len(open.samples) < minRun {
			open.samples = append(open.samples, h)
		}
		if !repeats {
			closeRun()
		}
	}
	closeRun()
	return runs
}

func (t *tracer) nextHop(nodes []heap.Node, previous hop) hop {
	h := hop{from: previous.to, to: previous.to + 1}
	if t.jdk.Kind(previous.class) == jdk.KindCollection {
		rest := nodes[h.from:]
		if entry, ok := t.jdk.Step(len(rest), func(i int) heap.Object { return t.objects.Object(rest[i]) }); ok {
			h.to, h.entry = h.from+entry.Hops, &entry
		}
	}
	h.class = t.classOf(nodes[h.to])
	return h
}

// hopLabel puts a hop in words. A general label stands for any entry of its array or collection.
func (t *tracer) hopLabel(nodes []heap.Node, h hop, general bool) (string, heap.Strength) {
	from, to := nodes[h.to-1], nodes[h.to]
	switch {
	case h.entry == nil:
		return t.label(from, to, general)
	case h.entry.Hold == jdk.AsKey:
		_, strength := t.label(from, to, true)
		return t.jdk.StepLabel(*h.entry), strength
	case general || t.hideValues && t.isValue(h.entry.Entry.Key):
		return anyEntry, heap.Strong
	default:
		return t.jdk.StepLabel(*h.entry), heap.Strong
	}
}

// isValue reports whether naming an object would show the program's data.
func (t *tracer) isValue(addr heap.Addr) bool {
	o, ok := t.jdk.Find(addr)
	kind := t.jdk.Kind(o.Class)
	return ok && kind != jdk.KindOther && kind != jdk.KindClass
}

// label puts the reference from one object to another in words.
func (t *tracer) label(from, to heap.Node, general bool) (string, heap.Strength) {
	holder := t.objects.Object(from)
	if general && t.jdk.Class(holder.Class).IsArray() && !t.classObjects.Contains(uint32(to)) {
		return anyEntry, heap.Strong // without searching the array
	}
	switch edge, _ := t.Edge(from, to); edge.Via {
	case index.ViaField:
		return "." + edge.Name, edge.Strength
	case index.ViaElement:
		if general {
			return anyEntry, heap.Strong
		}
		return "[" + strconv.Itoa(edge.Index) + "]", heap.Strong
	case index.ViaStatic:
		return staticPrefix + t.describe.name(holder) + "." + edge.Name, heap.Strong
	case index.ViaLocal:
		return localPrefix + t.frameOf(to, t.Root(edge.Index)), heap.Strong
	default:
		return ".<" + edge.Via.String() + ">", heap.Strong
	}
}

// frameOf names the outermost of a thread's frames that hold n, which is where a variable is declared.
func (t *tracer) frameOf(n heap.Node, local heap.Root) string {
	for _, other := range t.RootsOf(n) {
		if other.Thread == local.Thread {
			local.Frame = max(local.Frame, other.Frame)
		}
	}
	stack := t.Thread(local.Thread).Frames
	if local.Frame < 0 || int(local.Frame) >= len(stack) {
		return "an unknown frame"
	}
	return t.Frames()[stack[local.Frame]].String()
}
