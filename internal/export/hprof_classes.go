package export

import (
	"context"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

// dumpedClasses returns the classes as a dump has them. Their fields keep the
// offsets that they have in the snapshot.
//
// Fields that the VM injects are left out, as HotSpot leaves them out, but for
// the references of java.lang.Class. A class record has no place for the fields of
// its class object, so those references become statics in angle brackets, and
// what they hold stays reachable.
func dumpedClasses(objects *index.Objects) *heap.Catalog {
	h := objects.Heap()
	classes, totals := slices.Clone(h.Classes), objects.Totals()
	var spare heap.Addr
	for id := range classes {
		class := &classes[id]
		class.Fields = slices.DeleteFunc(slices.Clone(class.Fields), func(f heap.Field) bool {
			return strings.HasPrefix(f.Name, "<") && (f.Type != heap.Ref || class.Name != heap.ClassClass)
		})
		if mirror, ok := h.Find(class.Addr); ok {
			class.Statics = slices.Concat(class.Statics, mirrorReferences(h, mirror, class.Loader))
		}
		if class.Addr == 0 && totals[id].Count > 0 {
			spare = nextSpare(objects, spare)
			class.Addr = spare
		}
	}
	return heap.NewCatalog(h.Info, classes, nil)
}

func mirrorReferences(h *heap.Heap, mirror heap.Object, loader heap.Addr) (statics []heap.Static) {
	for _, field := range h.Fields(mirror.Class) {
		if value := h.Read(mirror, field); value.Addr() != 0 && value.Addr() != loader {
			statics = append(statics, heap.Static{Name: "<" + strings.Trim(field.Name, "<>") + ">", Value: value})
		}
	}
	return statics
}

// nextSpare returns the next address after the given one that no object has.
func nextSpare(objects *index.Objects, addr heap.Addr) heap.Addr {
	for {
		if addr += heap.WordSize; objects.Node(addr) == heap.NoNode {
			return addr
		}
	}
}

// dumpedRoots returns the roots that are objects. The frames of parked virtual
// threads have no place in HPROF, so what they hold becomes a root, as in a dump of JDK 25.
func dumpedRoots(ctx context.Context, objects *index.Objects) (*heap.Roots, error) {
	source, h := objects.Source(), objects.Heap()
	found, err := source.Roots(ctx)
	if err != nil {
		return nil, err
	}
	roots := &heap.Roots{Roots: slices.Clone(found.Roots), Threads: found.Threads, Frames: found.Frames, Warnings: slices.Clone(found.Warnings)}
	objects.Instances(h.Exactly(h.Named("jdk.internal.vm.StackChunk")...)).Iterate(func(chunk uint32) bool {
		for _, addr := range source.HiddenRefs(objects.Object(heap.Node(chunk))) {
			roots.Roots = append(roots.Roots, heap.Root{Addr: addr, Kind: heap.RootUnknown, Thread: -1, Frame: -1})
		}
		return true
	})
	roots.Roots = slices.DeleteFunc(roots.Roots, func(r heap.Root) bool { return objects.Node(r.Addr) == heap.NoNode })
	return roots, nil
}
