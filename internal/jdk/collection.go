package jdk

import (
	"iter"
	"math/bits"

	"github.com/heapscan/heapscan/heap"
)

// Family is the interface that a collection is best known by.
type Family uint8

// The families. Only a Map has keys.
const (
	List Family = iota + 1
	Queue
	Set
	Map
)

// String returns "list", "queue", "set" or "map".
func (f Family) String() string { return [...]string{"", "list", "queue", "set", "map"}[f] }

// Collection is a list, queue, set or map. It is valid until the snapshot is closed.
type Collection struct {
	Family Family

	r    *Reader
	view      // of the collection that has the contents, inside any wrappers
	keys bool // the elements are the keys of that map
}

// Entry is an element, or a key with its value.
type Entry struct {
	Key   heap.Addr // of a map
	Value heap.Addr // a map's value, or the element
	Node  heap.Addr // the object that holds them, in a collection that has nodes
	Stale bool      // the key was held weakly and is gone; the value is still held
}

// Collection reads a collection in constant time. It returns false for other
// objects, and for a wrapper around a collection that is not the JDK's.
func (r *Reader) Collection(o heap.Object) (Collection, bool) {
	c := Collection{r: r, view: r.view(o)}
	var loop loopGuard
	for c.kind == KindCollection && !loop.repeats(c.addr) {
		if c.Family == 0 {
			c.Family = c.family
		}
		if !c.wraps() {
			return c, true
		}
		c.keys = c.keys || c.form == keySet
		c.view = r.viewAt(r.ref(c.view, store))
	}
	return Collection{}, false
}

// CollectionAt is [Reader.Collection] by address.
func (r *Reader) CollectionAt(addr heap.Addr) (Collection, bool) {
	o, ok := r.Find(addr)
	if !ok {
		return Collection{}, false
	}
	return r.Collection(o)
}

// IsWrapper reports whether the instances of a class keep their contents in
// another collection, as a HashSet does in a HashMap.
func (r *Reader) IsWrapper(id heap.ClassID) bool { return r.shape(id).wraps() }

// Wrapped returns the collection in which o keeps its contents, or zero if it is no wrapper.
func (r *Reader) Wrapped(o heap.Object) heap.Addr {
	if v := r.view(o); v.wraps() {
		return r.ref(v, store)
	}
	return 0
}

// IsGrowable reports whether a class is a collection with a table or nodes of its own.
func (r *Reader) IsGrowable(id heap.ClassID) bool {
	s := r.shape(id)
	return s.kind == KindCollection && !s.wraps() && s.form != inline && s.form != byOrdinal
}

// NodeKey returns the key in a map's node, or zero.
func (r *Reader) NodeKey(node heap.Object) heap.Addr {
	return r.readSlot(node.Record, r.shape(node.Class).slots[key]).Addr()
}

func (s *shape) wraps() bool { return s.form == wrapper || s.form == keySet }

// Size returns the number of entries, stale ones included. It takes constant
// time where the collection keeps a count, and otherwise walks it, as for a
// ConcurrentLinkedQueue.
func (c *Collection) Size() int {
	switch {
	case c.form == flat || c.form == ring:
		return c.run().size
	case c.has(size):
		return c.storedSize()
	}
	n := 0
	for range c.All() {
		n++
	}
	return n
}

func (c *Collection) storedSize() int {
	r := c.r
	stored := r.read(c.view, size)
	if counter, ok := r.Find(stored.Addr()); ok { // an AtomicInteger
		stored = r.Get(counter, "value")
	}
	n := stored.Int()
	counters := r.refsAt(r.ref(c.view, cells))
	for i := range counters.len() {
		if cell, ok := r.Find(counters.at(i)); ok {
			n += r.Get(cell, "value").Int()
		}
	}
	return int(max(0, n))
}

