package analysis

import (
	"slices"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

// keeper is the field that holds an object, directly or inside collections and
// arrays. It is where a programmer would make a change.
type keeper struct {
	class heap.ClassID // that declares the field
	field int32        // its position among that class's own fields, or statics
	kind  keeperKind
	depth keeperDepth
}

type keeperKind uint8

const (
	keptByRoot keeperKind = iota
	keptByField
	keptByStatic
	keptByStack
	keptByVM // outside any field
)

// keeperDepth says where the object is within the field's value. It indexes a suffix of the keeper's name.
type keeperDepth uint8

const (
	keptDirectly keeperDepth = iota
	keptInside
	keptAsKey
)

// name returns "shop.Order.tags", with "[*]" for what is inside the field's
// collection or array, and "{key}" for the keys of a map.
func (k keeper) name(catalog *heap.Catalog) string {
	suffix := [...]string{"", "[*]", "{key}"}[k.depth]
	switch k.kind {
	case keptByField:
		return catalog.Class(k.class).Name + "." + catalog.Class(k.class).Fields[k.field].Name + suffix
	case keptByStatic:
		return "static " + catalog.Class(k.class).Name + "." + catalog.Class(k.class).Statics[k.field].Name + suffix
	case keptByStack:
		return "(local variable)" + suffix
	case keptByVM:
		return "(JVM)" + suffix
	default:
		return "(GC root)" + suffix
	}
}

// shortClimb is the number of containers past which a climb is remembered.
const shortClimb = 8

// keeperFinder follows each object's shortest path up to its keeper. It serves one goroutine.
type keeperFinder struct {
	graph *index.Graph
	jdk   *jdk.Reader
	near  *nearby
	// tops, if set, maps a node deep in a linked structure to one more than its
	// outermost container, so that the climbs from all its elements take linear time.
	// Finders can share it.
	tops []atomic.Uint32

	recent  [256]containerKeeper // direct-mapped by node
	statics map[heap.Node]keeper // of the values of static fields
}

func newKeeperFinder(graph *index.Graph, reader *jdk.Reader, tops []atomic.Uint32) *keeperFinder {
	return &keeperFinder{graph: graph, jdk: reader, near: newNearby(graph.Objects()), tops: tops, statics: map[heap.Node]keeper{}}
}

type containerKeeper struct {
	next   heap.Node // one more than the container's number, so that zero is none
	keeper keeper
}

func (f *keeperFinder) slot(container heap.Node) *containerKeeper {
	return &f.recent[int(container)%len(f.recent)]
}

func (f *keeperFinder) find(n heap.Node, addr heap.Addr) keeper {
	parent := f.graph.Parent(n)
	if parent == heap.NoNode {
		return f.root(n)
	}
	var holder heap.Object
	f.near.load(&holder, parent)
	kind := f.jdk.Kind(holder.Class)
	// An application's subclass of a collection has fields of its own.
	if !f.isContainer(holder.Class) || kind == jdk.KindCollection && f.jdk.Class(holder.Class).Loader != 0 {
		return f.fieldOf(&holder, n, addr)
	}
	known := f.slot(parent)
	if known.next != parent+1 {
		*known = containerKeeper{parent + 1, f.climb(parent, holder.Addr)}
	}
	found := known.keeper
	if found.depth = keptInside; kind == jdk.KindPart && f.jdk.NodeKey(holder) == addr {
		found.depth = keptAsKey
	}
	return found
}

func (f *keeperFinder) isContainer(class heap.ClassID) bool {
	kind := f.jdk.Kind(class)
	return kind == jdk.KindPart || kind == jdk.KindCollection || f.jdk.Class(class).Elem == heap.Ref
}

// climb returns the keeper of the outermost container around the container start.
func (f *keeperFinder) climb(start heap.Node, addr heap.Addr) keeper {
	top, hops := start, 0
	var found keeper
	var holder heap.Object
	for {
		parent := f.graph.Parent(top)
		if parent == heap.NoNode {
			found = f.root(top)
			break
		}
		if known := f.slot(parent); known.next == parent+1 && hops < shortClimb {
			return known.keeper
		}
		if f.near.load(&holder, parent); !f.isContainer(holder.Class) {
			found = f.fieldOf(&holder, top, addr)
			break
		}
		top, addr = parent, holder.Addr
		if hops++; hops >= shortClimb && f.tops != nil && f.tops[top].Load() != 0 {
			top = heap.Node(f.tops[top].Load() - 1)
			addr = f.near.Object(top).Addr
		}
	}
	for n := start; hops >= shortClimb && f.tops != nil && n != top && f.tops[n].Load() == 0; n = f.graph.Parent(n) {
		f.tops[n].Store(uint32(top) + 1)
	}
	for n, left := start, min(hops, shortClimb); left > 0; left-- {
		n = f.graph.Parent(n)
		*f.slot(n) = containerKeeper{n + 1, found}
	}
	return found
}

func (f *keeperFinder) root(n heap.Node) keeper {
	if roots := f.graph.RootsOf(n); len(roots) > 0 && roots[0].Kind == heap.RootVM {
		return keeper{kind: keptByVM}
	}
	return keeper{kind: keptByRoot}
}

// fieldOf names the reference from holder to the object n at addr.
func (f *keeperFinder) fieldOf(holder *heap.Object, n heap.Node, addr heap.Addr) keeper {
	kind := f.jdk.Kind(holder.Class)
	if kind == jdk.KindClass {
		return f.staticOf(holder.Addr, n, addr)
	}
	position, owner := int32(0), heap.NoClass
	fields := f.jdk.Fields(holder.Class)
	for i := range fields {
		field := &fields[i]
		if position++; field.Owner != owner {
			position, owner = 0, field.Owner
		}
		if field.Type == heap.Ref && f.jdk.Encoding.Value(holder.Record, field.Offset, heap.Ref).Addr() == addr {
			return keeper{class: owner, field: position, kind: keptByField}
		}
	}
	if kind == jdk.KindThread {
		return keeper{kind: keptByStack}
	}
	return keeper{kind: keptByVM}
}

func (f *keeperFinder) staticOf(mirror heap.Addr, n heap.Node, addr heap.Addr) keeper {
	found, known := f.statics[n]
	if known {
		return found
	}
	found.kind = keptByVM
	if class := f.jdk.ClassAt(mirror); class != heap.NoClass {
		statics := f.jdk.Class(class).Statics
		i := slices.IndexFunc(statics, func(s heap.Static) bool { return s.Value.Addr() == addr })
		if i >= 0 && !isInjected(statics[i].Name) {
			found = keeper{class: class, field: int32(i), kind: keptByStatic}
		}
	}
	f.statics[n] = found
	return found
}

// isInjected reports whether the VM or the dump's writer added a field, as "<init_lock>" or Android's "$classOverhead".
func isInjected(name string) bool {
	return len(name) > 0 && name[0] == '<' || name == "$classOverhead" || name == "$staticOverhead"
}
