package analysis

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

// Contents breaks down the entries of a collection or an array, or a group of objects.
// Each list has the heaviest few parts, and counts only memory that goes with the owner.
type Contents struct {
	Entries int64 `json:"entries"`
	// Sampled, if not zero, is the number of entries from which the parts are estimated.
	Sampled int64  `json:"sampled,omitempty"`
	ByClass []Part `json:"by_class"`
	ByKey   []Part `json:"by_key"`  // of a map; numbers in keys are masked with *
	BySize  []Part `json:"by_size"` // in powers of two
	// Inside says where in the larger entries their memory is, as `.attributes["cart"]`.
	Inside []Part `json:"inside"`
}

// Part is the entries that have something in common.
type Part struct {
	Name     string     `json:"name"`
	Count    int64      `json:"count"`
	Retained heap.Bytes `json:"retained"`
}

const (
	sampledEntries = 10_000
	hashedEntries  = 50_000 // how many of a huge hash table's entries are read
	maxParts       = 4
	// A part is minor below 1/minorPart of the entries and of their size.
	minorPart = 50
	// minInspectedEntry is the size from which the inside of an entry is worth naming.
	minInspectedEntry = 1 << 10
)

// parts sums up entries by name.
type parts map[string]*[strata]index.Total

// stratum says whether an entry stands for itself or for others too.
type stratum int

const (
	exact stratum = iota
	sample
	strata
)

func (p parts) add(name string, size heap.Bytes, s stratum) {
	if p[name] == nil {
		p[name] = new([strata]index.Total)
	}
	p[name][s].Count++
	p[name][s].Size += size
}

// heaviest leaves out parts that are small both in number and in size. An entry of the sample counts scale times.
func (p parts) heaviest(scale float64, entries int, size heap.Bytes) []Part {
	list := []Part{}
	for name, sums := range p {
		part := Part{
			Name:     name,
			Count:    sums[exact].Count + int64(math.Round(scale*float64(sums[sample].Count))),
			Retained: sums[exact].Size + heap.Bytes(math.Round(scale*float64(sums[sample].Size))),
		}
		if part.Count*minorPart >= int64(entries) || part.Retained*minorPart >= max(size, 1) {
			list = append(list, part)
		}
	}
	slices.SortFunc(list, func(a, b Part) int {
		return cmp.Or(cmp.Compare(b.Retained, a.Retained), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name))
	})
	return list[:min(len(list), maxParts)]
}

// contentsOf breaks down the entries of a collection or an array of references, and is nil for other objects.
func (t *tracer) contentsOf(n heap.Node) *Contents {
	o := t.objects.Object(n)
	if c, ok := t.jdk.Collection(o); ok {
		return t.contentsOfCollection(&c, n)
	}
	if t.jdk.Class(o.Class).Elem != heap.Ref {
		return nil
	}
	b := t.newBreakdown(int(o.Length), t.held(n))
	for i := range int(o.Length) {
		b.add(heap.NoNode, t.objects.Node(t.jdk.Element(o, i).Addr()), n, 0)
	}
	return b.contents()
}

func (t *tracer) contentsOfCollection(c *jdk.Collection, n heap.Node) *Contents {
	size, total := c.Size(), t.held(n)
	b := t.newBreakdown(size, total)
	// Each entry of a hash table costs several cache misses, and its first buckets are as good as a random sample.
	hashed := (c.Family == jdk.Map || c.Family == jdk.Set) && c.Capacity() > 0
	if !hashed || size <= 2*hashedEntries {
		for e := range c.All() {
			b.add(t.objects.Node(e.Key), t.objects.Node(e.Value), n, e.Node)
		}
		return b.contents()
	}
	b.stride, b.large = 1, max(total/minorPart, 1)
	for e := range c.All() {
		if b.add(t.objects.Node(e.Key), t.objects.Node(e.Value), n, e.Node); b.entries == hashedEntries {
			b.entries, b.small, b.size = size, size-b.taken[exact], total
			break
		}
	}
	return b.contents()
}

// contentsOfGroup breaks down objects that retain about size together.
func (t *tracer) contentsOfGroup(nodes []heap.Node, size heap.Bytes) *Contents {
	b := t.newBreakdown(len(nodes), size)
	for _, n := range nodes {
		b.add(heap.NoNode, n, heap.NoNode, 0)
	}
	return b.contents()
}

