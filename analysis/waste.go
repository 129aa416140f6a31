package analysis

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// WasteKind is a way of wasting memory.
type WasteKind string

// The kinds of waste, each with what the saving assumes.
const (
	DuplicateStrings  WasteKind = "duplicate-strings"  // all equal strings become one
	DuplicateArrays   WasteKind = "duplicate-arrays"   // all equal primitive arrays become one
	EmptyCollections  WasteKind = "empty-collections"  // each is replaced by null, or by a shared one
	SparseCollections WasteKind = "sparse-collections" // a table of at least twice the needed length is trimmed
	BoxedNumbers      WasteKind = "boxed-numbers"      // the primitive is stored in place of the reference
)

// WasteKinds returns every kind of waste.
func WasteKinds() []WasteKind {
	return []WasteKind{DuplicateStrings, DuplicateArrays, EmptyCollections, SparseCollections, BoxedNumbers}
}

// WasteGrouping says what one row of [Waste] covers. The zero value is [WasteByField].
type WasteGrouping string

// The groupings.
const (
	WasteByField WasteGrouping = "field" // the objects of one class that one field holds
	WasteByValue WasteGrouping = "value" // the copies of one string or array
)

// WasteOptions adjusts [Waste].
type WasteOptions struct {
	Page
	Kind      WasteKind // if set, only this kind
	By        WasteGrouping
	TextLimit int // characters of an example; zero is all
}

// WasteRow is some objects that could be smaller, or need not exist.
type WasteRow struct {
	Kind   WasteKind  `json:"kind"`
	Class  string     `json:"class"`
	Count  int64      `json:"count"`  // of duplicates, all but the first copy
	Wasted heap.Bytes `json:"wasted"` // the bytes to be saved
	// Field holds the objects on their shortest paths from a root; in a row by value, the example.
	Field   string    `json:"field"`
	Address heap.Addr `json:"address"` // of the example
	Example Value     `json:"example"`
}

// WasteTotal sums up one kind of waste.
type WasteTotal struct {
	Kind   WasteKind  `json:"kind"`
	Count  int64      `json:"count"`
	Wasted heap.Bytes `json:"wasted"`
}

// WasteResult is the findings, the largest saving first.
type WasteResult struct {
	Table[WasteRow]
	Kinds     []WasteTotal `json:"kinds"`
	Wasted    heap.Bytes   `json:"wasted"`
	Reachable heap.Bytes   `json:"reachable"` // the size of all reachable objects
	// Repeated is the first few rows by value, where the rows are by field.
	Repeated []WasteRow  `json:"repeated"`
	Buffers  []BufferRow `json:"buffers"`
}

// repeatedRows is the length of [WasteResult.Repeated].
const repeatedRows = 5

// Waste finds memory that reachable objects take needlessly. It builds the
// graph, and reads every string, primitive array, collection and box once or twice.
func Waste(ctx context.Context, snap *snapshot.Snapshot, options WasteOptions) (WasteResult, error) {
	return mapped.Guarded(func() (none WasteResult, err error) {
		kinds := WasteKinds()
		if options.By == WasteByValue {
			kinds = []WasteKind{DuplicateStrings, DuplicateArrays}
		}
		err = cmp.Or(oneOf("the grouping", options.By, WasteByField, WasteByValue), oneOf("the kind", options.Kind, kinds...))
		if err != nil {
			return none, err
		}
		if options.Kind != "" {
			kinds = []WasteKind{options.Kind}
		}
		graph, err := snap.Graph(ctx)
		if err != nil {
			return none, err
		}
		dir, err := disk.SpoolDir(snap.Options().IndexDir)
		if err != nil {
			return none, err
		}
		scratch := mapped.NewScratch(dir, mapped.Budget())
		defer scratch.Close()

		w := newWasteSearch(graph, scratch, kinds, options.TextLimit)
		for _, pass := range []func(context.Context) error{w.findStrings, w.findArrays, w.findCollections, w.findBoxes} {
			if err := pass(ctx); err != nil {
				return none, err
			}
		}
		result := w.result(options)
		result.Summary = newSummary(snap, int(result.Total))
		result.Buffers, err = w.buffers(ctx)
		return result, err
	})
}

