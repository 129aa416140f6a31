package index

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/heapscan/heapscan/heap"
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
	scratch  *mapped.Scratch
	in       *graph.Input

	packer          *graph.Packer // apart, since it is written while the rest is read
	packed          []graph.Block
	blocks, targets spill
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
	counts  []uint32 // of each object's targets
	targets []heap.Node
	spare   []heap.Node
}

func newEdgeReader(r *referencer, scratch *mapped.Scratch) *edgeReader {
	o := r.objects
	e := &edgeReader{referencer: r, resolver: newResolver(&o.addresses), encoding: *o.heap.Encoding, scratch: scratch, packer: new(graph.Packer)}
	packages, loaders := groupClasses(o.heap.Classes, (*heap.Class).Package), groupClasses(o.heap.Classes, loaderOf)
	kinds := make([]graph.Kind, len(o.heap.Classes))
	e.plans = make([]plan, len(kinds))
	for i, total := range o.Totals() {
		id, kind := heap.ClassID(i), &kinds[i]
		kind.Implied, kind.Groups[byPackage], kind.Groups[byLoader] = heap.NoNode, packages[id], loaders[id]
		if total.Count > 0 {
			kind.Implied, kind.First, e.plans[id] = e.classNode(id), e.shape(id).strength, e.plan(id)
		}
	}
	e.in = graph.NewInput(scratch, kinds, o.Len())
	return e
}

func (e *edgeReader) plan(id heap.ClassID) plan {
	s := e.shape(id)
	p := plan{elements: s.elements, hasWeak: s.strength != heap.Strong, irregular: !e.isPlain(id) || s.elements && len(s.fields) > 0}
	for _, field := range s.fields {
		p.offsets, p.extent = append(p.offsets, int32(field.Offset)), max(p.extent, field.Offset+e.encoding.RefWidth)
		p.irregular = p.irregular || field.Offset < 0 || field.Offset > math.MaxInt32
	}
	if p.elements {
		p.extent = e.objects.heap.Class(id).ElementsAt
	}
	p.references = p.elements || p.irregular || len(p.offsets) > 0
	return p
}

// analyze reads the edges into working files in dir, runs [graph.Analyze], and removes them.
func (e *edgeReader) analyze(ctx context.Context, dir string) (result *graph.Result, err error) {
	defer func() { err = errors.Join(err, e.blocks.close(), e.targets.close()) }()
	if err := errors.Join(e.blocks.create(dir), e.targets.create(dir)); err != nil {
		return nil, err
	}
	if err := Scan(ctx, e.objects, Pass[chunkEdges]{Task: "reading references", Visit: e.visit, Commit: e.commit}); err != nil {
		return nil, err
	}
	if err := errors.Join(spillValues(&e.blocks, e.packer.Last()), e.blocks.mapBack(), e.targets.mapBack()); err != nil {
		return nil, err
	}
	e.in.Edges = graph.Edges{Targets: mapped.Cast[heap.Node](e.targets.view), Blocks: mapped.Cast[graph.Block](e.blocks.view), Wide: e.packer.Wide}
	return graph.Analyze(ctx, e.scratch, e.in)
}

func (e *edgeReader) visit(c *chunkEdges, first heap.Node, batch Batch) {
	counts := extend(&c.counts, len(batch.Headers))
	for i := range batch.Headers {
		h, n := &batch.Headers[i], first+heap.Node(i)
		e.in.SetNode(n, uint32(h.Class), h.Size)
		p := &e.plans[h.Class]
		if !p.references {
			counts[i] = 0
			continue
		}
		start := len(c.targets)
		record := batch.Window[min(uint64(h.Place-batch.At), uint64(len(batch.Window))):]
		switch length := int(h.Length) * e.encoding.RefWidth; {
		case p.irregular || len(record) < p.extent+length:
			e.addAny(c, n, p)
		case p.elements:
			e.addElements(c, record[p.extent:][:length])
		default:
			e.addFields(c, record, p)
		}
		if len(c.targets)-start > 1 {
			c.dropRepeats(start, p.hasWeak)
		}
		counts[i] = uint32(len(c.targets) - start)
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
	e.packed = e.packer.Append(e.packed[:0], c.counts)
	err := errors.Join(spillValues(&e.blocks, e.packed), spillValues(&e.targets, c.targets))
	c.counts, c.targets = c.counts[:0], c.targets[:0]
	return err
}
