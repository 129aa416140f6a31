package export

import (
	"context"
	"errors"

	"github.com/parquet-go/parquet-go"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
)

// The schemas of the large tables.
type (
	objectRow struct {
		Snapshot     string `parquet:"snapshot,dict"`
		Address      int64  `parquet:"address,delta"`
		Class        string `parquet:"class,dict"`
		ClassID      int32  `parquet:"class_id,dict"`
		Length       int64  `parquet:"length,dict"`
		Shallow      int64  `parquet:"shallow,dict"`
		Retained     int64  `parquet:"retained,dict"`
		Dominator    int64  `parquet:"dominator,delta"`
		Reachability string `parquet:"reachability,dict"`
	}
	referenceRow struct {
		Snapshot string `parquet:"snapshot,dict"`
		Source   int64  `parquet:"source,delta"`
		Target   int64  `parquet:"target,delta"`
		Kind     string `parquet:"kind,dict"`
		Field    string `parquet:"field,dict"`
		Element  int64  `parquet:"element,delta"`
		Strength string `parquet:"strength,dict"`
	}
)

const (
	// groupObjects is how many objects go into a row group, and their references into another.
	groupObjects = 1 << 19
	// blockObjects is how many headers are read ahead. Most references end within their block.
	blockObjects = 1 << 12
)

// writeGraph writes the two large tables in one pass. Row groups are encoded in parallel.
func writeGraph(ctx context.Context, g *index.Graph, id string, out Tables) error {
	// Bounds are dear to work out for text, and these columns would have the same in every page.
	objects := parquet.NewGenericWriter[objectRow](out.Objects, compression(),
		parquet.SkipPageBounds("class"), parquet.SkipPageBounds("reachability"))
	references := parquet.NewGenericWriter[referenceRow](out.References, compression(),
		parquet.SkipPageBounds("kind"), parquet.SkipPageBounds("field"), parquet.SkipPageBounds("strength"))
	count := g.Objects().Len()
	task := progress.Start(ctx, "writing the tables", int64(count))
	defer task.End()

	work := func(i int, m *rowMaker) error {
		if m.graph == nil {
			m.graph, m.id = g, text(id)
			m.objects, m.references = newRowGroup(objects.BeginRowGroup()), newRowGroup(references.BeginRowGroup())
		}
		end := min((i+1)*groupObjects, count)
		for first := i * groupObjects; first < end; first += blockObjects {
			m.addBlock(heap.Node(first), min(blockObjects, end-first))
		}
		return errors.Join(m.objects.finish(), m.references.finish())
	}
	commit := func(_ int, m *rowMaker) error {
		task.Add(groupObjects)
		return errors.Join(m.objects.commit(), m.references.commit())
	}
	if err := parallel.Ordered(ctx, (count+groupObjects-1)/groupObjects, work, commit); err != nil {
		return err
	}
	return errors.Join(objects.Close(), references.Close())
}

// rowMaker fills one row group of each table.
type rowMaker struct {
	graph               *index.Graph
	id                  parquet.Value
	objects, references *rowGroup

	first   heap.Node // of the block
	headers []heap.Header
	source  parquet.Value // the address of the object whose references are being added
}

// addBlock adds the [objectRow] and the [referenceRow]s of so many objects.
func (m *rowMaker) addBlock(first heap.Node, count int) {
	g, catalog, addReference := m.graph, m.graph.Objects().Heap().Catalog, m.addReference
	m.first, m.headers = first, m.headers[:0]
	for i := range heap.Node(count) {
		m.headers = append(m.headers, g.Objects().Object(first+i).Header)
	}
	for i := range m.headers {
		n, h := first+heap.Node(i), &m.headers[i]
		class := catalog.Class(h.Class)
		m.source = number(h.Addr)
		m.objects.add(m.id, m.source, text(class.Name), parquet.Int32Value(int32(h.Class)),
			number(h.Length), number(h.Size), number(g.Retained(n)), m.address(g.Dominator(n)), text(g.Strength(n).String()))
		if class.Elem <= heap.Ref {
			g.References(n)(addReference)
		}
	}
}

// addReference leaves out an object's reference to its class, which its own row gives.
func (m *rowMaker) addReference(ref index.Reference) bool {
	if ref.Via != index.ViaElement {
		ref.Index = 0
	}
	if ref.Via != index.ViaClass {
		m.references.add(m.id, m.source, m.address(ref.To),
			text(ref.Via.String()), text(ref.Name), number(ref.Index), text(ref.Strength.String()))
	}
	return true
}

func (m *rowMaker) address(n heap.Node) parquet.Value {
	switch i := n - m.first; {
	case n == heap.NoNode:
		return number(0)
	case int(i) < len(m.headers):
		return number(m.headers[i].Addr)
	default:
		return number(m.graph.Objects().Object(n).Addr)
	}
}
