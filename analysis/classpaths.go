package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// ClassPathsOptions adjusts [ClassPaths]. Its page keeps the rows with the highest counts.
type ClassPathsOptions struct {
	Selection
	Page
	HideValues bool // leave out the names of threads
}

// BranchRow is a node of a tree of merged paths. The rows are in depth-first
// order, with the most travelled branch first.
type BranchRow struct {
	Depth   int        `json:"depth"`   // zero for a root, or a static field of a class that is never unloaded
	Count   int64      `json:"count"`   // instances whose shortest path ends here or passes through
	Shallow heap.Bytes `json:"shallow"` // of those instances
	Via     string     `json:"via"`     // as in [Step], with [*] for any subscript
	Class   string     `json:"class"`
	Name    string     `json:"name,omitempty"`    // of a class, or of a series of threads
	Repeats bool       `json:"repeats,omitempty"` // a run of similar steps is folded in here
	Address heap.Addr  `json:"address"`           // the first of those instances
}

// ClassPaths merges the shortest paths of the selected objects into one tree.
func ClassPaths(ctx context.Context, snap *snapshot.Snapshot, options ClassPathsOptions) (Table[BranchRow], error) {
	return mapped.Guarded(func() (none Table[BranchRow], err error) {
		classes, err := snap.Catalog().SelectSet(options.Class, options.Exact)
		if err != nil {
			return none, err
		}
		t, err := newTracer(ctx, snap, options.HideValues)
		if err != nil {
			return none, err
		}
		set, err := options.members(ctx, snap, classes)
		if err != nil {
			return none, err
		}
		tree := &pathTree{tracer: t, branches: map[branchKey]*branch{}}
		if err := tree.merge(ctx, set); err != nil {
			return none, err
		}
		var hints []heap.Warning
		if set.IsEmpty() {
			hints = options.explainEmpty(snap.Catalog())
		}
		rows, total := tree.rows(options.Page)
		return Table[BranchRow]{rows, newSummary(snap, total, hints...)}, nil
	})
}

// maxBranchDepth bounds the tree where paths are long and never repeat.
const maxBranchDepth = 40

type branchKey struct {
	parent    *branch
	via, name string
	class     heap.ClassID
}

type branch struct {
	branchKey
	depth   int
	repeats bool // guarded by the tree's lock

	// Set once every path is in.
	total    index.Total
	first    heap.Node
	children []*branch
}

type pathTree struct {
	*tracer
	mu       sync.Mutex
	branches map[branchKey]*branch // a key leads to an ancestor where it continues a run
	top      branch
}

// position is where an object is in the tree.
type position struct {
	branch *branch
	class  heap.ClassID
	inside bool // it is a part of the collection that the branch stands for
}

// pathMerger is one goroutine's view of the tree.
type pathMerger struct {
	*pathTree
	climber[position]
	known  map[branchKey]*branch
	recent [recentBranches]keyedBranch // direct-mapped by class and depth, to spare the hashing of names
	ends   []pathEnd
}

const recentBranches = 251

type keyedBranch struct {
	key    branchKey
	branch *branch
}

// pathEnd is consecutive objects whose paths end at one branch.
type pathEnd struct {
	branch *branch
	total  index.Total
	first  heap.Node
}

func (tree *pathTree) merge(ctx context.Context, set *roaring.Bitmap) error {
	return index.Each(ctx, "merging paths", set,
		func(m *pathMerger, nodes []heap.Node) error {
			if m.pathTree == nil {
				m.pathTree, m.known, m.climber = tree, map[branchKey]*branch{}, climber[position]{up: tree.Parent, down: m.descend}
			}
			m.ends = m.ends[:0]
			for _, n := range nodes {
				m.add(n)
			}
			return nil
		},
		func(m *pathMerger) error {
			for _, end := range m.ends {
				tree.count(end)
			}
			return nil
		})
}

func (m *pathMerger) add(n heap.Node) {
	o := m.objects.Object(n)
	var end *branch
	if m.Strength(n) == heap.Unreachable {
		end = m.branch(branchKey{via: noRoot, class: o.Class})
	} else if at := m.value(n); at.inside {
		end = m.branch(branchKey{parent: at.branch, via: "{part}", class: o.Class})
	} else {
		end = at.branch
	}
	if len(m.ends) == 0 || m.ends[len(m.ends)-1].branch != end {
		m.ends = append(m.ends, pathEnd{branch: end, first: n})
	}
	total := &m.ends[len(m.ends)-1].total
	total.Count, total.Size = total.Count+1, total.Size+o.Size
}

