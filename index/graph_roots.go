package index

import (
	"iter"
	"slices"
	"sort"
	"sync"

	"github.com/heapscan/heapscan/heap"
)

// classValueMap is held by a field of a class object, which HPROF omits.
const classValueMap = "java.lang.ClassValue$ClassValueMap"

type rootRecord struct {
	Addr          heap.Addr
	Node          heap.Node
	Thread, Frame int32
	Kind          uint32
}

func (r *rootRecord) root() heap.Root {
	return heap.Root{Addr: r.Addr, Thread: r.Thread, Frame: r.Frame, Kind: heap.RootKind(r.Kind)}
}

// threadRecord is a thread whose frames are [From, To) of the "stacks" section.
type threadRecord struct {
	Addr     heap.Addr
	From, To int64
	Note     int64 // an index into the notes
}

// rootTexts is all the text of the roots.
type rootTexts struct {
	Frames []heap.Frame
	Notes  []string
}

// rootKey ties a node, in its upper half, to a position among the roots.
type rootKey uint64

func keyRoot(n heap.Node, root int) rootKey { return rootKey(n)<<32 | rootKey(root) }

// rootsKeyed yields the positions that count ascending keys tie to n.
func rootsKeyed(n heap.Node, count int, key func(int) rootKey) iter.Seq[int] {
	return func(yield func(int) bool) {
		i := sort.Search(count, func(i int) bool { return key(i) >= keyRoot(n, 0) })
		for i < count && heap.Node(key(i)>>32) == n && yield(int(uint32(key(i)))) {
			i++
		}
	}
}

// rootsBuilder sorts a snapshot's roots into the graph's roots and the threads' edges.
type rootsBuilder struct {
	source  *heap.Roots
	objects *Objects

	records  []rootRecord
	byThread []rootKey // the locals
	threads  []heap.ClassID

	roots, fallbacks []heap.Node
}

func newRootsBuilder(o *Objects, source *heap.Roots, options GraphOptions) *rootsBuilder {
	b := &rootsBuilder{source: source, objects: o}
	for _, root := range source.Roots {
		b.add(root)
	}
	slices.Sort(b.byThread)
	b.adoptThreads()
	if !o.heap.Info.HasClassFields && !options.LikeMAT {
		for n := range roaringNodes(o.Instances(o.heap.Exactly(o.heap.Named(classValueMap)...))) {
			b.fallbacks = append(b.fallbacks, n)
		}
	}
	return b
}

func (b *rootsBuilder) add(root heap.Root) {
	n := b.objects.Node(root.Addr)
	if n == heap.NoNode {
		return
	}
	if thread := b.threadOf(root); thread != heap.NoNode {
		b.byThread = append(b.byThread, keyRoot(thread, len(b.records)))
	} else {
		b.roots = append(b.roots, n)
	}
	b.records = append(b.records, rootRecord{root.Addr, n, root.Thread, root.Frame, uint32(root.Kind)})
}

// threadOf returns the object of the thread whose stack holds a root, or [heap.NoNode].
func (b *rootsBuilder) threadOf(root heap.Root) heap.Node {
	onStack := root.Kind == heap.RootLocal || root.Kind == heap.RootJNILocal || root.Kind == heap.RootStack
	if !onStack || root.Thread < 0 || int(root.Thread) >= len(b.source.Threads) {
		return heap.NoNode
	}
	return b.objects.Node(b.source.Threads[root.Thread].Addr)
}

// adoptThreads notes the classes of the threads with locals, and makes sure that those threads are roots.
func (b *rootsBuilder) adoptThreads() {
	rooted, last := slices.Sorted(slices.Values(b.roots)), heap.NoNode
	for _, key := range b.byThread {
		n := heap.Node(key >> 32)
		if n == last {
			continue
		}
		thread := b.objects.Object(n)
		last, b.threads = n, append(b.threads, thread.Class)
		if _, found := slices.BinarySearch(rooted, n); !found {
			b.add(heap.Root{Addr: thread.Addr, Thread: b.records[uint32(key)].Thread, Frame: -1, Kind: heap.RootThread})
		}
	}
	slices.Sort(b.threads)
	b.threads = slices.Compact(b.threads)
}

func (b *rootsBuilder) locals(thread heap.Node) iter.Seq2[int, heap.Node] {
	roots := rootsKeyed(thread, len(b.byThread), func(i int) rootKey { return b.byThread[i] })
	return withNodes(roots, func(i int) heap.Node { return b.records[i].Node })
}

