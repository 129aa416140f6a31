package graph

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/graph/graphtest"
	"github.com/heapscan/heapscan/internal/mapped"
)

// node is one node of a test's graph.
type node struct {
	kind    uint32
	size    heap.Bytes
	targets []heap.Node
}

// spec is a test's graph.
type spec struct {
	kinds []Kind
	nodes []node
	roots []heap.Node
}

// The kinds of plainKinds.
const (
	strongKind = iota
	softKind
	weakKind
)

func plainKinds() []Kind {
	return []Kind{{Implied: heap.NoNode}, {Implied: heap.NoNode, First: heap.Soft}, {Implied: heap.NoNode, First: heap.Weak}}
}

func (s *spec) input(scratch *mapped.Scratch) *Input {
	in := NewInput(scratch, s.kinds, len(s.nodes))
	var packer Packer
	for i, n := range s.nodes {
		in.SetNode(heap.Node(i), n.kind, n.size)
		in.Edges.Targets = append(in.Edges.Targets, n.targets...)
		in.Edges.Blocks = packer.Append(in.Edges.Blocks, []uint32{uint32(len(n.targets))})
	}
	in.Edges.Blocks = append(in.Edges.Blocks, packer.Last()...)
	in.Edges.Wide, in.Roots = packer.Wide, s.roots
	return in
}

func (s *spec) model() *graphtest.Model {
	m := &graphtest.Model{Roots: s.roots}
	for i, n := range s.nodes {
		m.Sizes = append(m.Sizes, n.size)
		strength := s.kinds[n.kind].First
		for _, to := range append(slices.Clip(n.targets), heap.NoNode, s.kinds[n.kind].Implied) {
			if to != heap.NoNode {
				m.Edges = append(m.Edges, graphtest.Edge{From: heap.Node(i), To: to, Strength: strength})
			}
			strength = heap.Strong
		}
	}
	return m
}

// result reads the output of Analyze.
type result struct{ *Result }

func (s *spec) analyze(ctx context.Context, scratch *mapped.Scratch) (r result, err error) {
	r.Result, err = Analyze(ctx, scratch, s.input(scratch))
	return r, err
}

// solve analyzes a graph, with working arrays in files beyond the first few megabytes.
func solve(t *testing.T, s *spec) result {
	t.Helper()
	scratch := mapped.NewScratch(t.TempDir(), 64<<20)
	t.Cleanup(scratch.Close)
	r, err := s.analyze(t.Context(), scratch)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r result) Strength(n heap.Node) heap.Strength { return strengths(r.Strengths).of(n) }
func (r result) Parent(n heap.Node) heap.Node       { return r.Parents[n] }
func (r result) Retained(n heap.Node) heap.Bytes    { return r.retainedOf(n).Size }
func (r result) RetainedCount(n heap.Node) int64    { return int64(r.retainedOf(n).Count) }

func (r result) Dominator(n heap.Node) heap.Node {
	if r.Far.has(n) {
		return *r.Dominators.at(int(r.Far.rank(n)))
	}
	return r.Parents[n]
}

// solvedModel implements [Solved].
type solvedModel struct {
	result
	m *graphtest.Model
}

func (s solvedModel) Len() int                    { return len(s.Parents) }
func (s solvedModel) IsOpen(n heap.Node) bool     { return s.Open.has(n) }
func (s solvedModel) Size(n heap.Node) heap.Bytes { return s.m.Sizes[n] }
func (s solvedModel) Retained(n heap.Node) Total {
	return Total{s.RetainedCount(n), s.result.Retained(n)}
}

func (s solvedModel) Targets(n heap.Node) iter.Seq[heap.Node] {
	return s.ends(func(e graphtest.Edge) (heap.Node, bool) { return e.To, e.From == n })
}

func (s solvedModel) Holders(n heap.Node) iter.Seq[heap.Node] {
	return s.ends(func(e graphtest.Edge) (heap.Node, bool) { return e.From, e.To == n && s.m.Valid(e) })
}

func (s solvedModel) ends(pick func(graphtest.Edge) (heap.Node, bool)) iter.Seq[heap.Node] {
	return func(yield func(heap.Node) bool) {
		for _, e := range s.m.Edges {
			if n, ok := pick(e); ok && !yield(n) {
				return
			}
		}
	}
}

