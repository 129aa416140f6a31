package analysis

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

// PinKind says what sort of thing a pin is.
type PinKind string

// The kinds of pin.
const (
	PinStatic PinKind = "static" // a static field
	PinThread PinKind = "thread" // a live thread, through its fields or its frames
	PinRoot   PinKind = "root"   // any other GC root
)

// Pin is a holder that keeps an object alive by itself, whatever the others do.
type Pin struct {
	Holder string  `json:"holder"` // as `static Shop.CACHE` or `4 threads "exec-*"`
	Kind   PinKind `json:"kind"`
	Count  int     `json:"count"` // of equal holders that this stands for
	// References is how many references lead from these holders to the object. All must go to free it.
	References int `json:"references"`
	// Routes are the different ways from the holder to the object, as by [Path.Expression].
	Routes []string `json:"routes"`
	Path   Path     `json:"path"` // of the first route
}

// Bounds on one search for pins, past which the answer says that it is incomplete.
const (
	maxPinReferences = 5000
	maxPinVisits     = 200_000
	maxPinRoutes     = 4
)

// origin is where an object's shortest path comes from.
type origin struct {
	holder, held heap.Node // the last static field's class and value; or the root, twice
	throughOwn   bool
}

// pinSearch finds what holds a set of objects that belong together: one object,
// or a class loader with its classes and their instances.
//
// Each reference into the set is cut in turn. It is a pin if its source can be
// reached without passing through the set. For most sources the shortest path
// shows that at once, and the dominator tree rules out most of the rest.
type pinSearch struct {
	*tracer
	own      *roaring.Bitmap
	strength heap.Strength

	origins   climber[origin]
	dominated climber[bool]
	ruledOut  roaring.Bitmap
	visits    int

	holders    []*holding
	byOrigin   map[origin]*holding
	references int
	incomplete bool
}

// holding is the references into the set that come from one holder.
type holding struct {
	origin
	references int
	shapes     []string      // tell the routes apart
	routes     [][]heap.Node // each from below the shortest path to its first object, into the set
}

func (t *tracer) newPinSearch(own *roaring.Bitmap, strength heap.Strength) *pinSearch {
	s := &pinSearch{tracer: t, own: own, strength: strength, byOrigin: map[origin]*holding{}}
	s.origins = t.origins(own)
	s.dominated = climber[bool]{up: t.Dominator, down: func(above bool, _, n heap.Node) bool { return above || own.Contains(uint32(n)) }}
	return s
}

func (t *tracer) origins(own *roaring.Bitmap) climber[origin] {
	return climber[origin]{up: t.Parent, down: func(o origin, parent, n heap.Node) origin {
		if parent == heap.NoNode {
			o.holder, o.held = n, n
		} else if t.isStatic(parent, n) {
			o.holder, o.held = parent, n
		}
		o.throughOwn = o.throughOwn || own.Contains(uint32(n))
		return o
	}}
}

func (t *tracer) isStatic(from, to heap.Node) bool {
	if !t.classObjects.Contains(uint32(from)) {
		return false
	}
	edge, _ := t.Edge(from, to)
	return edge.Via == index.ViaStatic
}

