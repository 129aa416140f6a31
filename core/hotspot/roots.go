package hotspot

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// Roots implements [heap.Source]. A set of roots that cannot be read costs a warning.
func (s *Source) Roots(ctx context.Context) (*heap.Roots, error) {
	return mapped.Guarded(func() (*heap.Roots, error) {
		out := &heap.Roots{}
		if err := s.threads(ctx, out); err != nil {
			return nil, err
		}
		missing := func(what string, err error) {
			if err != nil {
				out.Warnings = append(out.Warnings, heap.Damagef("%s are missing, so live objects may seem unreachable (%v)", what, err))
			}
		}
		loaders, err := s.loaders()
		out.Roots = append(out.Roots, loaders.roots...)
		missing("references from class loaders to their classes", err)

		r := s.vm.reader()
		out.Roots = appendRoots(out.Roots, heap.RootJNIGlobal, s.jniGlobals(r))
		missing("the global references of native code", r.err)

		r = s.vm.reader()
		out.Roots = appendRoots(out.Roots, heap.RootVM, s.vmGlobals(r))
		missing("the VM's own roots", r.err)
		return out, ctx.Err()
	})
}

// appendRoots appends roots that belong to no thread.
func appendRoots(roots []heap.Root, kind heap.RootKind, objects []heap.Addr) []heap.Root {
	for _, addr := range objects {
		roots = append(roots, heap.Root{Addr: addr, Kind: kind, Thread: -1, Frame: -1})
	}
	return roots
}

const jniGlobalHandles = "JNIHandles::_global_handles"

func (s *Source) jniGlobals(r *reader) []heap.Addr {
	if _, ok := r.types["OopStorage"]; !ok {
		return s.handleBlockRefs(r, r.static(jniGlobalHandles))
	}
	return s.storageRefs(r, r.static(jniGlobalHandles))
}

// vmGlobals returns what the VM holds for its own use. Up to JDK 11 that is in static
// variables, of which the tables give most. Later it is in storages.
func (s *Source) vmGlobals(r *reader) []heap.Addr {
	const basicTypes = 15 // the length of Universe::_mirrors
	var refs []heap.Addr
	for _, name := range slices.Sorted(maps.Keys(r.fields)) {
		if f := r.fields[name]; f.static && (f.typeName == "oop" || f.typeName == "objArrayOop") {
			count := int64(1)
			if name == "Universe::_mirrors[0]" {
				count = basicTypes
			}
			refs = s.appendWideRefs(refs, r.pointers(f.at, count))
		}
	}
	if r.has("Universe::_mirrors[0]") {
		return refs
	}
	jni := r.static(jniGlobalHandles)
	for _, storage := range findStorages(r, jni) {
		if storage != jni && !strings.Contains(storageName(r, storage), "Weak") {
			refs = append(refs, s.storageRefs(r, storage)...)
		}
	}
	return refs
}
