package index

import (
	"iter"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
)

// Via says how one object refers to another.
type Via uint8

// The kinds of reference.
const (
	ViaField   Via = iota // an instance field
	ViaElement            // an element of an array
	ViaStatic             // a static field of the class that the object stands for
	ViaSuper              // that class's superclass
	ViaLoader             // that class's loader
	ViaHidden             // what the VM keeps outside any field, such as the frames in a stack chunk
	ViaLocal              // a thread's local variable or other stack reference
	ViaClass              // the object's own class
)

var viaNames = [...]string{"field", "element", "static", "superclass", "loader", "hidden", "local", "class"}

// String returns the kind in one word.
func (v Via) String() string { return viaNames[v] }

// MarshalText writes [Via.String].
func (v Via) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// Reference is an edge of the graph.
type Reference struct {
	To       heap.Node
	Via      Via
	Strength heap.Strength // weaker than strong only for a Reference's referent
	Name     string        // of a field or static
	Index    int           // of an element; for a local, the argument for [Graph.Root]
}

// String names the edge, as "next", "[3]" or "static CACHE", or by its kind, as "<loader>".
func (r Reference) String() string {
	switch r.Via {
	case ViaField:
		return r.Name
	case ViaElement:
		return "[" + strconv.Itoa(r.Index) + "]"
	case ViaStatic:
		return "static " + r.Name
	default:
		return "<" + r.Via.String() + ">"
	}
}

// shape says where the instances of one class keep their references.
type shape struct {
	fields   []heap.Field  // the reference fields; a referent comes first
	strength heap.Strength // of the first field
	elements bool          // it is an array of references
	classes  bool          // its instances are class objects
}

// referencer finds an object's references. It is the definition of the graph's edges.
type referencer struct {
	objects *Objects
	likeMAT bool
	shapes  []atomic.Pointer[shape] // by class, made on demand

	// locals yields the positions among the roots, and the nodes, of a thread's locals.
	locals func(thread heap.Node) iter.Seq2[int, heap.Node]
	// threads holds the classes with an instance that has locals.
	threads heap.ClassSet
}

func newReferencer(o *Objects, options GraphOptions) referencer {
	return referencer{objects: o, likeMAT: options.LikeMAT, shapes: make([]atomic.Pointer[shape], len(o.heap.Classes))}
}

func (r *referencer) shape(id heap.ClassID) *shape {
	if known := r.shapes[id].Load(); known != nil {
		return known
	}
	catalog := r.objects.heap.Catalog
	class := catalog.Class(id)
	s := &shape{elements: class.Elem == heap.Ref, classes: class.Name == heap.ClassClass}
	var referent heap.Field
	if !r.likeMAT {
		referent, s.strength = jdk.Referent(catalog, id)
	}
	for field := range catalog.RawFields(id) {
		if field.Type == heap.Ref && field != referent {
			s.fields = append(s.fields, field)
		}
	}
	if s.strength != heap.Strong {
		s.fields = append(s.fields, referent)
	}
	slices.Reverse(s.fields)
	r.shapes[id].Store(s)
	return s
}

// isPlain reports whether the instances of a class have references only in their fields and elements.
func (r *referencer) isPlain(id heap.ClassID) bool {
	return !r.shape(id).classes && !r.threads[id] && !r.objects.heap.Class(id).HasHiddenRefs
}

// explicit yields the references of object n, other than to its class, and reports whether to go on.
func (r *referencer) explicit(n heap.Node, o heap.Object, yield func(Reference) bool) bool {
	h, s := &r.objects.heap, r.shape(o.Class)
	emit := func(addr heap.Addr, ref Reference) bool {
		ref.To = r.objects.Node(addr)
		return ref.To == heap.NoNode || yield(ref)
	}
	strength := s.strength
	for _, field := range s.fields {
		if !emit(h.Read(o, field).Addr(), Reference{Via: ViaField, Name: field.Name, Strength: strength}) {
			return false
		}
		strength = heap.Strong
	}
	if s.elements {
		elements, width := h.Elements(o), h.Encoding.RefWidth
		for i := range len(elements) / width {
			if !emit(h.Encoding.Ref(elements[i*width:]), Reference{Via: ViaElement, Index: i}) {
				return false
			}
		}
	}
	if s.classes && !r.ofClass(h.ClassAt(o.Addr), emit) {
		return false
	}
	if h.Class(o.Class).HasHiddenRefs {
		for _, addr := range r.objects.source.HiddenRefs(o) {
			if !emit(addr, Reference{Via: ViaHidden}) {
				return false
			}
		}
	}
	if r.threads[o.Class] {
		for root, local := range r.locals(n) {
			if !yield(Reference{To: local, Via: ViaLocal, Index: root}) {
				return false
			}
		}
	}
	return true
}

// ofClass emits the references of the object that stands for a class.
func (r *referencer) ofClass(id heap.ClassID, emit func(heap.Addr, Reference) bool) bool {
	if id == heap.NoClass {
		return true
	}
	class := r.objects.heap.Class(id)
	for _, static := range class.Statics {
		ignored := r.likeMAT && (static.Name == "<signers>" || static.Name == "<protection_domain>")
		if !ignored && !emit(static.Value.Addr(), Reference{Via: ViaStatic, Name: static.Name}) {
			return false
		}
	}
	if class.Super != heap.NoClass && !emit(r.objects.heap.Class(class.Super).Addr, Reference{Via: ViaSuper}) {
		return false
	}
	return emit(class.Loader, Reference{Via: ViaLoader})
}

// classNode returns the object that stands for a class, or [heap.NoNode].
func (r *referencer) classNode(id heap.ClassID) heap.Node {
	return r.objects.Node(r.objects.heap.Class(id).Addr)
}

// References yields every edge from n: a referent, then its other fields or its
// elements, what it holds as a class or as a thread, and last its class. Nulls
// and addresses that are no object are left out. Several edges can have one target.
func (g *Graph) References(n heap.Node) iter.Seq[Reference] {
	return func(yield func(Reference) bool) {
		o := g.objects.Object(n)
		if !g.explicit(n, o, yield) {
			return
		}
		if class := g.classNode(o.Class); class != heap.NoNode {
			yield(Reference{To: class, Via: ViaClass})
		}
	}
}

// Edge returns the first of the strongest edges from one object to another. It
// takes time in proportion to the length of an array.
func (g *Graph) Edge(from, to heap.Node) (edge Reference, found bool) {
	for ref := range g.References(from) {
		if ref.To != to {
			continue
		}
		if edge, found = ref, true; ref.Strength == heap.Strong {
			break
		}
	}
	return edge, found
}

// Holds reports whether a referrer of n holds it at n's own strength. Paths and
// retained sizes follow only such edges. It takes constant time for most objects.
func (g *Graph) Holds(referrer, n heap.Node) bool {
	from, to := g.Strength(referrer), g.Strength(n)
	if from > to || to == heap.Unreachable {
		return from == to
	}
	if g.shape(g.objects.Object(referrer).Class).strength == heap.Strong {
		return true
	}
	edge, _ := g.Edge(referrer, n)
	return max(from, edge.Strength) == to
}
