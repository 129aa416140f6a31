package script

import (
	"fmt"
	"iter"
	"strings"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
)

// array is a Java array.
type array struct{ object }

// collection is a list, queue or set of the JDK.
type collection struct {
	object
	contents jdk.Collection
}

// mapping is a map of the JDK.
type mapping struct {
	object
	contents jdk.Collection
}

// sequence is what arrays and collections have in common.
type sequence interface {
	starlark.Sequence
	starlark.Sliceable
	starlark.Container
	javaObject
}

var (
	_ sequence                 = (*array)(nil)
	_ sequence                 = (*collection)(nil)
	_ starlark.IterableMapping = (*mapping)(nil)
)

func (*array) Type() string                                         { return "array" }
func (a *array) Len() int                                           { return int(a.Length) }
func (a *array) Truth() starlark.Bool                               { return a.Len() > 0 }
func (a *array) Index(i int) starlark.Value                         { return a.model.read(a.model.jdk.Element(a.Object, i)) }
func (a *array) Iterate() starlark.Iterator                         { return &indexIterator{at: a.Index, end: a.Len()} }
func (a *array) Has(v starlark.Value) (bool, error)                 { return contains(a, v) }
func (a *array) Get(k starlark.Value) (starlark.Value, bool, error) { return subscript(a, k) }
func (a *array) Slice(start, end, step int) starlark.Value          { return slice(a, start, end, step) }

func (*collection) Type() string                                         { return "collection" }
func (c *collection) Len() int                                           { return c.model.length(&c.contents) }
func (c *collection) Truth() starlark.Bool                               { return c.Len() > 0 }
func (c *collection) Has(v starlark.Value) (bool, error)                 { return contains(c, v) }
func (c *collection) Get(k starlark.Value) (starlark.Value, bool, error) { return subscript(c, k) }
func (c *collection) Slice(start, end, step int) starlark.Value          { return slice(c, start, end, step) }

func (c *collection) Index(i int) starlark.Value {
	entry, _ := c.contents.At(i) // the entry of a damaged collection is null
	return c.model.readAddr(entry.Value)
}

func (c *collection) Iterate() starlark.Iterator {
	return &heldIterator{model: c.model, held: c.held()}
}

// held yields what a loop over the array, collection or map would, as addresses.
func (a *array) held() iter.Seq[heap.Addr] {
	return func(yield func(heap.Addr) bool) {
		for i := 0; i < a.Len() && yield(a.model.jdk.Element(a.Object, i).Addr()); {
			i++
		}
	}
}

func (c *collection) held() iter.Seq[heap.Addr] {
	return func(yield func(heap.Addr) bool) { c.contents.All()(func(e jdk.Entry) bool { return yield(e.Value) }) }
}

func (m *mapping) held() iter.Seq[heap.Addr] {
	return func(yield func(heap.Addr) bool) { m.contents.All()(func(e jdk.Entry) bool { return yield(e.Key) }) }
}

// length counts the entries where the stored size is implausible, because Starlark allocates by it.
func (m *model) length(contents *jdk.Collection) int {
	if size := contents.Size(); size <= m.objects.Len() {
		return size
	}
	count := 0
	for range contents.All() {
		count++
	}
	return count
}

// subscript takes a position, which may count from the end, or the name of a field.
func subscript(s sequence, key starlark.Value) (starlark.Value, bool, error) {
	i, err := starlark.AsInt32(key)
	if err != nil {
		return s.base().Get(key)
	}
	length := s.Len()
	if i < -length || i >= length {
		return nil, false, fmt.Errorf("index %d is out of range for a %s of %d", i, s.Type(), length)
	}
	return s.Index((i + length) % length), true, nil
}

// slice reads each element once, because to index a linked list is to walk it.
func slice(s sequence, start, end, step int) starlark.Value {
	var head []starlark.Value
	for element := range starlark.Elements(s) {
		if len(head) > max(start, end) {
			break
		}
		head = append(head, element)
	}
	var picked []starlark.Value
	for i := start; i < end && step > 0 || i > end && step < 0; i += step {
		if i < len(head) {
			picked = append(picked, head[i])
		}
	}
	return starlark.NewList(picked)
}

