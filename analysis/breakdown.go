package analysis

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/snapshot"
)

const (
	breakdownDepth = 24
	// A row retains at least one part in breakdownParts of the heap, and an
	// object with one part in apartParts is not grouped with its siblings.
	breakdownParts = 4000
	apartParts     = 20
	// breakdownSamples is how many bytes of the heap are traced to find the rows. The
	// smallest row expects 32 of them; one that gets none counts as too small.
	breakdownSamples = 32 * breakdownParts
	breakdownBatch   = 1 << 18 // objects between looks at the context
)

// BreakdownRow is one object of the dominator tree, or siblings of one class.
// A row of the first level has no class, and is all objects of one strength.
type BreakdownRow struct {
	Class        string        `json:"class"`
	Address      heap.Addr     `json:"address,omitzero"` // of the largest object
	Name         string        `json:"name,omitempty"`   // of a single class, thread or class loader
	Via          string        `json:"via,omitempty"`    // the field in which its dominator holds a single object
	Reachability heap.Strength `json:"reachability"`     // of the first level's row above it
	// Count includes the objects of the same class that these dominate directly, as in a linked list.
	Count    int64          `json:"count"`
	Retained heap.Bytes     `json:"retained"`
	Children []BreakdownRow `json:"children,omitempty"` // largest first
	// Rest is what the children that are too small for a row retain.
	Rest heap.Bytes `json:"rest,omitzero"`
}

// Breakdown sums up the whole dominator tree in a few thousand rows, for a chart.
// It takes two passes and four bytes an object, and keeps its answer in the index.
func Breakdown(ctx context.Context, snap *snapshot.Snapshot) (Table[BreakdownRow], error) {
	return mapped.Guarded(func() (Table[BreakdownRow], error) {
		g, err := snap.Graph(ctx)
		if err != nil {
			return Table[BreakdownRow]{}, err
		}
		name := "breakdown"
		if snap.Options().LikeMAT {
			name += "-mat"
		}
		rows, err := index.Remember(ctx, snap.Store(), name, func() ([]BreakdownRow, error) { return breakDown(ctx, g, snap.Options().IndexDir) })
		return newTable(snap, rows, Page{}), err
	})
}

// cellID is a position in breaker.cells. The first cells are those of the strengths.
type cellID uint32

// An object's label is its class until it is placed, and then placed|cellID.
const (
	placed = 1 << 31
	noCell = cellID(math.MaxInt32) // the object is in the rest of some cell
)

// cellKey names a child of a cell: a class, and the object if it stands apart from its siblings.
type cellKey struct {
	parent cellID
	class  heap.ClassID
	alone  heap.Node
}

// cell is a row in the making.
type cell struct {
	cellKey
	depth          int
	count          int64
	retained, rest heap.Bytes
	largest        sized
	children       []cellID
}

// breaker puts each object into the cell that its class and its dominator's cell
// lead to. Some heaps have as many such cells as objects, so only a sample of the
// objects, drawn by size, may add cells. The figures of those cells are exact.
type breaker struct {
	graph        *index.Graph
	classClass   heap.ClassID
	least, apart heap.Bytes

	labels  []uint32
	cells   []cell
	byKey   map[cellKey]cellID
	waiting []heap.Node // objects whose dominators are placed first
}

