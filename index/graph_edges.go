package index

import (
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/graph"
	"github.com/heapscan/heapscan/internal/mapped"
)

// edgeReader turns the objects into a [graph.Input] in one parallel pass. It
// reads the references of plain objects itself, and asks the referencer about the rest.
type edgeReader struct {
	*referencer
	resolver resolver
	encoding heap.Encoding
	plans    []plan // by class
	in       *graph.Input

	kinds, starts, targets spill
	edges                  uint64 // committed so far
}

// plan is a [shape] in the form that the pass needs.
type plan struct {
	offsets    []int32 // of the reference fields
	extent     int     // bytes of a record that hold them, or that precede its elements
	elements   bool
	hasWeak    bool // the first field is a referent
	irregular  bool
	references bool // an instance can have any
}

// chunkEdges is the edges of one chunk.
type chunkEdges struct {
	first   heap.Node
	kinds   []uint32
	starts  []uint32 // the low 32 bits of positions in targets
	targets []heap.Node
	spare   []heap.Node
}

// readEdges fills in the nodes and edges of in. They are partly mapped from
// working files in dir, which release removes, even after an error.
func readEdges(ctx context.Context, r *referencer, in *graph.Input, scratch *mapped.Scratch, dir string) (release func() error, err error) {
	o := r.objects
	e := &edgeReader{referencer: r, resolver: newResolver(&o.addresses), encoding: *o.heap.Encoding, in: in}
	release = func() error { return errors.Join(e.kinds.close(), e.starts.close(), e.targets.close()) }
	if err := errors.Join(e.kinds.create(dir), e.starts.create(dir), e.targets.create(dir)); err != nil {
		return release, err
	}
	return release, mapped.Guard(func() error {
		e.plan()
		in.Sizes = mapped.Make[uint32](scratch, o.Len())
		err := Scan(ctx, o, Pass[chunkEdges]{Task: "reading references", Visit: e.visit, Commit: e.commit})
		if err == nil {
			err = spillValues(&e.starts, []uint32{uint32(e.edges)})
		}
		if err == nil {
			err = errors.Join(e.kinds.mapBack(), e.starts.mapBack(), e.targets.mapBack())
		}
		in.KindOf, in.Edges.Starts = mapped.Cast[uint32](e.kinds.view), mapped.Cast[uint32](e.starts.view)
		in.Edges.Targets = mapped.Cast[heap.Node](e.targets.view)
		return err
	})
}

func (e *edgeReader) plan() {
	totals := e.objects.Totals()
	e.plans, e.in.Kinds = make([]plan, len(totals)), make([]graph.Kind, len(totals))
	for i, total := range totals {
		id, p := heap.ClassID(i), &e.plans[i]
		if e.in.Kinds[id].Implied = heap.NoNode; total.Count == 0 {
			continue
		}
		s := e.shape(id)
		e.in.Kinds[id] = graph.Kind{Implied: e.classNode(id), First: s.strength}
		p.hasWeak, p.irregular = s.strength != heap.Strong, !e.isPlain(id) || s.elements && len(s.fields) > 0
		for _, field := range s.fields {
			p.offsets, p.extent = append(p.offsets, int32(field.Offset)), max(p.extent, field.Offset+e.encoding.RefWidth)
			p.irregular = p.irregular || field.Offset < 0 || field.Offset > math.MaxInt32
		}
		if p.elements = s.elements; p.elements {
			p.extent = e.objects.heap.Class(id).ElementsAt
		}
		p.references = p.elements || p.irregular || len(p.offsets) > 0
	}
}

func (e *edgeReader) visit(c *chunkEdges, first heap.Node, batch Batch) {
	if len(c.kinds) == 0 {
		c.first = first
	}
	count := len(batch.Headers)
	kinds, starts, sizes := extend(&c.kinds, count), extend(&c.starts, count), e.in.Sizes[first:][:count]
	for i := range batch.Headers {
		h := &batch.Headers[i]
		start := len(c.targets)
		kinds[i], starts[i], sizes[i] = uint32(h.Class), uint32(start), uint32(min(uint64(h.Size)/graph.SizeUnit, math.MaxUint32))
		p := &e.plans[h.Class]
		if !p.references {
			continue
		}
		record := batch.Window[min(uint64(h.Place-batch.At), uint64(len(batch.Window))):]
		switch length := int(h.Length) * e.encoding.RefWidth; {
		case p.irregular || len(record) < p.extent+length:
			e.addAny(c, first+heap.Node(i), p)
		case p.elements:
			e.addElements(c, record[p.extent:][:length])
		default:
			e.addFields(c, record, p)
		}
		if len(c.targets)-start > 1 {
			c.dropRepeats(start, p.hasWeak)
		}
	}
}