// Table returns the array that a collection replaces as it grows, or that bounds it.
// It returns false if there is none, or none yet.
func (c *Collection) Table() (heap.Object, bool) {
	if c.form == tree || c.form == byOrdinal {
		return heap.Object{}, false
	}
	table, ok := c.r.Find(c.r.ref(c.view, store))
	return table, ok && c.r.Class(table.Class).Elem == heap.Ref
}

// Capacity returns the number of slots or buckets in [Collection.Table], or zero.
func (c *Collection) Capacity() int {
	table, ok := c.Table()
	if !ok {
		return 0
	}
	return int(table.Length) / c.stride()
}

// TableLengthFor returns the shortest [Collection.Table] that holds n entries at the default load.
func (c *Collection) TableLengthFor(n int) int {
	powerOfTwo := func(atLeast int) int { return 1 << bits.Len(uint(max(atLeast, 1)-1)) }
	switch c.form {
	case hashed, ordered:
		return powerOfTwo((4*n + 2) / 3)
	case probed:
		return powerOfTwo((3*n+1)/2) * c.stride()
	default:
		return n
	}
}

// stride returns how many elements of the table make a slot.
func (c *Collection) stride() int {
	if c.form == probed && c.family == Map {
		return 2
	}
	return 1
}

// All yields the entries: in the order of the collection's iterator where that
// order is defined, and otherwise as they are stored.
func (c *Collection) All() iter.Seq[Entry] { return c.From(0) }

// From is [Collection.All] without the first skip entries. Skipping is free in
// lists and queues that are arrays.
func (c *Collection) From(skip int) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		w := walk{Collection: *c, skip: max(0, skip), yield: yield}
		w.all()
	}
}

// At returns entry i of [Collection.All].
func (c *Collection) At(i int) (Entry, bool) {
	switch {
	case i < 0:
		return Entry{}, false
	case c.form == flat || c.form == ring:
		if used := c.run(); i < used.size {
			return Entry{Value: used.element(i)}, true
		}
		return Entry{}, false
	default:
		return c.walkTo(i)
	}
}

func (c *Collection) walkTo(i int) (Entry, bool) {
	for entry := range c.From(i) {
		return entry, true
	}
	return Entry{}, false
}

// refs is the elements of an array of references.
type refs struct {
	data     []byte
	encoding *heap.Encoding
}

// refsAt is empty if there is no array of references at addr.
func (r *Reader) refsAt(addr heap.Addr) refs {
	if array, ok := r.Find(addr); ok && r.Class(array.Class).Elem == heap.Ref {
		return refs{r.Elements(array), r.Encoding}
	}
	return refs{encoding: r.Encoding}
}

func (a refs) len() int { return len(a.data) / a.encoding.RefWidth }

// at returns null past the end.
func (a refs) at(i int) heap.Addr {
	if offset := i * a.encoding.RefWidth; offset < len(a.data) {
		return a.encoding.Ref(a.data[offset:])
	}
	return 0
}

// run is the used part of a flat or ring array.
type run struct {
	refs
	start, size int
}

func (c *Collection) run() run {
	table := c.r.refsAt(c.r.ref(c.view, store))
	slots := table.len()
	if slots == 0 {
		return run{refs: table}
	}
	used := run{table, c.r.count(c.view, start) % slots, slots}
	switch {
	case c.has(size):
		used.size = min(c.r.count(c.view, size), slots)
	case c.has(end):
		used.size = (c.r.count(c.view, end) - used.start + slots) % slots
	}
	return used
}

func (u run) element(i int) heap.Addr {
	if i += u.start; i >= u.len() {
		i -= u.len()
	}
	return u.at(i)
}

// loopGuard notices, in constant memory, that a walk has come back to a node:
// at the latest after three times as many steps as there are nodes (Brent, 1980).
type loopGuard struct {
	mark  heap.Addr
	steps uint64
}

func (g *loopGuard) repeats(node heap.Addr) bool {
	if node == g.mark {
		return true
	}
	if g.steps++; g.steps&(g.steps-1) == 0 {
		g.mark = node
	}
	return false
}
