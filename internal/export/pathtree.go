package export

import (
	"cmp"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// label is what a path calls an object: a [heap.ClassID] for an instance, or
// that plus the number of classes for a class object.
type label uint32

// labelOther stands for all that a bound left without a path of its own.
const labelOther = label(heap.NoClass)

// pathID is a path's position in its [pathTree]. A path comes after its parent.
type pathID uint32

// emptyPath is the parent of the objects that nothing dominates. No object has it.
const emptyPath pathID = 0

// path is a chain of labels, from the top of the dominator tree down, with the
// objects that end such a chain.
type path struct {
	parent pathID
	other  pathID // its child with labelOther; emptyPath if there is none yet
	label  label
	depth  int32
	count  int64
	size   heap.Bytes
}

// limits bound a [pathTree].
type limits struct {
	depth int32
	// tracked is how many steps are remembered. As many again are kept for large objects.
	tracked int
	written int // paths in the profile, beside those of labelOther
}

// maxPeriod is the longest run of labels whose repetition is folded.
const maxPeriod = 4

type pathTree struct {
	limits
	paths []path
	steps map[uint64]pathID // by parent and label
}

func newPathTree(l limits) *pathTree {
	return &pathTree{limits: l, paths: []path{{label: labelOther}}, steps: map[uint64]pathID{}}
}

func step(parent pathID, l label) uint64 { return uint64(parent)<<32 | uint64(l) }

// extend returns the path of an object with the given label, whose dominator has
// the path parent. isLarge is asked about the object only once the tree is full.
func (t *pathTree) extend(parent pathID, l label, isLarge func() bool) pathID {
	if parent != emptyPath && t.paths[parent].label == labelOther {
		return parent
	}
	id, known := t.steps[step(parent, l)]
	if known {
		return id
	}
	id, folded := t.fold(parent, l)
	full := len(t.steps) >= 2*t.tracked || len(t.steps) >= t.tracked && !isLarge()
	switch {
	case full && folded:
		return id
	case full || !folded && t.paths[parent].depth+1 >= t.depth:
		return t.other(parent)
	case !folded:
		id = t.add(parent, l)
	}
	t.steps[step(parent, l)] = id
	return id
}

// fold reports whether l after parent completes a repetition, such as A A or
// A B A B, and returns the path without it. So a list takes one path, however long it is.
func (t *pathTree) fold(parent pathID, l label) (pathID, bool) {
	var ids [2 * maxPeriod]pathID
	labels, n := [2 * maxPeriod]label{l}, 1
	for id := parent; id != emptyPath && n < len(ids); id, n = t.paths[id].parent, n+1 {
		ids[n], labels[n] = id, t.paths[id].label
	}
	for period := 1; 2*period <= n; period++ {
		if slices.Equal(labels[:period], labels[period:2*period]) {
			return ids[period], true
		}
	}
	return emptyPath, false
}

func (t *pathTree) add(parent pathID, l label) pathID {
	t.paths = append(t.paths, path{parent: parent, label: l, depth: t.paths[parent].depth + 1})
	return pathID(len(t.paths) - 1)
}

func (t *pathTree) other(parent pathID) pathID {
	if t.paths[parent].other == emptyPath {
		other := t.add(parent, labelOther)
		t.paths[parent].other = other
	}
	return t.paths[parent].other
}

// prune empties all but the paths that retain most, into the labelOther of the nearest path that stays.
func (t *pathTree) prune() {
	retained := make([]heap.Bytes, len(t.paths))
	var ranked []pathID
	for id := pathID(len(t.paths) - 1); id > emptyPath; id-- {
		retained[id] += t.paths[id].size
		retained[t.paths[id].parent] += retained[id]
		if t.paths[id].label != labelOther {
			ranked = append(ranked, id)
		}
	}
	// A parent ranks before its children, so those that stay form a tree.
	slices.SortFunc(ranked, func(a, b pathID) int { return cmp.Or(cmp.Compare(retained[b], retained[a]), cmp.Compare(a, b)) })
	stays := make([]bool, len(t.paths))
	stays[emptyPath] = true
	for _, id := range ranked[:min(len(ranked), t.written)] {
		stays[id] = true
	}
	for id := len(stays) - 1; id > int(emptyPath); id-- {
		p := t.paths[id]
		if stays[id] || p.label == labelOther && stays[p.parent] {
			continue
		}
		heir := p.parent
		if stays[heir] {
			heir = t.other(heir)
		}
		t.paths[heir].count += p.count
		t.paths[heir].size += p.size
		t.paths[id].count, t.paths[id].size = 0, 0
	}
}
