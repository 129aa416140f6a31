// Package hotspot reads the heap of a HotSpot JVM from the memory of its
// process. It is led by the tables in which the JVM describes itself, so it
// needs neither a JVM nor knowledge of the particular build.
//
// It reads JDK 8 to 25 on Linux x86-64, with the Serial, Parallel, G1, Z,
// Shenandoah and Epsilon collectors. Where the memory comes from is left to
// package core, and the pass over the objects to the caller.
package hotspot

import (
	"context"
	"fmt"
	"sync"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// Options say where to find what a core omits. That is libjvm.so for JDK 8,
// and nothing for a later JDK with its default settings. The path that the core
// records is tried first, and a file is used only if it is of the same build.
type Options struct {
	Sysroot  string // a folder that stands for the root of the JVM's machine
	JavaHome string // a copy of the JDK

	// Catalog, if set, is that of an earlier Source of the same memory. The classes are then not read again.
	Catalog *heap.Catalog
}

// Source is the heap of a JVM. A [heap.Place] in it is an address.
type Source struct {
	vm    *vm
	files *core.Fallback // nil unless the memory is a core

	flags      flags
	layout     layout
	encoding   heap.Encoding
	collector  collector
	collecting bool // the JVM was in a collection's pause

	catalog *heap.Catalog
	shapes  *shapeTable

	survey  func() (*survey, error)
	loaders func() (*loaderGraph, error)
}

var _ heap.Source = (*Source)(nil)

// Open reads the JVM's tables, its classes and the bounds of its heap, but
// passes over no objects. The memory must stay valid until [Source.Close].
func Open(ctx context.Context, mem core.Memory, options Options) (*Source, error) {
	s := &Source{}
	if file, ok := mem.(*core.File); ok {
		s.files = file.WithFiles(options.places)
		mem = s.files
	}
	s.survey = sync.OnceValues(s.surveyHeap)
	s.loaders = sync.OnceValues(s.readLoaders)
	err := mapped.Guard(func() error {
		err := s.open(ctx, mem, options.Catalog)
		if err != nil && ctx.Err() == nil {
			return explain(mem, err)
		}
		return err
	})
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Source) open(ctx context.Context, mem core.Memory, known *heap.Catalog) (err error) {
	if s.vm, err = findVM(mem); err != nil {
		return err
	}
	r := s.vm.reader()
	s.flags = readFlags(r)
	universe := r.static("Universe::_collectedHeap")
	if universe == 0 {
		r.failf("the JVM had not yet made its heap")
	}
	if s.collector = findCollector(r, s.flags, universe); r.err != nil {
		return r.err
	}
	s.layout, s.encoding = readLayout(r, s.flags), readEncoding(r, s.flags)
	s.encoding.Resolve = s.collector.resolve
	s.collecting = r.u8(universe+r.offset("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active")) != 0
	if r.err != nil {
		return fmt.Errorf("read the JVM's settings: %w", r.err)
	}
	if known != nil {
		return s.reopen(r, known)
	}
	return s.readCatalog(ctx, r)
}

// hasForwardedMarks is the [heap.Catalog.State] of a heap whose references
// cannot be read without its survey. Any other has none.
const hasForwardedMarks = "forwarded"

// readCatalog goes in the order of need. The sizes of classes let the heap be
// surveyed, the survey says whether objects have moved, and only then can the
// references that classes hold be read.
func (s *Source) readCatalog(ctx context.Context, r *reader) error {
	list, err := s.readClasses(ctx)
	if err != nil {
		return fmt.Errorf("read the JVM's classes: %w", err)
	}
	s.shapes = s.newShapeTable(r, list.classes)
	found, err := s.followMoves()
	if err != nil {
		return err
	}
	if err := list.readReferences(); err != nil {
		return fmt.Errorf("read the JVM's classes: %w", err)
	}
	info := s.readInfo(r)
	info.Spaces = found.spaces
	s.catalog = heap.NewCatalog(info, list.classes, append(found.warnings, list.warnings()...))
	markHiddenRefs(s.catalog)
	if found.forwarded {
		s.catalog.State = []byte(hasForwardedMarks)
	}
	return r.err
}

func (s *Source) reopen(r *reader, known *heap.Catalog) error {
	s.catalog, s.shapes = known, s.newShapeTable(r, known.Classes)
	if string(known.State) == hasForwardedMarks {
		_, err := s.followMoves()
		r.fail(err)
	}
	return r.err
}

// Close releases the files that Open found. It leaves the memory alone.
func (s *Source) Close() error {
	if s.files == nil {
		return nil
	}
	return s.files.Close()
}

// Catalog implements [heap.Source].
func (s *Source) Catalog() *heap.Catalog { return s.catalog }

// Encoding implements [heap.Source].
func (s *Source) Encoding() *heap.Encoding { return &s.encoding }

// Spans implements [heap.Source].
func (s *Source) Spans() ([]heap.Span, error) {
	found, err := s.survey()
	if err != nil {
		return nil, err
	}
	return found.spans, nil
}

// Window implements [heap.Source].
func (s *Source) Window(at, end heap.Place, buf *[]byte) ([]byte, error) {
	return s.vm.mem.Window(core.Addr(at), core.Addr(end), buf)
}

// Peek implements [heap.Source].
func (s *Source) Peek(at heap.Place) ([heap.WordSize]byte, error) {
	return s.vm.mem.Peek(core.Addr(at))
}