// check compares all results, and what each of sets frees, with those of brute force.
func check(t rapid.TB, s *spec, sets ...[]heap.Node) {
	r, err := s.analyze(context.Background(), mapped.NewScratch("", 0))
	m := s.model()
	if err == nil {
		err = m.Check(r)
	}
	if err != nil {
		t.Fatalf("%v in %+v", err, *s)
	}
	for id, kind := range s.kinds {
		ofKind := m.RetainedByEach(func(n heap.Node) bool { return s.nodes[n].kind == uint32(id) })
		ofGroup := m.RetainedByEach(func(n heap.Node) bool { return s.kinds[s.nodes[n].kind].Groups[1] == kind.Groups[1] })
		if r.ByKind[id] != ofKind || r.ByGroup[1][id] != ofGroup {
			t.Fatalf("kind %d and its group retain %d and %d, want %d and %d in %+v", id, r.ByKind[id], r.ByGroup[1][id], ofKind, ofGroup, *s)
		}
	}
	for n := range heap.Node(len(s.nodes)) {
		freed := m.Freed(n)
		weaker := func(strength heap.Strength) heap.Bytes {
			if r.Strength(n) >= strength {
				return 0
			}
			return m.Size(freed, strength)
		}
		if got, want := *r.Loose.at(int(r.retainedOf(n).Loose)), (Loose{weaker(heap.Soft), weaker(heap.Weak)}); got != want {
			t.Fatalf("the loose part of %d is %v, want %v in %+v", n, got, want, *s)
		}
	}
	for _, set := range sets {
		freed := m.Freed(set...)
		if got, want := Freed(context.Background(), solvedModel{r, m}, slices.Values(set)), (Total{int64(len(freed)), m.Size(freed)}); got != want {
			t.Fatalf("%v frees %v, want %v in %+v", set, got, want, *s)
		}
	}
}

// tinyGraph has one bit of edges for each pair of different nodes, and two bits of kinds for each node.
func tinyGraph(nodes, edges, kinds int) *spec {
	s := &spec{kinds: append(plainKinds(), Kind{Implied: 1}), roots: []heap.Node{0}}
	for from := range nodes {
		n := node{kind: uint32(kinds >> (2 * from) & 3), size: SizeUnit << from}
		for to := range nodes {
			if to == from {
				continue
			}
			if edges&1 != 0 {
				n.targets = append(n.targets, heap.Node(to))
			}
			edges >>= 1
		}
		s.nodes = append(s.nodes, n)
	}
	return s
}

func TestEveryTinyGraph(t *testing.T) {
	check(t, &spec{})
	for edges := range 1 << (3 * 2) {
		for kinds := range 1 << (3 * 2) {
			check(t, tinyGraph(3, edges, kinds), []heap.Node{1, 2})
		}
	}
	for edges := range 1 << (4 * 3) {
		check(t, tinyGraph(4, edges, 0), []heap.Node{1, 2}, []heap.Node{2, 3})
		check(t, tinyGraph(4, edges, edges*37), []heap.Node{1, 3})
	}
}

// randomGraph is a tree, more or less deep, with further edges that are more or less local.
func randomGraph(t *rapid.T) *spec {
	count := rapid.SampledFrom([]int{1, 6, 12, 40, 120}).Draw(t, "nodes")
	reach := rapid.SampledFrom([]int{1, 3, count}).Draw(t, "reach of the tree's edges")
	spread := rapid.SampledFrom([]int{4, count}).Draw(t, "reach of the others")
	others := rapid.IntRange(0, 3*count/rapid.IntRange(1, 10).Draw(t, "sparseness")).Draw(t, "other edges")
	weakness := rapid.SampledFrom([]int{0, 3, 30}).Draw(t, "percentage of weak and soft nodes")
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))

	name := random.Perm(count)
	anyNode := func() heap.Node { return heap.Node(random.IntN(count)) }
	s := &spec{kinds: append(plainKinds(), Kind{Implied: anyNode()}, Kind{Implied: anyNode()}), nodes: make([]node, count)}
	s.kinds[softKind].Implied = []heap.Node{heap.NoNode, anyNode()}[random.IntN(2)]
	for i := range s.kinds {
		s.kinds[i].Groups[1] = random.Uint32N(3)
	}
	for i := range s.nodes {
		n := &s.nodes[i]
		n.size = SizeUnit << []int{1, 2, 3, 19, 31}[random.IntN(5)]
		switch chance := random.IntN(100); {
		case chance < weakness:
			n.kind = softKind + random.Uint32N(2)
			n.targets = []heap.Node{heap.NoNode}[:random.IntN(2)]
		case chance > 90:
			n.kind = weakKind + 1 + random.Uint32N(2)
		}
	}
	link := func(from, to int) {
		if n := &s.nodes[name[from]]; !slices.Contains(n.targets, heap.Node(name[to])) {
			n.targets = append(n.targets, heap.Node(name[to]))
		}
	}
	for i := 1; i < count; i++ {
		if random.IntN(60) > 0 {
			link(i-1-random.IntN(min(i, reach)), i)
		}
	}
	for range others {
		from := random.IntN(count)
		link(from, min(max(from+random.IntN(2*spread)-spread, 0), count-1))
	}
	s.roots = []heap.Node{heap.Node(name[0]), anyNode(), anyNode()}[:rapid.SampledFrom([]int{1, 1, 1, 3, 0}).Draw(t, "roots")]
	return s
}