func withNodes(roots iter.Seq[int], node func(int) heap.Node) iter.Seq2[int, heap.Node] {
	return func(yield func(int, heap.Node) bool) {
		roots(func(i int) bool { return yield(i, node(i)) })
	}
}

// write stores the roots, with those fallbacks that have no parent.
func (b *rootsBuilder) write(w *writer, parents []heap.Node) {
	rooted := slices.Sorted(slices.Values(b.roots))
	for _, n := range b.fallbacks {
		if _, found := slices.BinarySearch(rooted, n); !found && parents[n] == heap.NoNode {
			b.records = append(b.records, rootRecord{b.objects.Object(n).Addr, n, -1, -1, uint32(heap.RootProbable)})
		}
	}
	byNode := make([]rootKey, len(b.records))
	for i, record := range b.records {
		byNode[i] = keyRoot(record.Node, i)
	}
	slices.Sort(byNode)
	writeSection(w, "roots", b.records)
	writeSection(w, "roots by node", byNode)
	writeSection(w, "roots by thread", b.byThread)

	texts, notes := rootTexts{Frames: b.source.Frames}, map[string]int64{}
	threads := make([]threadRecord, len(b.source.Threads))
	var frames int64
	w.begin("stacks")
	for i, thread := range b.source.Threads {
		note, known := notes[thread.Note]
		if !known {
			note = int64(len(texts.Notes))
			notes[thread.Note], texts.Notes = note, append(texts.Notes, thread.Note)
		}
		threads[i] = threadRecord{thread.Addr, frames, frames + int64(len(thread.Frames)), note}
		frames = threads[i].To
		appendValues(w, thread.Frames)
	}
	writeSection(w, "threads", threads)
	encodeSection(w, "root texts", texts)
}

// storedRoots reads what [rootsBuilder] wrote.
type storedRoots struct {
	records          array[rootRecord]
	byNode, byThread array[rootKey]
	threads          array[threadRecord]
	stacks           array[int32]
	texts            func() rootTexts
}

func readRoots(f *file) storedRoots {
	return storedRoots{
		records: section[rootRecord](f, "roots"),
		byNode:  section[rootKey](f, "roots by node"), byThread: section[rootKey](f, "roots by thread"),
		threads: section[threadRecord](f, "threads"), stacks: section[int32](f, "stacks"),
		texts: sync.OnceValue(func() rootTexts { return decodeSection[rootTexts](f, "root texts") }),
	}
}

func storedKeys(keys *array[rootKey], n heap.Node) iter.Seq[int] {
	return rootsKeyed(n, keys.Len(), func(i int) rootKey { return *keys.At(i) })
}

func (s *storedRoots) locals(thread heap.Node) iter.Seq2[int, heap.Node] {
	return withNodes(storedKeys(&s.byThread, thread), func(i int) heap.Node { return s.records.At(i).Node })
}

// RootsOf returns the roots that name n, the most telling first, in logarithmic
// time. They include locals, although a local's parent is its thread's object.
func (g *Graph) RootsOf(n heap.Node) []heap.Root {
	var roots []heap.Root
	for i := range storedKeys(&g.roots.byNode, n) {
		roots = append(roots, g.Root(i))
	}
	slices.SortStableFunc(roots, func(a, b heap.Root) int { return int(a.Kind) - int(b.Kind) })
	return roots
}

// Root returns Roots().Roots[i] in constant time.
func (g *Graph) Root(i int) heap.Root { return g.roots.records.At(i).root() }

// Thread returns Roots().Threads[i] without decoding the others.
func (g *Graph) Thread(i int32) heap.Thread {
	record := g.roots.threads.At(int(i))
	frames := slices.Clone(g.roots.stacks.Slice(int(record.From), int(record.To)))
	return heap.Thread{Addr: record.Addr, Frames: frames, Note: g.roots.texts().Notes[record.Note]}
}

// Frames returns Roots().Frames, which must not be modified.
func (g *Graph) Frames() []heap.Frame { return g.roots.texts().Frames }

// Roots returns the snapshot's roots and threads, which must not be modified. It
// leaves out roots that are no object, and adds probable ones. The first call decodes them all.
func (g *Graph) Roots() *heap.Roots { return g.allRoots() }

func (g *Graph) decodeRoots() *heap.Roots {
	roots := &heap.Roots{
		Roots:   convert(g.roots.records.All(), func(r rootRecord) heap.Root { return r.root() }),
		Threads: make([]heap.Thread, g.roots.threads.Len()), Frames: g.Frames(), Warnings: g.Warnings(),
	}
	for i := range roots.Threads {
		roots.Threads[i] = g.Thread(int32(i))
	}
	return roots
}