// wasteSearch is one run of [Waste].
type wasteSearch struct {
	graph     *index.Graph
	objects   *index.Objects
	jdk       *jdk.Reader
	describer *Describer
	scratch   *mapped.Scratch
	kinds     []WasteKind

	keepers keeperFinder // never used, only copied
	byField wasteTally
	byValue []wasteSum
}

func newWasteSearch(graph *index.Graph, scratch *mapped.Scratch, kinds []WasteKind, textLimit int) *wasteSearch {
	objects := graph.Objects()
	describer := NewDescriber(objects.Heap(), textLimit)
	return &wasteSearch{
		graph: graph, objects: objects, jdk: describer.jdk, describer: describer, scratch: scratch, kinds: kinds,
		keepers: keeperFinder{graph: graph, jdk: describer.jdk, tops: mapped.Make[atomic.Uint32](scratch, objects.Len())},
	}
}

// wasteKey says which row a finding belongs to.
type wasteKey struct {
	kind   int32 // a position in [wasteSearch.kinds]; for buffers, a [jdk.Memory]
	class  heap.ClassID
	keeper keeper
}

type wasteSum struct {
	wasteKey
	count   int64
	size    heap.Bytes
	example heap.Node // the first of the largest findings
	largest heap.Bytes
}

func (s *wasteSum) add(count int64, size heap.Bytes, example heap.Node, largest heap.Bytes) {
	s.count += count
	s.size += size
	if largest > s.largest {
		s.example, s.largest = example, largest
	}
}

// wasteTally sums findings by key, in the order in which the keys first came.
type wasteTally struct {
	sums      []wasteSum
	positions map[wasteKey]int
	recent    [64]int // positions, by a cheap hash
}

// of returns the sum for a key, which is valid until the next call.
func (t *wasteTally) of(key *wasteKey) *wasteSum {
	recent := &t.recent[(uint32(key.keeper.class)+uint32(key.keeper.field)+uint32(key.kind))%uint32(len(t.recent))]
	if *recent >= len(t.sums) || t.sums[*recent].wasteKey != *key {
		var known bool
		if *recent, known = t.positions[*key]; !known {
			if t.positions == nil {
				t.positions = map[wasteKey]int{}
			}
			*recent, t.positions[*key] = len(t.sums), len(t.sums)
			t.sums = append(t.sums, wasteSum{wasteKey: *key})
		}
	}
	return &t.sums[*recent]
}

// finding is what a pass says of one object. A size of zero is no finding.
type finding struct {
	kind   int32
	node   heap.Node // the object, or the wrapper that stands for it
	object heap.Header
	size   heap.Bytes
}

// tally measures the reachable members of a set in parallel, and adds the findings to total.
func (w *wasteSearch) tally(ctx context.Context, task string, set *roaring.Bitmap, total *wasteTally, measure func(heap.Node) finding) error {
	return index.Each(ctx, task, set,
		func(batch *wasteTally, nodes []heap.Node) error {
			batch.sums = batch.sums[:0]
			clear(batch.positions)
			keepers := w.keepers
			for _, n := range nodes {
				if w.graph.Strength(n) == heap.Unreachable {
					continue
				}
				if f := measure(n); f.size > 0 {
					key := wasteKey{f.kind, f.object.Class, keepers.find(f.node, f.object.Addr)}
					batch.of(&key).add(1, f.size, f.node, f.size)
				}
			}
			return nil
		},
		func(batch *wasteTally) error {
			for _, sum := range batch.sums {
				total.of(&sum.wasteKey).add(sum.count, sum.size, sum.example, sum.largest)
			}
			return nil
		})
}

// wanted returns the number by which findings name a kind, and whether it was asked for.
func (w *wasteSearch) wanted(kind WasteKind) (int32, bool) {
	i := slices.Index(w.kinds, kind)
	return int32(i), i >= 0
}

// instances returns the instances of the classes that match.
func (w *wasteSearch) instances(match func(heap.ClassID) bool) *roaring.Bitmap {
	classes := w.jdk.Exactly()
	for id, total := range w.objects.Totals() {
		classes[id] = total.Count > 0 && match(heap.ClassID(id))
	}
	return w.objects.Instances(classes)
}

