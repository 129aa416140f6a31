package sagen

import "github.com/heapscan/heapscan/heap"

type root struct {
	heap.Root
	slot slot
}

// Root makes each of the references a JNI global root.
func (b *Builder) Root(references ...any) { b.RootAs(heap.RootJNIGlobal, references...) }

// RootAs adds roots that belong to no thread. HPROF keeps the kinds class, JNI
// global and monitor, and makes any other unknown.
func (b *Builder) RootAs(kind heap.RootKind, references ...any) {
	b.addRoots(heap.Root{Kind: kind, Thread: -1, Frame: -1}, references)
}

func (b *Builder) addRoots(r heap.Root, references []any) {
	for _, reference := range references {
		s := b.slot(heap.Ref, reference)
		b.roots = append(b.roots, root{r, s})
	}
}

// Thread is a live thread of a [Builder]. Its object is a root.
type Thread struct {
	Object *Object

	index  int32
	frames []heap.Frame
}

// Thread starts a runnable java.lang.Thread with an empty stack.
func (b *Builder) Thread(name string) *Thread {
	const normalPriority, aliveAndRunnable = 5, 5
	return b.Start(b.Lookup("java.lang.Thread").New(
		"name", name, "priority", normalPriority, "threadStatus", aliveAndRunnable, "tid", len(b.threads)+1))
}

// Start makes a live thread of any object.
func (b *Builder) Start(object *Object) *Thread {
	t := &Thread{Object: object, index: int32(len(b.threads))}
	b.threads = append(b.threads, t)
	return t
}

// Frame adds the caller of the frames so far, with its locals. The class is
// defined if need be, and the source file is named after it. A negative line
// marks a native method.
func (t *Thread) Frame(class, method string, line int, locals ...any) *Thread {
	simple := (&heap.Class{Name: t.Object.Class.b.Lookup(class).Name}).SimpleName()
	t.frames = append(t.frames, heap.Frame{
		Class: class, Method: method, File: simple + ".java", Line: int32(max(line, 0)), Native: line < 0,
	})
	return t.Hold(heap.RootLocal, locals...)
}

// Hold adds roots of kind local or JNI local to the frame added last, or of kind stack to the thread.
func (t *Thread) Hold(kind heap.RootKind, references ...any) *Thread {
	r := heap.Root{Kind: kind, Thread: t.index, Frame: int32(len(t.frames)) - 1}
	if kind == heap.RootStack {
		r.Frame = -1
	}
	t.Object.Class.b.addRoots(r, references)
	return t
}

func (b *Builder) describeRoots() *heap.Roots {
	roots := &heap.Roots{}
	numbers := map[heap.Frame]int32{}
	for _, t := range b.threads {
		thread := heap.Thread{Addr: t.Object.Addr}
		for _, frame := range t.frames {
			if _, known := numbers[frame]; !known {
				numbers[frame] = int32(len(roots.Frames))
				roots.Frames = append(roots.Frames, frame)
			}
			thread.Frames = append(thread.Frames, numbers[frame])
		}
		roots.Threads = append(roots.Threads, thread)
	}
	for _, r := range b.roots {
		r.Addr = r.slot.value().Addr()
		roots.Roots = append(roots.Roots, r.Root)
	}
	for _, c := range b.classes {
		if c.loader == nil && !b.options.NoClassRoots {
			roots.Roots = append(roots.Roots, heap.Root{Addr: c.Addr, Kind: heap.RootClass, Thread: -1, Frame: -1})
		}
	}
	return roots
}