// run searches the references into the set, beginning with the one on the shortest path to target.
func (s *pinSearch) run(ctx context.Context, target heap.Node) error {
	first := target
	for n := s.Parent(target); n != heap.NoNode && s.own.GetCardinality() > 1; n = s.Parent(n) {
		if s.own.Contains(uint32(n)) {
			first = n
		}
	}
	s.enter(first)
	members := s.own.Iterator()
	for i := 0; members.HasNext() && !s.incomplete; i++ {
		if member := heap.Node(members.Next()); member != first && s.Strength(member) == s.strength {
			s.enter(member)
		}
		if i%maxPinReferences == 0 && ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

// enter looks at the references to one member of the set.
func (s *pinSearch) enter(member heap.Node) {
	if s.Parent(member) == heap.NoNode {
		s.add(origin{holder: member, held: member}, []heap.Node{member})
	}
	for referrer := range s.Referrers(member).All() {
		if s.incomplete = s.references >= maxPinReferences || s.visits >= maxPinVisits; s.incomplete {
			return
		}
		if !s.candidate(referrer, member) {
			continue
		}
		if route := s.escape(referrer); route != nil {
			route = append(route, member)
			o := s.origins.value(route[0])
			for i := 1; i < len(route); i++ {
				if s.isStatic(route[i-1], route[i]) {
					o.holder, o.held = route[i-1], route[i]
				}
			}
			s.add(o, route)
		}
	}
}

func (s *pinSearch) candidate(referrer, n heap.Node) bool {
	return !s.own.Contains(uint32(referrer)) && !s.ruledOut.Contains(uint32(referrer)) && !s.dominated.value(referrer) && s.Holds(referrer, n)
}

// escape searches back from start for an object whose shortest path avoids the
// set. It returns the chain from there to start, or nil.
func (s *pinSearch) escape(start heap.Node) []heap.Node {
	if !s.origins.value(start).throughOwn {
		return []heap.Node{start}
	}
	next := map[heap.Node]heap.Node{start: heap.NoNode}
	for queue := []heap.Node{start}; len(queue) > 0 && s.visits < maxPinVisits; queue = queue[1:] {
		n := queue[0]
		if !s.origins.value(n).throughOwn {
			var route []heap.Node
			for ; n != heap.NoNode; n = next[n] {
				route = append(route, n)
			}
			return route
		}
		for referrer := range s.Referrers(n).All() {
			if s.visits++; s.visits >= maxPinVisits {
				s.incomplete = true
				break
			}
			if _, seen := next[referrer]; !seen && s.candidate(referrer, n) {
				next[referrer], queue = n, append(queue, referrer)
			}
		}
	}
	for n := range next {
		s.ruledOut.Add(uint32(n))
	}
	return nil
}

func (s *pinSearch) add(o origin, route []heap.Node) {
	h := s.byOrigin[o]
	if h == nil {
		h = &holding{origin: o}
		s.byOrigin[o], s.holders = h, append(s.holders, h)
	}
	h.references++
	s.references++
	var shape string
	if last := len(route) - 1; last > 0 {
		via, _ := s.label(route[last-1], route[last], true)
		shape = s.jdk.Class(s.classOf(route[last-1])).Name + via + s.jdk.Class(s.classOf(route[last])).Name
	}
	if !slices.Contains(h.shapes, shape) && len(h.shapes) < maxPinRoutes {
		h.shapes, h.routes = append(h.shapes, shape), append(h.routes, route)
	}
}

// pinGroup is holders that are shown as one pin.
type pinGroup struct {
	*holding
	kind              PinKind
	name              string // of the threads
	count, references int
}

// groups folds holders that differ only in a number, such as the threads of a pool.
func (s *pinSearch) groups() (groups []pinGroup) {
	position := map[string]int{}
	for _, h := range s.holders {
		g := pinGroup{holding: h, kind: PinStatic, count: 1, references: h.references}
		key := fmt.Sprint(h.origin)
		if h.holder == h.held {
			root := s.objects.Object(h.holder)
			if g.kind, g.name = PinRoot, s.name(root); s.rootKind(h.holder) == heap.RootThread.String() {
				g.kind = PinThread
			}
			key = fmt.Sprint(g.kind, root.Class, numbersMasked(g.name), slices.Sorted(slices.Values(h.shapes)))
		}
		if i, seen := position[key]; seen {
			same := &groups[i]
			same.name, same.count, same.references = seriesName(same.name, g.name), same.count+1, same.references+g.references
		} else {
			position[key], groups = len(groups), append(groups, g)
		}
	}
	return groups
}

// pin describes a group. tail gives the chain from below a member of the set to the object in question.
func (s *pinSearch) pin(g pinGroup, tail func(member heap.Node) []heap.Node) Pin {
	pin := Pin{Kind: g.kind, Count: g.count, References: g.references}
	for i, route := range g.routes {
		path := s.path(append(s.fromRoot(route), tail(route[len(route)-1])...))
		if i == 0 {
			pin.Path, pin.Holder = path, s.holderName(g, path)
		}
		if expression := path.Expression(); !slices.Contains(pin.Routes, expression) {
			pin.Routes = append(pin.Routes, expression)
		}
	}
	return pin
}

func (s *pinSearch) holderName(g pinGroup, path Path) string {
	name, _ := path[:1].splitHolder()
	switch {
	case g.kind == PinStatic:
		name, _ = s.label(g.holder, g.held, false)
	case g.count > 1 && g.kind == PinThread && g.name != "":
		name = fmt.Sprintf("%d threads %q", g.count, g.name)
	case g.count > 1 && g.kind == PinThread:
		name = fmt.Sprintf("%d threads", g.count)
	case g.count > 1:
		name = fmt.Sprintf("%d like %s", g.count, name)
	}
	return name
}
