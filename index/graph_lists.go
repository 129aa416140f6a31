package index

import (
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/graph"
)

// Nodes is a list of objects, most often in the mapping. The zero value is empty.
type Nodes struct {
	head     []heap.Node       // comes first
	stored   *array[heap.Node] // then [from, to) of this
	from, to int
}

// NodesOf returns a list of the given nodes, which it does not copy.
func NodesOf(nodes ...heap.Node) Nodes { return Nodes{head: nodes} }

// Len returns the length of the list in constant time.
func (l Nodes) Len() int { return len(l.head) + l.to - l.from }

// Page returns a copy of up to limit nodes from offset on, at a cost in
// proportion to its length. A limit of zero is no limit.
func (l Nodes) Page(offset, limit int) []heap.Node {
	from, to := min(max(offset, 0), l.Len()), l.Len()
	if limit > 0 && limit < to-from {
		to = from + limit
	}
	split := len(l.head)
	page := slices.Clone(l.head[min(from, split):min(to, split)])
	if to > split {
		page = append(page, l.stored.Slice(l.from+max(from-split, 0), l.from+to-split)...)
	}
	return page
}

// All yields the nodes in order.
func (l Nodes) All() iter.Seq[heap.Node] {
	return func(yield func(heap.Node) bool) {
		for _, n := range l.head {
			if !yield(n) {
				return
			}
		}
		for i := l.from; i < l.to && yield(*l.stored.At(i)); {
			i++
		}
	}
}

// lists is a stored [graph.Table].
type lists struct {
	keys   array[graph.RankWord]
	starts array[int64]
	items  array[heap.Node]
}

func writeLists(w *writer, name string, t *graph.Table) {
	writeSection(w, name+" keys", t.Keys)
	writeSection(w, name+" starts", t.Starts)
	writeSection(w, name, t.Items)
}

func readLists(f *file, name string) lists {
	return lists{section[graph.RankWord](f, name+" keys"), section[int64](f, name+" starts"), section[heap.Node](f, name)}
}

func (l *lists) of(n heap.Node) (Nodes, bool) {
	i, ok := rankOf(&l.keys, n)
	if !ok {
		return Nodes{}, false
	}
	bounds := l.starts.Slice(i, i+2)
	return Nodes{stored: &l.items, from: int(bounds[0]), to: int(bounds[1])}, true
}

func rankOf(ranks *array[graph.RankWord], n heap.Node) (int, bool) {
	return ranks.At(int(n / graph.WordBits)).Rank(n)
}

func roaringNodes(set *roaring.Bitmap) iter.Seq[heap.Node] {
	return func(yield func(heap.Node) bool) {
		set.Iterate(func(n uint32) bool { return yield(heap.Node(n)) })
	}
}