func (m *pathMerger) descend(above position, parent, n heap.Node) position {
	o := m.objects.Object(n)
	key := branchKey{parent: above.branch, class: o.Class}
	switch kind := m.jdk.Kind(o.Class); kind {
	case jdk.KindClass:
		key.name = m.name(o)
	case jdk.KindThread:
		key.name = numbersMasked(m.name(o))
	}
	switch {
	case parent == heap.NoNode:
		key.via = m.rootKind(n)
	case (above.inside || m.jdk.Kind(above.class) == jdk.KindCollection) && m.isPartOf(above.class, o.Class):
		return position{above.branch, o.Class, true}
	default:
		key.via, _ = m.label(parent, n, true)
		if above.inside && (key.via == ".key" || key.via == ".referent") {
			key.via = "{key}"
		} else if above.inside && !strings.HasPrefix(key.via, ".<") {
			key.via = anyEntry
		}
		if strings.HasPrefix(key.via, staticPrefix) && m.permanent(m.jdk.Class(m.jdk.ClassAt(m.objects.Object(parent).Addr)).Loader) {
			key.parent = nil
		}
	}
	return position{branch: m.branch(key), class: o.Class}
}

func (m *pathMerger) branch(key branchKey) *branch {
	slot := uint(key.class) * maxBranchDepth
	if key.parent != nil {
		slot += uint(key.parent.depth)
	}
	recent := &m.recent[slot%recentBranches]
	if recent.branch != nil && recent.key == key {
		return recent.branch
	}
	b := m.known[key]
	if b == nil {
		b = m.sharedBranch(key)
		m.known[key] = b
	}
	*recent = keyedBranch{key, b}
	return b
}

func (tree *pathTree) sharedBranch(key branchKey) *branch {
	tree.mu.Lock()
	defer tree.mu.Unlock()
	b := tree.branches[key]
	if b == nil {
		if b = continuedRun(key); b != nil {
			b.repeats = true
		} else if b = (&branch{branchKey: key}); key.parent != nil {
			b.depth = key.parent.depth + 1
		}
		tree.branches[key] = b
	}
	return b
}

// continuedRun returns the branch whose step the key repeats, or nil.
func continuedRun(key branchKey) *branch {
	if p := key.parent; p != nil && (p.class == key.class && p.name == key.name && key.via != anyEntry || p.depth >= maxBranchDepth) {
		return p
	}
	for b, i := key.parent, 0; b != nil && i < runPeriod; b, i = b.parent, i+1 {
		if b.via == key.via && b.class == key.class && b.name == key.name && key.via != anyEntry {
			return b
		}
	}
	return nil
}

func (tree *pathTree) count(end pathEnd) {
	for b := end.branch; b != nil; b = b.parent {
		if b.total.Count == 0 {
			parent := cmp.Or(b.parent, &tree.top)
			b.first, parent.children = end.first, append(parent.children, b)
		}
		b.total.Count += end.total.Count
		b.total.Size += end.total.Size
	}
}

// rows returns a page of the tree, and the number of all its rows.
func (tree *pathTree) rows(page Page) ([]BranchRow, int) {
	byCount := func(a, b *branch) int { return cmp.Compare(b.total.Count, a.total.Count) }
	var all []*branch
	var list func(*branch)
	list = func(b *branch) {
		slices.SortStableFunc(b.children, byCount)
		for _, child := range b.children {
			all = append(all, child)
			list(child)
		}
	}
	list(&tree.top)

	// A parent's count is at least its child's, so the highest counts still form a tree.
	ranked := slices.SortedStableFunc(slices.Values(all), byCount)
	from, to := page.bounds(len(all))
	kept := map[*branch]bool{}
	for _, b := range ranked[from:to] {
		kept[b] = true
	}
	rows := []BranchRow{}
	for _, b := range all {
		if kept[b] {
			rows = append(rows, BranchRow{
				Depth: b.depth, Count: b.total.Count, Shallow: b.total.Size, Via: b.via, Class: tree.jdk.Class(b.class).Name,
				Name: b.name, Repeats: b.repeats, Address: tree.objects.Object(b.first).Addr,
			})
		}
	}
	return rows, len(all)
}
