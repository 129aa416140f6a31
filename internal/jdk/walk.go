package jdk

import "github.com/heapscan/heapscan/heap"

// walk is one pass over a collection. Its methods with a result report whether to go on.
type walk struct {
	Collection
	skip  int
	yield func(Entry) bool
	loop  loopGuard
}

func (w *walk) all() {
	switch w.form {
	case inline:
		w.fields()
	case flat, ring:
		used := w.run()
		from := w.skip
		w.skip = 0
		for i := from; i < used.size && w.emit(Entry{Value: used.element(i)}); i++ {
			continue
		}
	case probed:
		w.slots()
	case byOrdinal:
		w.ordinals()
	case linked, sparse:
		w.chain(w.head(), next)
	case ordered:
		w.chain(w.head(), after)
	case hashed:
		// Dalvik's HashMap keeps the null key outside its table.
		_ = w.chain(w.r.ref(w.view, first), next) && w.buckets(w.r.refsAt(w.r.ref(w.view, store)), true)
	case tree:
		w.inOrder()
	}
}

func (w *walk) emit(e Entry) bool {
	if w.skip > 0 {
		w.skip--
		return true
	}
	return w.yield(w.present(e))
}

// present turns an entry as it is stored into the entry that the program sees.
func (c *Collection) present(e Entry) Entry {
	e.Key, e.Value = c.unmask(e.Key), c.unmask(e.Value)
	if c.keys {
		e.Key, e.Value = 0, e.Key
	}
	return e
}

func (s *shape) unmask(addr heap.Addr) heap.Addr {
	if addr == s.null {
		return 0
	}
	return addr
}

// entry reads a node. It returns false for a node that holds no entry.
func (c *Collection) entry(node view) (Entry, bool) {
	e := Entry{Key: c.r.ref(node, key), Value: c.r.ref(node, value), Node: node.addr}
	e.Stale = node.weak && e.Key == 0
	if c.form != sparse {
		return e, node.has(value)
	}
	// Skip lists have nodes without a key, and transfer queues have waiting takers.
	placeholder := node.has(key) && e.Key == 0 || node.has(flag) && !c.r.read(node, flag).Bool()
	return e, e.Value != 0 && e.Value != node.addr && !placeholder
}

func (w *walk) fields() {
	if w.has(value) && w.emit(Entry{Key: w.r.ref(w.view, key), Value: w.r.ref(w.view, value)}) {
		if other := w.unmask(w.r.ref(w.view, second)); other != 0 {
			w.emit(Entry{Value: other})
		}
	}
}

func (w *walk) slots() {
	table, stride := w.r.refsAt(w.r.ref(w.view, store)), w.stride()
	for i := 0; i < table.len(); i += stride {
		e := Entry{Value: table.at(i)}
		if e.Value == 0 {
			continue
		}
		if w.family == Map {
			e = Entry{Key: e.Value, Value: table.at(i + 1)}
		}
		if !w.emit(e) {
			return
		}
	}
}

func (w *walk) ordinals() {
	const wordBits = 64
	constants, stored := w.r.refsAt(w.r.ref(w.view, key)), w.r.read(w.view, store)
	array, isArray := w.r.Find(stored.Addr())
	for i := range constants.len() {
		e, present := Entry{Value: constants.at(i)}, stored.Bits>>i&1 != 0
		switch {
		case isArray && w.family == Map:
			e = Entry{Key: e.Value, Value: w.r.Element(array, i).Addr()}
			present = e.Value != 0
		case isArray:
			present = w.r.Element(array, i/wordBits).Bits>>(i%wordBits)&1 != 0
		}
		if present && !w.emit(e) {
			return
		}
	}
}

// head returns the first node of a chain.
func (c *Collection) head() heap.Addr {
	r := c.r
	if c.has(sentinel) {
		header := r.viewAt(r.ref(c.view, sentinel))
		if c.form == ordered {
			return r.ref(header, after)
		}
		return r.ref(header, next)
	}
	node := r.viewAt(r.ref(c.view, first))
	// The head of a ConcurrentLinkedDeque may lag behind nodes that were put before it.
	for loop := (loopGuard{}); c.form == sparse && !loop.repeats(node.addr); {
		before := r.viewAt(r.ref(node, prev))
		if r.ref(before, next) != node.addr {
			break
		}
		node = before
	}
	return node.addr
}

func (w *walk) chain(addr heap.Addr, link role) bool {
	for stop := w.r.ref(w.view, sentinel); addr != 0 && addr != stop; {
		if w.loop.repeats(addr) {
			return false
		}
		node := w.r.viewAt(addr)
		switch {
		case node.kind != KindPart:
			return true
		case node.has(first): // a tree bin, or a skip list's index
			addr = w.r.ref(node, first)
			continue
		}
		if e, ok := w.entry(node); ok && !w.emit(e) {
			return false
		}
		addr = w.r.ref(node, link)
	}
	return true
}

func (w *walk) buckets(table refs, outer bool) bool {
	for i := range table.len() {
		if !w.bucket(table, i, outer) {
			return false
		}
	}
	return true
}

func (w *walk) bucket(table refs, i int, outer bool) bool {
	addr := table.at(i)
	if addr == 0 || w.has(size) && !w.has(cells) { // only a ConcurrentHashMap has tables within its table
		return w.chain(addr, next)
	}
	node := w.r.viewAt(addr)
	if !node.has(store) || node.kind != KindPart {
		return w.chain(addr, next)
	}
	inner := w.r.refsAt(w.r.ref(node, store))
	if node.has(size) { // a segment, up to JDK 7
		return outer && !w.loop.repeats(addr) && w.buckets(inner, false)
	}
	// A resize has split this bucket in two, in a table of twice the length.
	n := table.len()
	return inner.len() != 2*n || w.bucket(inner, i, false) && w.bucket(inner, i+n, false)
}

// inOrder follows only links that the child's parent link confirms, so it meets no node twice.
func (w *walk) inOrder() {
	r := w.r
	root := r.viewAt(r.ref(w.view, store))
	child := func(node view, side role) view {
		below := r.viewAt(r.ref(node, side))
		if r.ref(below, parent) != node.addr || below.addr == root.addr || side == right && below.addr == r.ref(node, left) {
			return view{shape: &plain}
		}
		return below
	}
	var pending []view
	for node := root; ; node = child(node, right) {
		for ; node.has(left); node = child(node, left) {
			pending = append(pending, node)
		}
		if len(pending) == 0 {
			return
		}
		node, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if e, ok := w.entry(node); ok && !w.emit(e) {
			return
		}
	}
}
