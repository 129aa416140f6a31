package index_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/graph/graphtest"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// openGraph returns the graph of a snapshot, which is closed with the test.
func openGraph(t *testing.T, path string, options snapshot.Options) *index.Graph {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	g, err := snap.Graph(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func graphOf(t *testing.T, b *sagen.Builder) (*index.Graph, func(*sagen.Object) heap.Node) {
	t.Helper()
	g := openGraph(t, b.File(t), snapshot.Options{})
	return g, func(o *sagen.Object) heap.Node { return g.Objects().Node(o.Addr) }
}

func TestReferencesAreLabelled(t *testing.T) {
	b := sagen.NewBuilder()
	loader, a, c := b.Loader("app.Loader"), b.Objects(), b.Objects()
	base := b.Class("app.Base", "first")
	class := b.Class("app.Pair", "int n", "second", "dangling").Extends(base).LoadedBy(loader).Static("INSTANCE", c)
	pair, array, weak := class.New("first", a, "second", c, "dangling", heap.Addr(0xdead0)), b.Objects(nil, a, a), b.Weak(c)
	thread := b.Start(b.Class("app.Worker").New()).Frame("app.Main", "run", 12, pair)
	g, node := graphOf(t, b)
	classNode := func(c *sagen.Class) heap.Node { return g.Objects().Node(c.Addr) }
	local := slices.IndexFunc(g.Roots().Roots, func(r heap.Root) bool { return r.Addr == pair.Addr })

	for n, want := range map[heap.Node][]index.Reference{
		node(pair):          {{To: node(a), Name: "first"}, {To: node(c), Name: "second"}},
		node(array):         {{To: node(a), Via: index.ViaElement, Index: 1}, {To: node(a), Via: index.ViaElement, Index: 2}},
		node(weak):          {{To: node(c), Name: "referent", Strength: heap.Weak}},
		node(thread.Object): {{To: node(pair), Via: index.ViaLocal, Index: local}},
		classNode(class): {
			{To: node(c), Via: index.ViaStatic, Name: "INSTANCE"}, {To: classNode(base), Via: index.ViaSuper}, {To: node(loader), Via: index.ViaLoader},
		},
	} {
		own := g.Objects().Heap().Class(g.Objects().Object(n).Class)
		want = append(want, index.Reference{To: g.Objects().Node(own.Addr), Via: index.ViaClass})
		if got := slices.Collect(g.References(n)); !slices.Equal(got, want) {
			t.Errorf("references of a %s = %+v, want %+v", own.Name, got, want)
		}
	}
}

func TestAThreadRetainsItsLocals(t *testing.T) {
	b := sagen.NewBuilder()
	buffer := b.NewArray("byte", 984)
	thread := b.Start(b.Class("app.Worker").New()).Frame("app.Main", "wait", 3).Frame("app.Main", "run", 12, buffer)
	b.Root(heap.Addr(0xdead0))
	g, node := graphOf(t, b)

	if got := g.Retained(node(thread.Object)); got != 16+1000 {
		t.Errorf("the thread retains %d bytes, want 1016", got)
	}
	roots := g.RootsOf(node(buffer))
	if len(roots) != 1 || roots[0].Kind != heap.RootLocal {
		t.Fatalf("roots of the local = %+v", roots)
	}
	stack := g.Thread(roots[0].Thread)
	if frame := g.Frames()[stack.Frames[roots[0].Frame]]; stack.Addr != thread.Object.Addr || frame.Method != "run" {
		t.Errorf("the local is in %+v of %v", frame, stack.Addr)
	}
	if slices.ContainsFunc(g.Roots().Roots, func(r heap.Root) bool { return r.Addr == 0xdead0 }) {
		t.Error("a root that is no object was kept")
	}
}

func TestAWeakReferenceTakesNothingFromTheOwner(t *testing.T) {
	b := sagen.NewBuilder()
	data := b.NewArray("byte", 984)
	owner := b.Objects(data)
	b.Root(owner, b.Weak(data))
	path := b.File(t)
	for likeMAT, want := range map[bool]heap.Bytes{false: 24 + 1000, true: 24} {
		g := openGraph(t, path, snapshot.Options{LikeMAT: likeMAT, Keep: true})
		if got := g.Retained(g.Objects().Node(owner.Addr)); got != want {
			t.Errorf("like MAT %v: the owner retains %d bytes, want %d", likeMAT, got, want)
		}
	}
}

func TestAnUnreferencedClassValueMapIsAProbableRoot(t *testing.T) {
	b := sagen.NewBuilder()
	class := b.Class("java.lang.ClassValue$ClassValueMap", "table")
	value := b.Objects()
	loose, held := class.New("table", value), class.New()
	b.Root(b.Weak(value), b.Objects(held))
	g, node := graphOf(t, b)

	if roots := g.RootsOf(node(loose)); len(roots) != 1 || roots[0].Kind != heap.RootProbable {
		t.Errorf("roots of the unreferenced map = %+v", roots)
	}
	if roots := g.RootsOf(node(held)); len(roots) != 0 {
		t.Errorf("roots of the referenced map = %+v", roots)
	}
	if g.Strength(node(value)) != heap.Strong || g.Parent(node(value)) != node(loose) {
		t.Errorf("the value is %v, through node %d", g.Strength(node(value)), g.Parent(node(value)))
	}
}

func TestAKeptGraphIsOpenedWithoutABuild(t *testing.T) {
	b := sagen.NewBuilder()
	list := b.Objects(b.Objects())
	b.Root(list)
	path := b.File(t)
	openGraph(t, path, snapshot.Options{Keep: true})
	for likeMAT, want := range map[bool]bool{false: true, true: false} {
		snap, err := snapshot.Open(t.Context(), path, snapshot.Options{LikeMAT: likeMAT})
		if err != nil {
			t.Fatal(err)
		}
		if g := snap.IndexedGraph(); (g != nil) != want || want && g.Retained(g.Objects().Node(list.Addr)) != 24+16 {
			t.Errorf("like MAT %v: stored graph = %v", likeMAT, g)
		}
		snap.Close()
	}
}

// randomHeap has references of every strength, long arrays, classes of two packages from several loaders, and locals.
func randomHeap(t *rapid.T) *sagen.Builder {
	b := sagen.NewBuilderWith(sagen.Options{IDSize: rapid.SampledFrom([]int{4, 8}).Draw(t, "id size"), SegmentSize: 256})
	objects := []*sagen.Object{b.Loader("app.Loader"), b.Loader("app.Loader")}
	classes := []*sagen.Class{
		b.Class("app.A", "x", "y"), b.Class("app.B", "x", "y").LoadedBy(objects[0]), b.Class("lib.C", "x", "y").LoadedBy(objects[1]),
	}
	var links []func(target func() any)
	for _, kind := range rapid.SliceOfN(rapid.IntRange(0, 6), 1, 30).Draw(t, "kinds") {
		var o *sagen.Object
		switch kind {
		case 3, 4:
			o = []func(any) *sagen.Object{b.Soft, b.Weak}[kind-3](nil)
			links = append(links, func(target func() any) { o.Set("referent", target()).Set("queue", target()) })
		case 5, 6:
			length := []int{1, 70}[kind-5]
			o = b.NewArray("java.lang.Object", length)
			links = append(links, func(target func() any) {
				for i := range length {
					if i%16 == 0 {
						o.SetAt(i, target())
					} else if len(objects) < 8 {
						o.SetAt(i, b.NewArray("long", i%3))
					}
				}
			})
		default:
			o = classes[kind].New()
			links = append(links, func(target func() any) { o.Set("x", target()).Set("y", target()) })
		}
		objects = append(objects, o)
	}
	target := func() any {
		switch i := rapid.IntRange(0, 3*len(objects)/2+len(classes)).Draw(t, "target"); {
		case i < len(objects):
			return objects[i]
		case i < len(objects)+len(classes):
			return classes[i-len(objects)]
		}
		return nil
	}
	for _, link := range links {
		link(target)
	}
	classes[1].Static("s", target())
	b.Root(objects[len(objects)-1], target())
	b.Start(classes[0].New()).Frame("app.A", "run", 1, target())
	return b
}

func modelOf(g *index.Graph) *graphtest.Model {
	var m graphtest.Model
	for n := range heap.Node(g.Objects().Len()) {
		m.Sizes = append(m.Sizes, g.Objects().Object(n).Size)
		for ref := range g.References(n) {
			m.Edges = append(m.Edges, graphtest.Edge{From: n, To: ref.To, Strength: ref.Strength})
		}
		if slices.ContainsFunc(g.RootsOf(n), func(r heap.Root) bool { return r.Kind != heap.RootLocal }) {
			m.Roots = append(m.Roots, n)
		}
	}
	return &m
}

func TestGraphAgreesWithBruteForce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "random.hprof")
	rapid.Check(t, func(t *rapid.T) {
		if err := os.WriteFile(path, randomHeap(t).Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		snap, err := snapshot.Open(t.Context(), path, snapshot.Options{LikeMAT: rapid.IntRange(0, 4).Draw(t, "like MAT") == 4})
		if err != nil {
			t.Fatal(err)
		}
		defer snap.Close()
		g, err := snap.Graph(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		m := modelOf(g)
		if err := m.Check(g); err != nil {
			t.Fatal(err)
		}
		checkLists(t, g)
		checkSizes(t, g, m)
		for range 10 {
			set := rapid.SliceOfN(rapid.Uint32Range(0, uint32(len(m.Sizes)-1)), 0, 5).Draw(t, "set")
			var nodes []heap.Node
			for _, n := range set {
				nodes = append(nodes, heap.Node(n))
			}
			freed := m.Freed(nodes...)
			got, err := g.RetainedBy(t.Context(), roaring.BitmapOf(set...))
			if want := (index.Total{Count: int64(len(freed)), Size: m.Size(freed)}); got != want || err != nil {
				t.Fatalf("RetainedBy(%v) = %v, %v, want %v", set, got, err, want)
			}
		}
	})
}

func checkLists(t *rapid.T, g *index.Graph) {
	nodes := heap.Node(g.Objects().Len())
	children, referrers, top := make([][]heap.Node, nodes), make([][]heap.Node, nodes), map[heap.Strength][]heap.Node{}
	for n := range nodes {
		if d := g.Dominator(n); d == heap.NoNode {
			top[g.Strength(n)] = append(top[g.Strength(n)], n)
		} else {
			children[d] = append(children[d], n)
		}
		for ref := range g.References(n) {
			if ref.Via != index.ViaClass {
				referrers[ref.To] = slices.Compact(append(referrers[ref.To], n))
			}
		}
	}
	check := func(what string, got index.Nodes, want []heap.Node) {
		slices.SortFunc(want, g.Larger)
		paged := slices.Concat(got.Page(0, 1), got.Page(1, 2), got.Page(3, 0))
		if !slices.Equal(paged, want) || got.Len() != len(want) {
			t.Fatalf("%s = %v, want %v", what, paged, want)
		}
	}
	for strength := range heap.Unreachable + 1 {
		check("top "+strength.String(), g.Top(strength), top[strength])
	}
	for n := range nodes {
		check(fmt.Sprint("children of ", n), g.Children(n), children[n])
		list := g.Referrers(n)
		if got := slices.Sorted(list.All()); !slices.Equal(got, referrers[n]) || !slices.Equal(list.Page(0, 0), slices.Collect(list.All())) {
			t.Fatalf("referrers of %d = %v, want %v", n, got, referrers[n])
		}
	}
}

func checkSizes(t *rapid.T, g *index.Graph, m *graphtest.Model) {
	check := func(got, want heap.Bytes, what ...any) {
		if got != want {
			t.Fatalf("%v = %d, want %d", what, got, want)
		}
	}
	var all []heap.Node
	for n := range heap.Node(len(m.Sizes)) {
		all = append(all, n)
		soft, weak := g.Loose(n)
		check(soft, m.Size(m.Freed(n), heap.Soft), "soft part of", n)
		check(weak, m.Size(m.Freed(n), heap.Weak), "weak part of", n)
	}
	for strength := range heap.Unreachable + 1 {
		check(g.Total(strength).Size, m.Size(all, strength), "total", strength)
	}
	h := g.Objects().Heap()
	classOf := func(n heap.Node) *heap.Class { return h.Class(g.Objects().Object(n).Class) }
	for id, got := range g.RetainedByClass() {
		check(got, m.RetainedByEach(func(n heap.Node) bool { return classOf(n) == &h.Classes[id] }), "class", h.Classes[id].Name)
	}
	for name, got := range g.RetainedByPackage() {
		check(got, m.RetainedByEach(func(n heap.Node) bool { return classOf(n).Package() == name }), "package", name)
	}
	for loader, got := range g.RetainedByLoader() {
		check(got, m.RetainedByEach(func(n heap.Node) bool { return classOf(n).Loader == loader }), "loader", loader)
	}
}

func TestALongArrayIsPagedBySize(t *testing.T) {
	const length = 3000
	b := sagen.NewBuilder()
	array := b.NewArray("java.lang.Object", 2*length)
	var want []*sagen.Object
	for i := range length {
		element := b.NewArray("long", i)
		array.SetAt(i*7%length, element).SetAt(length+i, element)
		want = append(want, element)
	}
	b.Root(array)
	g, node := graphOf(t, b)

	children := g.Children(node(array))
	if got := children.Page(1, 2); children.Len() != length || !slices.Equal(got, []heap.Node{node(want[length-2]), node(want[length-3])}) {
		t.Errorf("the second and third of %d children are %v", children.Len(), got)
	}
	if got := g.Referrers(node(want[0])).Page(0, 0); !slices.Equal(got, []heap.Node{node(array)}) {
		t.Errorf("referrers of an element = %v", got)
	}
}
