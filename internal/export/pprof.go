package export

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/google/pprof/profile"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// profileLimits keep a profile within what a flame graph can show.
var profileLimits = limits{depth: 64, tracked: 1 << 18, written: 20_000}

// largeShare makes an object large if it retains this fraction of the heap.
const largeShare = 1 << 14

// Pprof writes the reachable objects as a profile. A sample's stack is a chain
// of dominators, named by class, so pprof's flat size is a shallow size and its
// cumulative size a retained one. Every reachable object is in exactly one sample.
//
// It takes one pass over the objects, and four bytes for each in a temporary file.
func Pprof(ctx context.Context, snap *snapshot.Snapshot, out io.Writer) error {
	g, err := snap.Graph(ctx)
	if err != nil {
		return err
	}
	scratch := mapped.NewScratch(cmp.Or(snap.Options().IndexDir, os.TempDir()), 0)
	defer scratch.Close()
	return mapped.Guard(func() error {
		p := &profiler{
			graph: g, catalog: snap.Catalog(), classClass: snap.Catalog().BootClass(heap.ClassClass),
			tree: newPathTree(profileLimits), pathOf: mapped.Make[pathID](scratch, g.Objects().Len()),
			large: (g.Total(heap.Strong).Size + g.Total(heap.Soft).Size + g.Total(heap.Weak).Size) / largeShare,
		}
		if err := p.sum(ctx); err != nil {
			return err
		}
		p.tree.prune()
		return p.profile().Write(out)
	})
}

type profiler struct {
	graph      *index.Graph
	catalog    *heap.Catalog
	classClass heap.ClassID
	large      heap.Bytes

	tree   *pathTree
	pathOf []pathID // by node; emptyPath until it is known
}

// owned is a reachable object.
type owned struct {
	node, dominator heap.Node
	label           label
	size            heap.Bytes
}

// sum adds every reachable object to its path.
func (p *profiler) sum(ctx context.Context) error {
	return index.Scan(ctx, p.graph.Objects(), index.Pass[[]owned]{
		Task: "summing paths",
		Visit: func(found *[]owned, first heap.Node, batch index.Batch) {
			for i := range batch.Headers {
				if n, h := first+heap.Node(i), &batch.Headers[i]; p.graph.Strength(n) != heap.Unreachable {
					*found = append(*found, owned{n, p.graph.Dominator(n), p.label(h), h.Size})
				}
			}
		},
		Commit: func(found *[]owned) error {
			for _, o := range *found {
				if p.pathOf[o.node] == emptyPath {
					p.pathOf[o.node] = p.extend(p.resolve(o.dominator), o.node, o.label)
				}
				path := &p.tree.paths[p.pathOf[o.node]]
				path.count++
				path.size += o.size
			}
			*found = (*found)[:0]
			return nil
		},
	})
}

func (p *profiler) label(h *heap.Header) label {
	if h.Class == p.classClass {
		if class := p.catalog.ClassAt(h.Addr); class != heap.NoClass {
			return label(len(p.catalog.Classes)) + label(class)
		}
	}
	return label(h.Class)
}

func (p *profiler) extend(parent pathID, n heap.Node, l label) pathID {
	return p.tree.extend(parent, l, func() bool { return p.graph.Retained(n) >= p.large })
}

// resolve returns the path of n, which may be [heap.NoNode]. It climbs to the
// nearest dominator with a known path, and needs no stack for the way back:
// each object on the way holds, in place of its path, the one below it.
func (p *profiler) resolve(n heap.Node) pathID {
	below := heap.NoNode
	for n != heap.NoNode && p.pathOf[n] == emptyPath {
		p.pathOf[n], below, n = pathID(below), n, p.graph.Dominator(n)
	}
	id := emptyPath
	if n != heap.NoNode {
		id = p.pathOf[n]
	}
	for below != heap.NoNode {
		n, below = below, heap.Node(p.pathOf[below])
		object := p.graph.Objects().Object(n)
		id = p.extend(id, n, p.label(&object.Header))
		p.pathOf[n] = id
	}
	return id
}

func (p *profiler) profile() *profile.Profile {
	out := &profile.Profile{
		SampleType:        []*profile.ValueType{{Type: "objects", Unit: "count"}, {Type: "space", Unit: "bytes"}},
		DefaultSampleType: "space",
	}
	if taken := p.catalog.Info.Taken; !taken.IsZero() {
		out.TimeNanos = taken.UnixNano()
	}
	locations := map[label]*profile.Location{}
	locate := func(l label) *profile.Location {
		if locations[l] == nil {
			id := uint64(len(locations) + 1)
			function := &profile.Function{ID: id, Name: p.name(l)}
			locations[l] = &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
			out.Function, out.Location = append(out.Function, function), append(out.Location, locations[l])
		}
		return locations[l]
	}
	for id, path := range p.tree.paths {
		if path.count == 0 {
			continue
		}
		sample := &profile.Sample{Value: []int64{path.count, int64(path.size)}}
		for at := pathID(id); at != emptyPath; at = p.tree.paths[at].parent {
			sample.Location = append(sample.Location, locate(p.tree.paths[at].label))
		}
		out.Sample = append(out.Sample, sample)
	}
	return out
}

// name returns a label as text that is safe in a terminal, since pprof prints it as it is.
func (p *profiler) name(l label) string {
	prefix, classes := "", p.catalog.Classes
	if l == labelOther {
		return "[other]"
	}
	if int(l) >= len(classes) {
		prefix, l = "class ", l-label(len(classes))
	}
	return prefix + strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, classes[l].Name)
}