func (e *edgeReader) addFields(c *chunkEdges, record []byte, p *plan) {
	for i, offset := range p.offsets {
		if to := e.resolver.node(e.encoding.Ref(record[offset:])); to != heap.NoNode || i == 0 && p.hasWeak {
			c.targets = append(c.targets, to)
		}
	}
}

func (e *edgeReader) addElements(c *chunkEdges, elements []byte) {
	for at := 0; at < len(elements); at += e.encoding.RefWidth {
		if to := e.resolver.node(e.encoding.Ref(elements[at:])); to != heap.NoNode {
			c.targets = append(c.targets, to)
		}
	}
}

// addAny adds the edges of any object, wherever its record is.
func (e *edgeReader) addAny(c *chunkEdges, n heap.Node, p *plan) {
	o, referent := e.objects.Object(n), len(c.targets)
	if p.elements && !p.irregular {
		e.addElements(c, e.objects.heap.Elements(o))
		return
	}
	if p.hasWeak {
		c.targets = append(c.targets, heap.NoNode)
	}
	e.explicit(n, o, func(ref Reference) bool {
		if ref.Strength == heap.Strong {
			c.targets = append(c.targets, ref.To)
		} else {
			c.targets[referent] = ref.To
		}
		return true
	})
}

// fewTargets is the number up to which repeats are found by comparing each with each.
const fewTargets = 16

// dropRepeats leaves one of each target from start on. It sorts many, so that a
// walk of the graph takes the entries of a hash table in the order of the heap.
// A weak first edge stays in place, and is void if a strong one has its target.
func (c *chunkEdges) dropRepeats(start int, hasWeak bool) {
	if hasWeak {
		if start++; slices.Contains(c.targets[start:], c.targets[start-1]) {
			c.targets[start-1] = heap.NoNode
		}
	}
	targets := c.targets[start:]
	if len(targets) > fewTargets {
		c.spare = slices.Grow(c.spare[:0], len(targets))[:len(targets)]
		graph.Sort(targets, c.spare)
		c.targets = c.targets[:start+len(slices.Compact(targets))]
		return
	}
	kept := 1
	for _, to := range targets[1:] {
		if !slices.Contains(targets[:kept], to) {
			targets[kept] = to
			kept++
		}
	}
	c.targets = c.targets[:start+kept]
}

func (e *edgeReader) commit(c *chunkEdges) error {
	base, last := uint32(e.edges), uint32(e.edges)
	e.edges += uint64(len(c.targets))
	for i := range c.starts {
		start := c.starts[i] + base
		if start < last {
			e.in.Edges.Wraps = append(e.in.Edges.Wraps, c.first+heap.Node(i-1))
		}
		c.starts[i], last = start, start
	}
	if uint32(e.edges) < last {
		e.in.Edges.Wraps = append(e.in.Edges.Wraps, c.first+heap.Node(len(c.starts)-1))
	}
	err := errors.Join(spillValues(&e.kinds, c.kinds), spillValues(&e.starts, c.starts), spillValues(&e.targets, c.targets))
	c.kinds, c.starts, c.targets = c.kinds[:0], c.starts[:0], c.targets[:0]
	return err
}

// spill is a working array that is written to a file in order and then mapped,
// so that the system can evict it.
type spill struct {
	file *disk.Pending
	view mapped.View
}

func (s *spill) create(dir string) (err error) {
	s.file, err = disk.Temp(dir)
	return err
}

func spillValues[T any](s *spill, values []T) error {
	_, err := s.file.Write(mapped.Bytes(values))
	return err
}

func (s *spill) mapBack() (err error) {
	s.view, err = mapped.Map(s.file.File)
	return err
}

func (s *spill) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.view.Close(), s.file.Close())
}

// resolver is a shortcut to [addresses.node] for a pass that looks up nearly
// every address: its sections are checked beforehand, and most pages are found without hashing.
type resolver struct {
	addresses   *addresses
	pages       []slot // direct-mapped
	cells       []cell
	permutation []heap.Node
}

func newResolver(a *addresses) resolver {
	stored := a.pages.slots.All()[1:]
	pages := make([]slot, 1<<bits.Len(uint(len(stored))))
	for _, page := range stored {
		if page.Key != 0 {
			pages[page.Key&uint64(len(pages)-1)] = page
		}
	}
	return resolver{a, pages, a.cells.All(), a.permutation.All()}
}

func (r *resolver) node(addr heap.Addr) heap.Node {
	if addr == 0 {
		return heap.NoNode
	}
	if page := r.pages[pageKey(addr)&uint64(len(r.pages)-1)]; page.Key == pageKey(addr) && aligned(addr) {
		c, bit := r.cells[int(page.Value>>1*cellsPerPage)+cellIndex(addr)], startBit(addr)
		switch {
		case c.Starts&bit == 0:
		case page.Value&permutedPage == 0:
			return heap.Node(c.rank(bit))
		default:
			return r.permutation[c.rank(bit)]
		}
	}
	return r.addresses.node(addr)
}
