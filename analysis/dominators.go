package analysis

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// MaxDominatorDepth bounds [DominatorsOptions.Depth]. The tree of a linked list is millions deep.
const MaxDominatorDepth = 64

// DominatorsOptions adjusts [Dominators]. The page and Reachability apply to the first level.
type DominatorsOptions struct {
	Page
	Under heap.Addr // the object whose children are the rows; zero for the top of the tree
	// ByClass makes one row of the siblings of each class, and of their children in turn.
	ByClass      bool
	Reachability *heap.Strength // if set, only the objects of that strength

	Depth int // the levels to give; zero is one
	Width int // the most children to give for a row; zero is all
	// MinShare leaves out the children of a row that retains less than this fraction of the heap.
	MinShare float64
}

// DominatorRow is an object with what it alone keeps alive, or the sum of several of one class.
type DominatorRow struct {
	// Address, Name, Text, Length, Via and Reachability are those of the row's largest object.
	Address heap.Addr `json:"address"`
	Class   string    `json:"class"`
	Name    string    `json:"name,omitempty"`   // of a class, a thread, a class loader or an enum constant
	Text    string    `json:"text,omitempty"`   // the start of a string
	Length  *int      `json:"length,omitempty"` // of an array or a collection
	// Via is how the dominator refers to the object, as "table", "static CACHE" or "[3]". It
	// is empty where that is by way of other objects, and for an element of a long array.
	Via          string        `json:"via,omitempty"`
	Reachability heap.Strength `json:"reachability"`

	Count    int64      `json:"count"` // of the row's own objects
	Shallow  heap.Bytes `json:"shallow"`
	Retained heap.Bytes `json:"retained"`
	Objects  int64      `json:"objects"` // in the retained size
	// Soft and Weak are the parts of the retained size that are held only so.
	Soft heap.Bytes `json:"soft,omitzero"`
	Weak heap.Bytes `json:"weak,omitzero"`

	// Children is the largest rows of the next level, and More how many others it has.
	Children []DominatorRow `json:"children,omitempty"`
	More     int64          `json:"more,omitzero"`
}

// DominatorsResult is a part of the dominator tree.
type DominatorsResult struct {
	Table[DominatorRow]
	Heap heap.Bytes `json:"heap"` // the size of all objects
	// Under is the object whose children the rows are, and Dominator is its own dominator.
	Under     *DominatorRow `json:"under,omitempty"`
	Dominator heap.Addr     `json:"dominator,omitzero"`
}

// Dominators lists the biggest owners, by retained size. Unless it groups or
// filters children, its cost is that of the rows that it returns or skips.
func Dominators(ctx context.Context, snap *snapshot.Snapshot, options DominatorsOptions) (DominatorsResult, error) {
	return mapped.Guarded(func() (result DominatorsResult, err error) {
		if options.Depth > MaxDominatorDepth {
			return result, &OptionError{"the depth", strconv.Itoa(options.Depth), []string{fmt.Sprint("1 to ", MaxDominatorDepth)}}
		}
		g, err := snap.Graph(ctx)
		if err != nil {
			return result, err
		}
		for strength := range heap.Unreachable + 1 {
			result.Heap += g.Total(strength).Size
		}
		t := dominatorTree{
			DominatorsOptions: options, ctx: ctx, graph: g, objects: g.Objects(),
			describer: NewDescriber(g.Objects().Heap(), dominatorTextLimit),
			minOpen:   heap.Bytes(options.MinShare * float64(result.Heap)),
		}
		under := t.objects.Node(options.Under)
		if options.Under != 0 {
			if under == heap.NoNode {
				return result, fmt.Errorf("no object at %v", options.Under)
			}
			result.Under = new(t.row(under))
			if dominator := g.Dominator(under); dominator != heap.NoNode {
				result.Dominator = t.objects.Object(dominator).Addr
			}
		}
		rows, total := t.level(t.firstLevel(under), options.Page, options.Depth)
		result.Table = Table[DominatorRow]{Rows: rows, Summary: newSummary(snap, total)}
		return result, nil
	})
}

const (
	dominatorTextLimit = 60
	// maxNamedArray is the length of the longest array that is searched for the indexes of its children.
	maxNamedArray = 1 << 16
)