func contains(s sequence, wanted starlark.Value) (bool, error) {
	for element := range starlark.Elements(s) {
		if equal, err := starlark.Equal(element, wanted); equal || err != nil {
			return equal, err
		}
	}
	return false, nil
}

func (*mapping) Type() string           { return "map" }
func (m *mapping) Len() int             { return m.model.length(&m.contents) }
func (m *mapping) Truth() starlark.Bool { return m.Len() > 0 }

func (m *mapping) Iterate() starlark.Iterator { return &heldIterator{model: m.model, held: m.held()} }

func (m *mapping) Items() (items []starlark.Tuple) {
	for entry := range m.contents.All() {
		items = append(items, starlark.Tuple{m.model.readAddr(entry.Key), m.model.readAddr(entry.Value)})
	}
	return items
}

// Get finds a key, or else a field whose name a dot cannot take.
func (m *mapping) Get(key starlark.Value) (starlark.Value, bool, error) {
	if value, found := m.find(key); found {
		return m.model.readAddr(value), true, nil
	}
	if name, _ := starlark.AsString(key); strings.Contains(name, "$") {
		value, found := m.field(name)
		return m.model.read(value), found, nil
	}
	return nil, false, nil
}

// keyIndex remembers the large map that was searched last. A second search in
// it builds a table, so that many look-ups cost no more than two.
type keyIndex struct {
	node   heap.Node
	values *starlark.Dict // frozen, from key to address; nil before the second search
}

// smallMap is the size up to which a map is always searched from its start.
const smallMap = 64

func (m *mapping) find(key starlark.Value) (heap.Addr, bool) {
	if m.Len() > smallMap {
		if last := m.model.lastMap.Load(); last != nil && last.node == m.node {
			return m.findIndexed(last.values, key)
		}
		m.model.lastMap.Store(&keyIndex{node: m.node})
	}
	for entry := range m.contents.All() {
		if equal, _ := starlark.Equal(m.model.readAddr(entry.Key), key); equal {
			return entry.Value, true
		}
	}
	return 0, false
}

func (m *mapping) findIndexed(values *starlark.Dict, key starlark.Value) (heap.Addr, bool) {
	if values == nil {
		values = new(starlark.Dict)
		for entry := range m.contents.All() {
			_ = values.SetKey(m.model.readAddr(entry.Key), starlark.MakeUint64(uint64(entry.Value))) // what the heap holds is hashable
		}
		values.Freeze()
		m.model.lastMap.Store(&keyIndex{m.node, values})
	}
	var addr uint64
	value, found, _ := values.Get(key) // a key that cannot be hashed is in no map
	found = found && starlark.AsInt(value, &addr) == nil
	return heap.Addr(addr), found
}

// Attr adds the reading methods of a dict to the fields.
func (m *mapping) Attr(name string) (starlark.Value, error) {
	switch name {
	case "get":
		return function(name, m.get), nil
	case "keys":
		return m.listing(name, func(e jdk.Entry) starlark.Value { return m.model.readAddr(e.Key) }), nil
	case "values":
		return m.listing(name, func(e jdk.Entry) starlark.Value { return m.model.readAddr(e.Value) }), nil
	case "items":
		return m.listing(name, func(e jdk.Entry) starlark.Value {
			return starlark.Tuple{m.model.readAddr(e.Key), m.model.readAddr(e.Value)}
		}), nil
	default:
		return m.object.Attr(name)
	}
}

func (m *mapping) get(call arguments) (starlark.Value, error) {
	var key, otherwise starlark.Value = nil, starlark.None
	if err := call.unpack("key", &key, "default?", &otherwise); err != nil {
		return nil, err
	}
	if value, found := m.find(key); found {
		return m.model.readAddr(value), nil
	}
	return otherwise, nil
}

// listing returns a method that lists the first entries, or all of them.
func (m *mapping) listing(name string, of func(jdk.Entry) starlark.Value) starlark.Value {
	return function(name, func(call arguments) (starlark.Value, error) {
		limit := -1
		if err := call.unpack("limit?", &limit); err != nil {
			return nil, err
		}
		var list []starlark.Value
		for entry := range m.contents.All() {
			if len(list) == limit {
				break
			}
			list = append(list, of(entry))
		}
		return starlark.NewList(list), nil
	})
}
