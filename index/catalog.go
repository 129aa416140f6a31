package index

import (
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// The catalog is stored as flat records, so that even 100,000 classes load
// with a handful of allocations. A class's fields, statics and interfaces
// follow those of the class before it.

// text is a range of the "names" section.
type text struct{ At, Len uint32 }

type classRecord struct {
	Addr, Loader                           heap.Addr
	Key                                    uint64
	Size                                   heap.Bytes
	Name                                   text
	Super                                  heap.ClassID
	Fields, Statics, Interfaces            uint32 // how many
	InheritedAt, ElementsAt, Redefinitions int32
	Elem                                   heap.Type
	IsInterface, Estimated, HasHiddenRefs  bool
}

type memberRecord struct {
	Name  text
	Value uint64 // an instance field's offset, or a static's bits
	Type  uint64
}

type catalogRecord struct {
	Info     heap.Info
	Warnings []heap.Warning
	State    []byte
}

func writeCatalog(w *writer, catalog *heap.Catalog) {
	var names []byte
	known := map[string]text{}
	intern := func(name string) text {
		t, ok := known[name]
		if !ok {
			t = text{uint32(len(names)), uint32(len(name))}
			known[name], names = t, append(names, name...)
		}
		return t
	}
	classes := make([]classRecord, len(catalog.Classes))
	var fields, statics []memberRecord
	var interfaces []heap.ClassID
	for i := range catalog.Classes {
		c := &catalog.Classes[i]
		classes[i] = classRecord{
			Addr: c.Addr, Loader: c.Loader, Key: c.Key, Size: c.Size, Name: intern(c.Name), Super: c.Super,
			Fields: uint32(len(c.Fields)), Statics: uint32(len(c.Statics)), Interfaces: uint32(len(c.Interfaces)),
			InheritedAt: int32(c.InheritedAt), ElementsAt: int32(c.ElementsAt), Redefinitions: int32(c.Redefinitions),
			Elem: c.Elem, IsInterface: c.IsInterface, Estimated: c.Estimated, HasHiddenRefs: c.HasHiddenRefs,
		}
		for _, f := range c.Fields {
			fields = append(fields, memberRecord{intern(f.Name), uint64(f.Offset), uint64(f.Type)})
		}
		for _, s := range c.Statics {
			statics = append(statics, memberRecord{intern(s.Name), s.Value.Bits, uint64(s.Value.Type)})
		}
		interfaces = append(interfaces, c.Interfaces...)
	}
	encodeSection(w, "catalog", catalogRecord{catalog.Info, catalog.Warnings, catalog.State})
	writeSection(w, "classes", classes)
	writeSection(w, "fields", fields)
	writeSection(w, "statics", statics)
	writeSection(w, "interfaces", interfaces)
	writeSection(w, "names", names)
}

func readCatalog(f *file) *heap.Catalog {
	names := string(wholeSection[byte](f, "names"))
	name := func(t text) string {
		if uint64(t.At)+uint64(t.Len) > uint64(len(names)) {
			f.condemn()
		}
		return names[t.At:][:t.Len]
	}
	fields := convert(wholeSection[memberRecord](f, "fields"), func(r memberRecord) heap.Field {
		return heap.Field{Name: name(r.Name), Type: heap.Type(r.Type), Offset: int(r.Value)}
	})
	statics := convert(wholeSection[memberRecord](f, "statics"), func(r memberRecord) heap.Static {
		return heap.Static{Name: name(r.Name), Value: heap.Value{Type: heap.Type(r.Type), Bits: r.Value}}
	})
	interfaces := slices.Clone(wholeSection[heap.ClassID](f, "interfaces"))
	classes := convert(wholeSection[classRecord](f, "classes"), func(r classRecord) heap.Class {
		return heap.Class{
			Addr: r.Addr, Loader: r.Loader, Key: r.Key, Size: r.Size, Name: name(r.Name), Super: r.Super,
			Fields: take(f, &fields, r.Fields), Statics: take(f, &statics, r.Statics), Interfaces: take(f, &interfaces, r.Interfaces),
			InheritedAt: int(r.InheritedAt), ElementsAt: int(r.ElementsAt), Redefinitions: int(r.Redefinitions),
			Elem: r.Elem, IsInterface: r.IsInterface, Estimated: r.Estimated, HasHiddenRefs: r.HasHiddenRefs,
		}
	})
	record := decodeSection[catalogRecord](f, "catalog")
	catalog := heap.NewCatalog(record.Info, classes, record.Warnings)
	catalog.State = record.State
	return catalog
}

func convert[From, To any](values []From, f func(From) To) []To {
	converted := make([]To, len(values))
	for i := range values {
		converted[i] = f(values[i])
	}
	return converted
}

// take cuts the first n values off *rest.
func take[T any](f *file, rest *[]T, n uint32) (first []T) {
	if int(n) > len(*rest) {
		f.condemn()
	}
	if n > 0 {
		first, *rest = (*rest)[:n:n], (*rest)[n:]
	}
	return first
}