func (w *wasteSearch) findCollections(ctx context.Context) error {
	empty, wantEmpty := w.wanted(EmptyCollections)
	sparse, wantSparse := w.wanted(SparseCollections)
	if !wantEmpty && !wantSparse {
		return nil
	}
	return w.tally(ctx, "measuring collections", w.instances(w.jdk.IsGrowable), &w.byField, func(n heap.Node) (f finding) {
		o := w.objects.Object(n)
		collection, _ := w.jdk.Collection(o)
		size := collection.Size()
		table, hasTable := collection.Table()
		// Empty lists share one table, which no saving can count.
		owned := hasTable && table.Length > 0 && w.graph.Dominator(w.objects.Node(table.Addr)) == n
		switch needed := collection.TableLengthFor(size); {
		case size == 0 && wantEmpty:
			f = w.wrapped(n, o)
			if f.kind = empty; owned {
				f.size += table.Size
			}
		case size > 0 && wantSparse && owned && int(table.Length) >= 2*needed:
			layout := w.jdk.Info.Layout
			f = w.wrapped(n, o)
			f.kind, f.size = sparse, table.Size-layout.Align(w.jdk.Class(table.Class).Size+heap.Bytes(needed*layout.RefSize))
		}
		return f
	})
}

// wrapped returns the outermost wrapper of a collection, such as the HashSet
// around a HashMap, with the shallow size of both and of all between.
func (w *wasteSearch) wrapped(n heap.Node, o heap.Object) finding {
	f := finding{node: n, object: o.Header, size: o.Size}
	for parent := w.graph.Parent(n); parent != heap.NoNode; parent = w.graph.Parent(parent) {
		outer := w.objects.Object(parent)
		if w.jdk.Wrapped(outer) != f.object.Addr {
			break
		}
		f = finding{node: parent, object: outer.Header, size: f.size + outer.Size}
	}
	return f
}

func (w *wasteSearch) findBoxes(ctx context.Context) error {
	kind, ok := w.wanted(BoxedNumbers)
	if !ok {
		return nil
	}
	boxes := w.instances(func(id heap.ClassID) bool { return w.jdk.Kind(id) == jdk.KindBox })
	return w.tally(ctx, "measuring boxes", boxes, &w.byField, func(n heap.Node) finding {
		o := w.objects.Object(n)
		value, ok := w.jdk.Box(o)
		if !ok || jdk.IsCached(value) {
			return finding{}
		}
		growth := max(0, value.Type.Width(0)-w.jdk.Info.Layout.RefSize) // of the field that held the reference
		return finding{kind, n, o.Header, o.Size - heap.Bytes(growth)}
	})
}

func (w *wasteSearch) result(options WasteOptions) (result WasteResult) {
	for _, kind := range w.kinds {
		result.Kinds = append(result.Kinds, WasteTotal{Kind: kind})
	}
	sums := w.byField.sums
	for _, sum := range sums {
		result.Kinds[sum.kind].Count += sum.count
		result.Kinds[sum.kind].Wasted += sum.size
		result.Wasted += sum.size
	}
	for strength := range heap.Unreachable {
		result.Reachable += w.graph.Total(strength).Size
	}
	if result.Repeated = []WasteRow{}; options.By == WasteByValue {
		sums = w.byValue
	} else {
		result.Repeated = w.rows(w.byValue, Page{Limit: repeatedRows})
	}
	result.Rows, result.Total = w.rows(sums, options.Page), int64(len(sums))
	return result
}

func (w *wasteSearch) rows(sums []wasteSum, page Page) []WasteRow {
	sortWaste(sums)
	from, to := page.bounds(len(sums))
	rows, keepers := make([]WasteRow, 0, to-from), w.keepers
	for _, sum := range sums[from:to] {
		example := w.objects.Object(sum.example)
		rows = append(rows, WasteRow{
			Kind: w.kinds[sum.kind], Class: w.jdk.Class(example.Class).Name, Count: sum.count, Wasted: sum.size,
			Field: keepers.find(sum.example, example.Addr).name(w.jdk.Catalog), Address: example.Addr, Example: w.describer.Object(example),
		})
	}
	return rows
}

func sortWaste(sums []wasteSum) {
	slices.SortFunc(sums, func(a, b wasteSum) int { return bySizeDescending(sized{a.size, a.example}, sized{b.size, b.example}) })
}