// breakdown takes each entry's size, but looks closely at only a sample of many
// entries. Every entry that is large beside the whole is in the sample, so that
// a few giants are neither missed nor multiplied.
type breakdown struct {
	*tracer
	stride int        // one of this many small entries is sampled
	large  heap.Bytes // the size from which every entry is

	entries, small                 int
	taken                          [strata]int
	size                           heap.Bytes
	byClass, byKey, bySize, inside parts
}

func (t *tracer) newBreakdown(entries int, size heap.Bytes) *breakdown {
	return &breakdown{
		tracer: t, stride: max(1, entries/sampledEntries) | 1, large: max(size/sampledEntries, 1),
		byClass: parts{}, byKey: parts{}, bySize: parts{}, inside: parts{},
	}
}

// add takes an entry of owner, or with [heap.NoNode] an object that stands alone.
// holder is the collection's node for the entry, if it has one.
func (b *breakdown) add(key, value, owner heap.Node, holder heap.Addr) {
	b.entries++
	if key == heap.NoNode && value == heap.NoNode {
		return
	}
	size, s := b.ownedSize(key, owner, holder)+b.ownedSize(value, owner, holder), exact
	if b.size += size; size < b.large {
		if b.small++; (b.small-1)%b.stride != 0 {
			return
		}
		s = sample
	}
	b.taken[s]++
	main := value
	if value == heap.NoNode || key != heap.NoNode && b.held(key) > b.held(value) {
		main = key
	}
	b.byClass.add(b.jdk.Class(b.classOf(main)).Name, size, s)
	b.bySize.add(sizeClass(size), size, s)
	if key != heap.NoNode {
		b.byKey.add(b.keyPattern(key), size, s)
	}
	if size >= minInspectedEntry {
		if where, bulk := b.bulkOf(main); where != "" {
			b.inside.add(where, bulk, s)
		}
	}
}

func (b *breakdown) contents() *Contents {
	scale := float64(b.small) / float64(max(b.taken[sample], 1))
	heaviest := func(p parts) []Part { return p.heaviest(scale, b.entries, b.size) }
	c := &Contents{
		Entries: int64(b.entries),
		ByClass: heaviest(b.byClass), ByKey: heaviest(b.byKey), BySize: heaviest(b.bySize), Inside: heaviest(b.inside),
	}
	if b.taken[sample] < b.small {
		c.Sampled = int64(b.taken[exact] + b.taken[sample])
	}
	return c
}

// ownedSize returns what n retains if it would go with owner, and otherwise zero.
func (t *tracer) ownedSize(n, owner heap.Node, holder heap.Addr) heap.Bytes {
	if n == heap.NoNode {
		return 0
	}
	if owner == heap.NoNode {
		return t.held(n)
	}
	above := t.Dominator(n)
	if above == heap.NoNode || t.Strength(n) != t.Strength(owner) {
		return 0
	}
	if above == owner || holder != 0 && above == t.objects.Node(holder) ||
		above == t.Parent(n) && holder == 0 && t.jdk.Class(t.classOf(above)).IsArray() || t.Dominator(above) == owner {
		return t.held(n)
	}
	return 0
}

func sizeClass(size heap.Bytes) string {
	if size == 0 {
		return "held elsewhere too"
	}
	low := uint64(1) << (bits.Len64(uint64(size)) - 1)
	return fmt.Sprintf("%s to %s", humanize.IBytes(low), humanize.IBytes(2*low))
}

func (t *tracer) keyPattern(key heap.Node) string {
	o := t.objects.Object(key)
	if _, plain := t.jdk.Plain(o, 1); plain && !t.hideValues {
		return numbersMasked(t.jdk.Label(o.Addr))
	}
	return t.jdk.Class(o.Class).Name
}

// bulkOf follows the child that has most of n's memory for as long as there is
// one. It returns the way to the last that is no part of a collection, and its size.
func (t *tracer) bulkOf(n heap.Node) (string, heap.Bytes) {
	bulk := n
	for at, i := n, 0; i < lookAhead; i++ {
		child := t.largestChild(at)
		if child == heap.NoNode || t.held(child) < t.held(n)/2 || t.kind(at) == jdk.KindString {
			break
		}
		if !t.isPartOf(t.classOf(at), t.classOf(child)) {
			bulk = child
		}
		at = child
	}
	if bulk == n {
		return "", 0
	}
	return numbersMasked(t.steps(append([]heap.Node{n}, t.chain(n, bulk)...)).suffix()), t.held(bulk)
}
