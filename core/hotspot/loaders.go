package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// The VM keeps a ClassLoaderData for each loader, and one for each hidden class
// that can be unloaded alone (classfile/classLoaderData.hpp). It holds its
// classes' mirrors, resolved references and modules for as long as its owner is
// alive: the loader, or that one class. So they are references of the owner.
// Only those of the boot loader are roots.

// loaderGraph is what the VM holds on behalf of loaders.
type loaderGraph struct {
	byOwner map[heap.Addr][]heap.Addr
	roots   []heap.Root
}

// markHiddenRefs flags the classes for whose instances [Source.HiddenRefs] can have an answer.
func markHiddenRefs(c *heap.Catalog) {
	for id := range c.Classes {
		class := &c.Classes[id]
		class.HasHiddenRefs = class.Name == heap.ClassClass || class.Name == stackChunkClass ||
			c.Extends(heap.ClassID(id), loaderClass)
	}
}

const loaderClass = "java.lang.ClassLoader"

// HiddenRefs implements [heap.Source]. The result must not be modified.
func (s *Source) HiddenRefs(o heap.Object) []heap.Addr {
	if s.catalog.Class(o.Class).Name == stackChunkClass {
		return s.chunkRefs(o)
	}
	graph, _ := s.loaders() // Roots reports the error
	return graph.byOwner[o.Addr]
}

// allLoaderData returns every ClassLoaderData, the newest first.
func allLoaderData(r *reader) []core.Addr {
	return r.chain(r.static("ClassLoaderDataGraph::_head"), r.offset("ClassLoaderData::_next"))
}

func loaderDataOf(r *reader, klass core.Addr) core.Addr {
	return r.field(klass, "InstanceKlass::_class_loader_data")
}

// readLoaders returns a graph even with an error, which then says why it is incomplete.
func (s *Source) readLoaders() (*loaderGraph, error) {
	r := s.vm.reader()
	mirrors := make(map[core.Addr][]heap.Addr) // by ClassLoaderData
	for id := range s.catalog.Classes {
		if class := &s.catalog.Classes[id]; class.Addr != 0 {
			data := loaderDataOf(r, s.klass(heap.ClassID(id)))
			mirrors[data] = append(mirrors[data], class.Addr)
		}
	}
	g := &loaderGraph{byOwner: make(map[heap.Addr][]heap.Addr)}
	for _, data := range allLoaderData(r) {
		owner, classes, held := s.oopField(r, data, "ClassLoaderData::_class_loader"), mirrors[data], s.loaderHandles(r, data)
		if s.servesOneClass(r, data, owner) {
			if len(classes) == 0 {
				continue
			}
			owner = classes[0]
		}
		if owner != 0 {
			g.byOwner[owner] = append(append(g.byOwner[owner], classes...), held...)
			continue
		}
		g.roots = appendRoots(appendRoots(g.roots, heap.RootClass, classes), heap.RootVM, held)
	}
	return g, r.err
}

// klass returns the address of a class's Klass.
func (s *Source) klass(id heap.ClassID) core.Addr { return s.layout.klassOf(s.catalog.Class(id).Key) }

// servesOneClass reports whether a ClassLoaderData is that of a hidden or anonymous class, and not its loader's own.
func (s *Source) servesOneClass(r *reader, data core.Addr, loader heap.Addr) bool {
	if f, ok := r.lookup("ClassLoaderData::_has_class_mirror_holder", "ClassLoaderData::_is_anonymous"); ok {
		return r.u8(data+f.at) != 0
	}
	if loader == 0 {
		return data != loaderDataOf(r, objectKlass(r))
	}
	at, ok := findField(s.catalog.Classes, loaderClass, "<loader_data>")
	return ok && data != r.ptr(core.Addr(loader)+core.Addr(at))
}

// loaderHandles returns the objects in a ClassLoaderData's list of handles, which the tables omit.
// From JDK 8u152 to 25 it is a chain of chunks, each with 32 references, their count and the link.
func (s *Source) loaderHandles(r *reader, data core.Addr) []heap.Addr {
	const (
		headAt, dependenciesAt = 48, 8
		capacity               = 32
		countAt, nextAt        = capacity * wordSize, (capacity + 1) * wordSize
	)
	var held []heap.Addr
	if !r.has("ClassLoaderData::_klasses") { // JDK 8 keeps the loaders that this one depends on apart
		held = s.appendWideRefs(held, r.pointers(data+dependenciesAt, 1))
	}
	for _, chunk := range r.chain(r.ptr(data+headAt), nextAt) {
		count := r.u32(chunk + countAt)
		if count > capacity {
			r.failf("a class loader's list of handles at %s has an unknown form", chunk)
		}
		held = s.appendWideRefs(held, r.pointers(chunk, int64(count)))
	}
	return held
}