func TestRandomGraphs(t *testing.T) {
	defer func(usual int) { manyChildren = usual }(manyChildren)
	manyChildren = 1
	for range 4 {
		rapid.Check(t, func(t *rapid.T) {
			s := randomGraph(t)
			set := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) heap.Node { return heap.Node(rapid.IntRange(0, len(s.nodes)-1).Draw(t, "node")) }), 0, 6)
			check(t, s, rapid.SliceOfN(set, 4, 4).Draw(t, "sets")...)
		})
	}
}

func TestFallbacksAreRootsOnlyWhereNeeded(t *testing.T) {
	s := spec{kinds: plainKinds(), roots: []heap.Node{0}, nodes: []node{
		{weakKind, 8, []heap.Node{3, 1}}, {strongKind, 8, nil}, {strongKind, 8, []heap.Node{3}}, {strongKind, 8, nil},
	}}
	scratch := mapped.NewScratch("", 0)
	in := s.input(scratch)
	in.Fallbacks = []heap.Node{1, 2}
	r, err := Analyze(t.Context(), scratch, in)
	if err != nil {
		t.Fatal(err)
	}
	if want := []heap.Node{heap.NoNode, 0, heap.NoNode, 2}; !slices.Equal(r.Parents, want) || r.Totals[heap.Strong].Count != 4 {
		t.Errorf("parents = %v, want %v; totals = %v, want all strong", r.Parents, want, r.Totals)
	}
}

// list is node 0 holding the ends of a list of the others. Each has an implied edge to node 1.
func list(length int, doubly bool) *spec {
	s := &spec{kinds: []Kind{{Implied: 1}}, roots: []heap.Node{0}, nodes: make([]node, 1+length)}
	for i := range s.nodes {
		n := &s.nodes[i]
		if n.size = 24; i < length {
			n.targets = append(n.targets, heap.Node(i+1))
		}
		if doubly && i > 1 {
			n.targets = append(n.targets, heap.Node(i-1))
		}
	}
	if doubly {
		s.nodes[0].targets = append(s.nodes[0].targets, heap.Node(length))
	}
	return s
}

func TestMillionDeepLists(t *testing.T) {
	const length = 1_000_000
	singly := solve(t, list(length, false))
	for _, n := range []heap.Node{0, 1, length / 2, length} {
		if got, want := singly.Retained(n), heap.Bytes(24*(length+1-n)); got != want {
			t.Errorf("node %d of a singly linked list retains %d, want %d", n, got, want)
		}
	}
	doubly := solve(t, list(length, true))
	if got := len(doubly.Children.of(0)); got != length || doubly.Retained(0) != 24*(length+1) || doubly.ByKind[0] != doubly.Retained(0) {
		t.Errorf("a doubly linked list has %d children and retains %d", got, doubly.Retained(0))
	}
}

func TestHugeSizesStayExactAndInOrder(t *testing.T) {
	const giB = 1 << 30
	s := spec{kinds: plainKinds(), roots: []heap.Node{0, 1, 2, 3}, nodes: []node{
		{size: 5 * giB}, {size: 40 * giB}, {size: 8}, {size: 16 * giB, targets: []heap.Node{4, 5}}, {size: 16 * giB}, {size: 16*giB + 8},
	}}
	r := solve(t, &s)
	if r.Retained(3) != 48*giB+8 || r.Totals[heap.Strong].Size != 93*giB+16 {
		t.Errorf("node 3 retains %d of %d", r.Retained(3), r.Totals[heap.Strong].Size)
	}
	if want := []heap.Node{3, 1, 0, 2}; !slices.Equal(r.Top[heap.Strong], want) {
		t.Errorf("top = %v, want %v", r.Top[heap.Strong], want)
	}
}

func TestAnEndedContextStopsTheWork(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	scratch := mapped.NewScratch(t.TempDir(), 1<<30)
	defer scratch.Close()
	if _, err := list(stepsPerReport, true).analyze(ctx, scratch); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random, mask := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), rapid.Uint64().Draw(t, "mask")
		values := make([]uint64, rapid.SampledFrom([]int{0, 10, 4 * minRadixSort}).Draw(t, "length"))
		for i := range values {
			values[i] = random.Uint64() & (mask<<32 | mask)
		}
		want := slices.Sorted(slices.Values(values))
		if Sort(values, make([]uint64, len(values))); !slices.Equal(values, want) {
			t.Fatal("the values are not sorted")
		}
	})
}