// dominatorTree makes rows. It calls [mapped.Abort] once its context has ended.
type dominatorTree struct {
	DominatorsOptions
	ctx       context.Context
	graph     *index.Graph
	objects   *index.Objects
	describer *Describer
	minOpen   heap.Bytes
}

func (t *dominatorTree) check(err error) {
	if err != nil {
		mapped.Abort(err)
	}
}

// firstLevel returns lists, each in order, that together are the first level.
func (t *dominatorTree) firstLevel(under heap.Node) (lists []index.Nodes) {
	wanted := func(strength heap.Strength) bool { return t.Reachability == nil || *t.Reachability == strength }
	switch {
	case under == heap.NoNode:
		for strength := range heap.Unreachable + 1 {
			if wanted(strength) {
				lists = append(lists, t.graph.Top(strength))
			}
		}
		return lists
	case t.Reachability == nil:
		return []index.Nodes{t.graph.Children(under)}
	}
	children := slices.DeleteFunc(t.graph.Children(under).Page(0, 0), func(n heap.Node) bool { return !wanted(t.graph.Strength(n)) })
	return []index.Nodes{index.NodesOf(children...)}
}

// level returns a page of the rows for lists of siblings, and the number of all their rows.
func (t *dominatorTree) level(lists []index.Nodes, page Page, depth int) ([]DominatorRow, int) {
	if t.ByClass {
		return t.classRows(lists, page, depth)
	}
	nodes, total := t.merge(lists, page)
	rows := make([]DominatorRow, len(nodes))
	for i, n := range nodes {
		t.check(t.ctx.Err())
		rows[i] = t.row(n)
		t.open(&rows[i], nodes[i:i+1], depth)
	}
	t.nameEdges(rows, nodes)
	return rows, total
}

// merge returns a page of the lists' nodes by size, and the number of them all.
func (t *dominatorTree) merge(lists []index.Nodes, page Page) (nodes []heap.Node, total int) {
	for _, list := range lists {
		total += list.Len()
	}
	from, to := page.bounds(total)
	switch {
	case from == to:
		return nil, total
	case len(lists) == 1:
		return lists[0].Page(from, to-from), total
	}
	for _, list := range lists {
		nodes = append(nodes, list.Page(0, to)...)
	}
	slices.SortFunc(nodes, t.graph.Larger)
	return nodes[from:to], total
}

func (t *dominatorTree) row(n heap.Node) DominatorRow {
	o := t.objects.Object(n)
	ref := t.describer.ref(o, false)
	row := DominatorRow{
		Address: o.Addr, Class: ref.Class, Name: ref.Name, Length: ref.Length, Reachability: t.graph.Strength(n),
		Count: 1, Shallow: o.Size, Retained: t.graph.Retained(n), Objects: t.graph.RetainedCount(n),
	}
	row.Soft, row.Weak = t.graph.Loose(n)
	switch plain := t.describer.object(o, false).(type) {
	case string:
		row.Text = plain
	case Enum:
		row.Name = string(plain)
	}
	return row
}

// open adds the next levels to the row of some objects, if they are wanted.
func (t *dominatorTree) open(row *DominatorRow, members []heap.Node, depth int) {
	if depth <= 1 || row.Retained < t.minOpen || row.Objects == row.Count {
		return
	}
	rows, total := t.level([]index.Nodes{t.childrenOfAll(members)}, Page{Limit: t.Width}, depth-1)
	row.Children, row.More = rows, int64(total-len(rows))
}

// nameEdges sets Via in the rows of nodes, with one pass over the references of each dominator.
func (t *dominatorTree) nameEdges(rows []DominatorRow, nodes []heap.Node) {
	unnamed := map[heap.Node]map[heap.Node]*DominatorRow{}
	for i, n := range nodes {
		dominator := t.graph.Dominator(n)
		if dominator == heap.NoNode || dominator != t.graph.Parent(n) {
			continue
		}
		if unnamed[dominator] == nil {
			unnamed[dominator] = map[heap.Node]*DominatorRow{}
		}
		unnamed[dominator][n] = &rows[i]
	}
	for dominator, children := range unnamed {
		if t.objects.Object(dominator).Length > maxNamedArray {
			continue
		}
		for ref := range t.graph.References(dominator) {
			if row, ok := children[ref.To]; ok && row.Via == "" {
				row.Via = ref.String()
			}
		}
	}
}
