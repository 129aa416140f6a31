package snapshot

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
)

// Object is an object of a snapshot. Its methods work until the snapshot is closed.
//
// They return values in plain form: nil for null, a bool, an int64, a float32, a
// float64, or a string for a char, a String or the name of an enum constant. A
// box is its content. Any other object is an Object, and a reference to one that
// the snapshot lacks is its [heap.Addr].
type Object struct {
	Addr    heap.Addr
	Class   string
	Shallow heap.Bytes

	object heap.Object
	reader *jdk.Reader
}

// Entry is an element of an array or a collection, or a key with its value.
type Entry struct {
	Key   any // in a map; otherwise the position, as an int64
	Value any
}

// objectBatch is how many objects an iterator reads between checks of its context.
const objectBatch = 256

// Instances yields the instances of a class and its subclasses, in snapshot
// order. The name is as [heap.Catalog.Select] takes it. An error ends the
// sequence. The first call builds the objects layer of the index if need be.
func (s *Snapshot) Instances(ctx context.Context, class string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		err := mapped.Guard(func() error {
			classes, err := s.Catalog().SelectSet(class, false)
			if err != nil {
				return err
			}
			reader, err := s.reader(ctx)
			if err != nil {
				return err
			}
			objects := s.Indexed()
			members, nodes := objects.Instances(classes).ManyIterator(), make([]uint32, objectBatch)
			for n := members.NextMany(nodes); n > 0 && ctx.Err() == nil; n = members.NextMany(nodes) {
				for _, node := range nodes[:n] {
					if !yield(newObject(reader, objects.Object(heap.Node(node))), nil) {
						return nil
					}
				}
			}
			return ctx.Err()
		})
		if err != nil {
			yield(Object{}, err)
		}
	}
}

// Object returns the object at an address.
func (s *Snapshot) Object(ctx context.Context, addr heap.Addr) (Object, error) {
	return mapped.Guarded(func() (Object, error) {
		reader, err := s.reader(ctx)
		if err != nil {
			return Object{}, err
		}
		o, ok := reader.Find(addr)
		if !ok {
			return Object{}, fmt.Errorf("no object at %v", addr)
		}
		return newObject(reader, o), nil
	})
}

// Static returns the value of a static field. If several loaders define the class, it reads the first.
func (s *Snapshot) Static(ctx context.Context, class, field string) (any, error) {
	return mapped.Guarded(func() (any, error) {
		ids, err := s.Catalog().Select(class)
		if err != nil {
			return nil, err
		}
		value := s.Catalog().Class(ids[0]).Static(field)
		if value.Type == 0 {
			return nil, fmt.Errorf("%s has no static field %q", class, field)
		}
		reader, err := s.reader(ctx)
		if err != nil {
			return nil, err
		}
		return plain(reader, value), nil
	})
}

func (s *Snapshot) reader(ctx context.Context) (*jdk.Reader, error) {
	return s.jdk.get(ctx, func() (*jdk.Reader, error) {
		objects, err := s.Objects(ctx)
		if err != nil {
			return nil, err
		}
		return jdk.New(objects.Heap()), nil
	})
}

func newObject(r *jdk.Reader, o heap.Object) Object {
	return Object{Addr: o.Addr, Class: r.Class(o.Class).Name, Shallow: o.Size, object: o, reader: r}
}

func plain(r *jdk.Reader, v heap.Value) any {
	if v.Addr() == 0 {
		return v.Primitive()
	}
	o, ok := r.Find(v.Addr())
	if !ok {
		return v.Addr()
	}
	if value, ok := r.Plain(o, 0); ok {
		return value
	}
	return newObject(r, o)
}

// String returns the object's class and address, as "shop.Order@0x7f3a1c40".
func (o Object) String() string { return o.Class + "@" + o.Addr.String() }

// Get follows a chain of fields, inherited ones included, and returns the value
// at its end, or nil if it meets null. With no name it returns the object itself
// in plain form, which for a String is its text.
func (o Object) Get(names ...string) (any, error) {
	return mapped.Guarded(func() (any, error) {
		value := heap.RefTo(o.Addr)
		for i, name := range names {
			holder, found := o.object, true
			if i > 0 {
				holder, found = o.reader.Find(value.Addr())
			}
			if value.Type != heap.Ref {
				return nil, fmt.Errorf("%s is of type %v, and has no field %q", names[i-1], value.Type, name)
			} else if !found {
				break
			}
			field, ok := o.reader.Field(holder.Class, name)
			if !ok {
				known := newObject(o.reader, holder)
				return nil, fmt.Errorf("%s has no field %q; it has %s", known.Class, name, strings.Join(known.FieldNames(), ", "))
			}
			value = o.reader.Read(holder, field)
		}
		return plain(o.reader, value), nil
	})
}

// FieldNames returns the names that [Object.Get] takes, the inherited ones first.
func (o Object) FieldNames() (names []string) {
	for _, field := range o.reader.Fields(o.object.Class) {
		if !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	return names
}

// Entries yields the contents of an array or of a JDK collection or map. An error ends the sequence.
func (o Object) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := mapped.Guard(func() error { return o.entries(yield) }); err != nil {
			yield(Entry{}, err)
		}
	}
}

func (o Object) entries(yield func(Entry, error) bool) error {
	r := o.reader
	if r.Class(o.object.Class).IsArray() {
		for i := 0; i < int(o.object.Length) && yield(Entry{int64(i), plain(r, r.Element(o.object, i))}, nil); {
			i++
		}
		return nil
	}
	collection, ok := r.Collection(o.object)
	if !ok {
		return fmt.Errorf("%v is neither an array nor a collection of the JDK", o)
	}
	at := func(addr heap.Addr) any { return plain(r, heap.RefTo(addr)) }
	var position int64
	for e := range collection.All() {
		entry := Entry{position, at(e.Value)}
		if collection.Family == jdk.Map {
			entry.Key = at(e.Key)
		}
		if position++; !yield(entry, nil) {
			break
		}
	}
	return nil
}
