package hprof

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/scan"
)

// rootKind returns the kind of root that a sub-record states, if any.
func rootKind(tag byte) (heap.RootKind, bool) {
	switch tag {
	case subRootThread:
		return heap.RootThread, true
	case subRootJavaFrame:
		return heap.RootLocal, true
	case subRootJNILocal:
		return heap.RootJNILocal, true
	case subRootNativeStack, subRootThreadBlock:
		return heap.RootStack, true
	case subRootStickyClass:
		return heap.RootClass, true
	case subRootJNIGlobal:
		return heap.RootJNIGlobal, true
	case subRootMonitor, subRootJNIMonitor:
		return heap.RootMonitor, true
	case subRootInternedString, subRootFinalizing, subRootDebugger, subRootReferenceCleanup, subRootVMInternal:
		return heap.RootVM, true
	case subRootUnknown:
		return heap.RootUnknown, true
	default:
		return 0, false
	}
}

// Roots implements [heap.Source]. It passes over the heap, since roots can lie anywhere in it.
//
// In a dump that is cut off or is by the Serviceability Agent, the boot loader's
// classes are roots. If it is cut off before its threads, so are all thread objects.
func (s *Source) Roots(ctx context.Context) (*heap.Roots, error) {
	return mapped.Guarded(func() (*heap.Roots, error) {
		var records []heap.Place
		_, err := s.notes(ctx, "finding roots",
			func(record []byte) bool { _, ok := rootKind(record[0]); return ok },
			func(at heap.Place) error { records = append(records, at); return nil })
		if err != nil {
			return nil, err
		}
		o, err := readOutline(ctx, s.data, s.file, true)
		if err != nil {
			return nil, err
		}
		roots := &heap.Roots{Roots: make([]heap.Root, 0, len(records))}
		threads := s.readThreads(roots, records, newStackReader(o))
		for _, at := range records {
			if root := s.readRoot(s.data[at:], roots, threads); root.Addr != 0 {
				roots.Roots = append(roots.Roots, root)
			}
		}
		return roots, s.addSubstitutes(ctx, roots)
	})
}

// readThreads adds the threads and their frames, and returns their positions by serial.
func (s *Source) readThreads(roots *heap.Roots, records []heap.Place, stacks *stackReader) map[uint32]int32 {
	threads := map[uint32]int32{}
	for _, at := range records {
		b := s.data[at:]
		if b[0] != subRootThread {
			continue
		}
		serial, trace := be32(b[1+s.ids:]), be32(b[5+s.ids:])
		if _, known := threads[serial]; !known {
			threads[serial] = int32(len(roots.Threads))
			thread := stacks.thread(trace)
			thread.Addr = heap.Addr(s.ids.id(b[1:]))
			roots.Threads = append(roots.Threads, thread)
		}
	}
	roots.Frames = stacks.frames
	return threads
}

func (s *Source) readRoot(b []byte, roots *heap.Roots, threads map[uint32]int32) heap.Root {
	root := heap.Root{Addr: heap.Addr(s.ids.id(b[1:])), Thread: -1, Frame: -1}
	root.Kind, _ = rootKind(b[0])
	hasDepth := b[0] == subRootJavaFrame || b[0] == subRootJNILocal || b[0] == subRootJNIMonitor
	if !hasDepth && root.Kind != heap.RootThread && root.Kind != heap.RootStack {
		return root
	}
	thread, known := threads[be32(b[1+s.ids:])]
	if !known {
		return root
	}
	root.Thread = thread
	if hasDepth {
		if depth := be32(b[5+s.ids:]); int(depth) < len(roots.Threads[thread].Frames) {
			root.Frame = int32(depth)
		}
	}
	return root
}

func (s *Source) addSubstitutes(ctx context.Context, roots *heap.Roots) error {
	cut := s.facts.Cut != 0
	if !cut && s.facts.Producer != bySA {
		return nil
	}
	s.addBootClasses(roots)
	switch {
	case !cut:
		roots.Warnings = append(roots.Warnings, heap.Warnf(
			"the Serviceability Agent records no local variables, so objects that only a stack holds have no path from a root"))
	case len(roots.Threads) == 0:
		roots.Warnings = append(roots.Warnings, heap.Damagef(
			"the dump ends before its GC roots; the boot loader's classes and the thread objects stand in for them"))
		return s.addThreadObjects(ctx, roots)
	}
	return nil
}

func (s *Source) addBootClasses(roots *heap.Roots) {
	listed := map[heap.Addr]bool{0: true}
	for _, root := range roots.Roots {
		if root.Kind == heap.RootClass {
			listed[root.Addr] = true
		}
	}
	for id := range s.catalog.Classes {
		if class := &s.catalog.Classes[id]; class.Loader == 0 && !listed[class.Addr] {
			roots.Roots = append(roots.Roots, heap.Root{Addr: class.Addr, Thread: -1, Frame: -1, Kind: heap.RootClass})
		}
	}
}

func (s *Source) addThreadObjects(ctx context.Context, roots *heap.Roots) error {
	_, err := scan.Run(ctx, s, scan.Job[[]heap.Header]{
		Task:  "finding threads",
		Want:  s.catalog.Subtypes(s.catalog.Named("java.lang.Thread")...),
		Begin: func(found *[]heap.Header, _ int) { *found = (*found)[:0] },
		Visit: func(found *[]heap.Header, b scan.Batch) { *found = append(*found, b.Headers...) },
		Commit: func(found *[]heap.Header, _ scan.Chunk) error {
			for _, h := range *found {
				roots.Roots = append(roots.Roots, heap.Root{Addr: h.Addr, Thread: int32(len(roots.Threads)), Frame: -1, Kind: heap.RootThread})
				roots.Threads = append(roots.Threads, heap.Thread{Addr: h.Addr, Note: "the dump ends before it says which stack is this thread's"})
			}
			return nil
		},
	})
	return err
}