func breakDown(ctx context.Context, g *index.Graph, indexDir string) (rows []BreakdownRow, err error) {
	dir, err := disk.SpoolDir(indexDir)
	if err != nil {
		return nil, err
	}
	scratch := mapped.NewScratch(dir, mapped.Budget())
	defer scratch.Close()
	h := g.Objects().Heap()
	b := breaker{graph: g, classClass: h.BootClass(heap.ClassClass), labels: mapped.Make[uint32](scratch, g.Objects().Len()), byKey: map[cellKey]cellID{}}
	var total heap.Bytes
	for strength := range heap.Unreachable + 1 {
		total += g.Total(strength).Size
		b.cells = append(b.cells, cell{cellKey: cellKey{class: heap.NoClass}})
	}
	b.least, b.apart = total/breakdownParts, total/apartParts
	if err := b.placeAll(ctx, total/breakdownSamples); err != nil {
		return nil, err
	}
	describer := NewDescriber(h, dominatorTextLimit)
	for strength := range heap.Unreachable + 1 {
		top := &b.cells[strength]
		row := BreakdownRow{Reachability: strength, Count: g.Total(strength).Count, Retained: top.rest}
		for _, id := range top.children {
			row.Retained += b.cells[id].retained
		}
		if b.fill(&row, top, describer); row.Retained > 0 {
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// placeAll reads the classes, places about one object in every stride bytes, and then all the others.
func (b *breaker) placeAll(ctx context.Context, stride heap.Bytes) error {
	const spread = 0x9e3779b97f4a7c15 // 2^64 over the golden ratio
	var sample []heap.Node
	err := index.Scan(ctx, b.graph.Objects(), index.Pass[[]heap.Node]{
		Task: "reading classes",
		Visit: func(drawn *[]heap.Node, first heap.Node, batch index.Batch) {
			for i := range batch.Headers {
				n := first + heap.Node(i)
				b.labels[n] = uint32(batch.Headers[i].Class)
				if lot, _ := bits.Mul64(uint64(n)*spread, uint64(stride)); lot <= uint64(batch.Headers[i].Size) {
					*drawn = append(*drawn, n)
				}
			}
		},
		Commit: func(drawn *[]heap.Node) error {
			sample, *drawn = append(sample, *drawn...), (*drawn)[:0]
			return nil
		},
	})
	if err != nil {
		return err
	}
	bar := progress.Start(ctx, "summing up the dominator tree", int64(len(b.labels)))
	defer bar.End()
	for _, n := range sample {
		b.placeWithDominators(n, true)
	}
	for from := 0; from < len(b.labels) && ctx.Err() == nil; from += breakdownBatch {
		for n := from; n < min(from+breakdownBatch, len(b.labels)); n++ {
			b.placeWithDominators(heap.Node(n), false)
		}
		bar.Add(breakdownBatch)
	}
	return ctx.Err()
}

func (b *breaker) placeWithDominators(n heap.Node, mayAdd bool) {
	waiting := b.waiting[:0]
	for ; n != heap.NoNode && b.labels[n]&placed == 0; n = b.graph.Dominator(n) {
		waiting = append(waiting, n)
	}
	var above cellID
	if n == heap.NoNode {
		above = cellID(b.graph.Strength(waiting[len(waiting)-1]))
	} else {
		above = cellID(b.labels[n] &^ placed)
	}
	for i := len(waiting) - 1; i >= 0; i-- {
		if above != noCell {
			above = b.place(waiting[i], above, mayAdd)
		}
		b.labels[waiting[i]] = placed | uint32(above)
	}
	b.waiting = waiting
}

// place counts an object whose dominator is in the cell above, and returns its own cell.
// A class object stands apart if it can, since its name says whose statics these are.
func (b *breaker) place(n heap.Node, above cellID, mayAdd bool) cellID {
	key := cellKey{above, heap.ClassID(b.labels[n]), heap.NoNode}
	if key.class == b.cells[above].class && key.class != b.classClass {
		b.cells[above].count++
		return above
	}
	retained := b.graph.Retained(n)
	if retained >= b.apart || key.class == b.classClass && retained >= b.least {
		key.alone = n
	}
	id, found := b.find(key)
	if depth := b.cells[above].depth + 1; !found && mayAdd && depth <= breakdownDepth {
		id, found = cellID(len(b.cells)), true
		b.byKey[key], b.cells[above].children = id, append(b.cells[above].children, id)
		b.cells = append(b.cells, cell{cellKey: key, depth: depth, largest: sized{size: -1}})
	}
	if !found {
		b.cells[above].rest += retained
		return noCell
	}
	c := &b.cells[id]
	c.count++
	c.retained += retained
	if retained > c.largest.size {
		c.largest = sized{size: retained, node: n}
	}
	return id
}

// fewCells is how many children are searched one by one, which is quicker than the map.
const fewCells = 8

func (b *breaker) find(key cellKey) (cellID, bool) {
	children := b.cells[key.parent].children
	for _, id := range children[:min(len(children), fewCells)] {
		if b.cells[id].cellKey == key {
			return id, true
		}
	}
	if len(children) <= fewCells {
		return noCell, false
	}
	id, found := b.byKey[key]
	return id, found
}

// fill gives a row the children of its cell that are large enough.
func (b *breaker) fill(row *BreakdownRow, c *cell, describer *Describer) {
	slices.SortFunc(c.children, func(x, y cellID) int {
		return cmp.Or(cmp.Compare(b.cells[y].retained, b.cells[x].retained), bySizeDescending(b.cells[x].largest, b.cells[y].largest))
	})
	row.Rest = c.rest
	for _, id := range c.children {
		if child := &b.cells[id]; child.retained < b.least {
			row.Rest += child.retained
		} else {
			below := b.row(child, describer)
			below.Reachability = row.Reachability
			b.fill(&below, child, describer)
			row.Children = append(row.Children, below)
		}
	}
}

func (b *breaker) row(c *cell, describer *Describer) BreakdownRow {
	objects, n := b.graph.Objects(), c.largest.node
	o := objects.Object(n)
	row := BreakdownRow{Class: objects.Heap().Class(c.class).Name, Address: o.Addr, Count: c.count, Retained: c.retained}
	if c.largest.size < c.retained {
		return row
	}
	row.Name = describer.name(o)
	if dominator := b.graph.Dominator(n); dominator != heap.NoNode && objects.Object(dominator).Length == 0 {
		if edge, ok := b.graph.Edge(dominator, n); ok && (edge.Via == index.ViaField || edge.Via == index.ViaStatic) {
			row.Via = edge.Name
		}
	}
	return row
}
