package analysis

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/disk"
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

// wasteKind is a position in [WasteKinds].
type wasteKind int32

const (
	duplicateStrings wasteKind = iota
	duplicateArrays
	emptyCollections
	sparseCollections
	boxedNumbers
	wasteKindCount
)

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
// graph, and makes one pass over the heap.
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
		err = index.Scan(ctx, w.objects, index.Pass[wasteWorker]{Task: "looking for waste", Visit: w.visit, Commit: w.commit})
		if err != nil {
			return none, err
		}
		result := w.result(options)
		result.Summary = newSummary(snap, int(result.Total))
		return result, nil
	})
}

// wasteSearch is one run of [Waste].
type wasteSearch struct {
	*Describer
	graph   *index.Graph
	objects *index.Objects
	wanted  [wasteKindCount]bool
	checks  []wasteCheck // by class
	seed    maphash.Seed
	tops    []atomic.Uint32 // see [keeperFinder]

	// Only commits change these.
	seen                hashSet
	byField, allBuffers wasteTally
	byValue             []wasteSum
}

func newWasteSearch(graph *index.Graph, scratch *mapped.Scratch, kinds []WasteKind, textLimit int) *wasteSearch {
	objects := graph.Objects()
	w := &wasteSearch{
		Describer: NewDescriber(objects.Heap(), textLimit), graph: graph, objects: objects,
		seed: maphash.MakeSeed(), tops: mapped.Make[atomic.Uint32](scratch, objects.Len()), seen: hashSet{scratch: scratch},
	}
	for i, kind := range WasteKinds() {
		w.wanted[i] = slices.Contains(kinds, kind)
	}
	w.checks = make([]wasteCheck, len(w.jdk.Classes))
	for id, total := range objects.Totals() {
		if total.Count > 0 {
			w.checks[id] = w.checkFor(heap.ClassID(id))
		}
	}
	return w
}

// wasteKey says which row a finding belongs to.
type wasteKey struct {
	kind   wasteKind // for buffers, a [jdk.Memory]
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

// moveTo adds the sums to total, and forgets them.
func (t *wasteTally) moveTo(total *wasteTally) {
	for _, sum := range t.sums {
		total.of(&sum.wasteKey).add(sum.count, sum.size, sum.example, sum.largest)
	}
	t.sums = t.sums[:0]
	clear(t.positions)
}

func (w *wasteSearch) result(options WasteOptions) (result WasteResult) {
	sums := w.byField.sums
	var totals [wasteKindCount]wasteSum
	for _, sum := range sums {
		totals[sum.kind].add(sum.count, sum.size, 0, 0)
		result.Wasted += sum.size
	}
	for i, kind := range WasteKinds() {
		if w.wanted[i] {
			result.Kinds = append(result.Kinds, WasteTotal{kind, totals[i].count, totals[i].size})
		}
	}
	for strength := range heap.Unreachable {
		result.Reachable += w.graph.Total(strength).Size
	}
	if result.Repeated = []WasteRow{}; options.By == WasteByValue {
		sums = w.byValue
	} else {
		result.Repeated = w.rows(w.byValue, Page{Limit: repeatedRows})
	}
	result.Rows, result.Total, result.Buffers = w.rows(sums, options.Page), int64(len(sums)), w.bufferRows()
	return result
}

func (w *wasteSearch) rows(sums []wasteSum, page Page) []WasteRow {
	sortWaste(sums)
	from, to := page.bounds(len(sums))
	rows, kinds := make([]WasteRow, 0, to-from), WasteKinds()
	for _, sum := range sums[from:to] {
		example := w.objects.Object(sum.example)
		rows = append(rows, WasteRow{
			Kind: kinds[sum.kind], Class: w.jdk.Class(example.Class).Name, Count: sum.count, Wasted: sum.size,
			Field: sum.keeper.name(w.jdk.Catalog), Address: example.Addr, Example: w.Object(example),
		})
	}
	return rows
}

func sortWaste(sums []wasteSum) {
	slices.SortFunc(sums, func(a, b wasteSum) int { return bySizeDescending(sized{a.size, a.example}, sized{b.size, b.example}) })
}
