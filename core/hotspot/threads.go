package hotspot

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

var errNoRegisters = errors.New("it was running, and the core lacks its registers")

// threadList gathers the threads, and the roots that they hold.
//
// The roots in stacks are conservative: any word that may be a reference is
// taken for one. The VM's exact maps exist only for threads at a safepoint.
type threadList struct {
	*unwinder
	s   *Source
	out *heap.Roots

	frames  map[position]int32 // into out.Frames
	numbers map[heap.Frame]int32
	listed  map[heap.Addr]bool // the virtual threads that were found mounted
	refs    []heap.Addr        // scratch
	held    map[heap.Addr]bool // the classes that the current thread is known to hold
	partial int                // threads whose roots are incomplete
}

// threads adds the threads, and the roots that they hold.
func (s *Source) threads(ctx context.Context, out *heap.Roots) error {
	r := s.vm.reader()
	all := r.javaThreads()
	if r.err != nil {
		return fmt.Errorf("read the JVM's threads: %w", r.err)
	}
	l := &threadList{
		unwinder: s.newUnwinder(r), s: s, out: out, frames: map[position]int32{},
		numbers: map[heap.Frame]int32{}, listed: map[heap.Addr]bool{}, held: map[heap.Addr]bool{},
	}
	for _, thread := range all {
		if err := ctx.Err(); err != nil {
			return err
		}
		l.addPlatformThread(thread)
	}
	if l.partial > 0 {
		out.Warnings = append(out.Warnings, heap.Damagef(
			"a part of some stacks is missing, so live objects may seem unreachable (threads affected: %d)", l.partial))
	}
	return l.addUnmounted(ctx)
}

// begin adds a thread, to which the frames and roots that follow belong.
func (l *threadList) begin(object heap.Addr) {
	l.out.Threads = append(l.out.Threads, heap.Thread{Addr: object})
	l.root(heap.RootThread, -1, object)
	clear(l.held)
}

func (l *threadList) current() *heap.Thread { return &l.out.Threads[len(l.out.Threads)-1] }

func (l *threadList) root(kind heap.RootKind, frame int, objects ...heap.Addr) {
	for _, addr := range objects {
		if addr != 0 {
			l.out.Roots = append(l.out.Roots, heap.Root{Addr: addr, Kind: kind, Thread: int32(len(l.out.Threads) - 1), Frame: int32(frame)})
		}
	}
}

func (l *threadList) addPlatformThread(thread core.Addr) {
	r := l.r
	r.err = nil
	object := l.s.oopField(r, thread, "JavaThread::_threadObj")
	t, registers := l.decode(thread)

	// A virtual thread's frames lie on top of those of the thread that carries it.
	var carried []activation
	virtual, isMounted := l.mountedOn(thread, object)
	if isMounted && t.mounted > 0 {
		carried, t.activations = t.activations[:t.mounted], t.activations[t.mounted:]
	}
	l.begin(object)
	l.addJNILocals(thread, t.wrappers)
	for _, word := range registers {
		l.root(heap.RootStack, -1, l.s.appendPossibleRefs(nil, word)...)
	}
	l.addTrace(t)
	if carried != nil {
		l.listed[virtual.Addr] = true
		l.begin(virtual.Addr)
		l.addTrace(trace{activations: carried})
		if t.frozen {
			l.addChunks(virtual)
		}
		l.checkWhole()
	}
	if registers != nil && t.err == nil {
		l.current().Note = "it was running Java code, so its innermost frames are approximate"
	}
}

// addJNILocals adds the local references of a thread's native code. Those of
// code that has called Java code are set aside in the wrapper of that call, and
// those from before PushLocalFrame are linked from the later ones. The tables
// omit both links (runtime/javaCalls.hpp, runtime/jniHandles.hpp).
func (l *threadList) addJNILocals(thread core.Addr, wrappers []core.Addr) {
	const handlesBeforeAnchor, outerAfterNext = 3 * wordSize, 2 * wordSize
	r := l.r
	add := func(link core.Addr) {
		for _, block := range r.chain(r.ptr(link), r.offset("JNIHandleBlock::_next")+outerAfterNext) {
			l.root(heap.RootJNILocal, -1, l.s.handleBlockRefs(r, block)...)
		}
		r.err = nil // a thread that is starting or ending may have none
	}
	add(thread + r.offset("JavaThread::_active_handles"))
	for _, wrapper := range wrappers {
		add(wrapper + r.offset("JavaCallWrapper::_anchor") - handlesBeforeAnchor)
	}
}

// decode returns the stack of a thread, with its registers if it was running Java code.
func (l *threadList) decode(thread core.Addr) (t trace, registers []uint64) {
	r := l.r
	stack := core.Range{End: r.field(thread, "JavaThread::_stack_base")}
	stack.Start = stack.End - r.field(thread, "JavaThread::_stack_size")
	top := l.anchored(thread + r.offset("JavaThread::_anchor"))
	inJava := int64(r.u32(thread+r.offset("JavaThread::_thread_state"))) == r.constant("_thread_in_Java")
	if r.err != nil {
		l.partial++
		t.err, r.err = r.err, nil
		return t, nil
	}
	if stack.Contains(top.sp) {
		// A thread in Java code may not have finished leaving it.
		if t = l.unwind(top, stack.End, false); t.err == nil || !inJava {
			return t, nil
		}
	} else if !inJava {
		return t, nil
	}

	// A thread's number differs inside a container, but its stack does not.
	p := l.s.vm.mem.Process()
	i := slices.IndexFunc(p.Threads, func(t core.Thread) bool { return stack.Contains(core.Addr(t.Registers[p.Arch.SP])) })
	if i < 0 {
		return trace{rest: stack, err: errNoRegisters}, nil
	}
	registers = p.Threads[i].Registers
	register := func(i int) core.Addr { return core.Addr(registers[i]) }
	top = frame{sp: register(p.Arch.SP) &^ (wordSize - 1), fp: register(p.Arch.FP), pc: register(p.Arch.PC)}
	top.running, top.bytecode = true, register(bytecodeRegister)
	return l.search(top, stack.End), registers
}

// addTrace adds frames to the current thread, with what they hold.
func (l *threadList) addTrace(t trace) {
	for _, a := range t.activations {
		l.addActivation(a)
	}
	if t.err != nil {
		l.current().Note = fmt.Sprintf("the rest of its stack cannot be decoded: %v", t.err)
	}
	p := l.s.vm.mem.Process()
	for _, part := range append(p.HeldWithin(t.skipped), p.HeldWithin(t.rest)...) {
		l.root(heap.RootStack, -1, l.scan(part, true, core.Range{})...)
	}
}

// addActivation adds a frame for each method of an activation. They share its
// slots, so what is no known local of any goes to the outermost.
func (l *threadList) addActivation(a activation) {
	thread := l.current()
	var claimed []heap.Addr
	for _, s := range a.scopes {
		from := len(claimed)
		for _, offset := range s.locals {
			claimed = l.s.appendSlotRefs(claimed, l.r.bytes((a.sp+offset)&^(wordSize-1), wordSize), true)
		}
		slices.Sort(claimed[from:])
		claimed = claimed[:from+len(slices.Compact(claimed[from:]))]
		l.root(heap.RootLocal, len(thread.Frames), claimed[from:]...)
		thread.Frames = append(thread.Frames, l.number(s.position))
		l.holdClass(s.method)
	}
	slices.Sort(claimed)
	l.root(heap.RootLocal, len(thread.Frames)-1, slices.DeleteFunc(l.scan(a.slots, a.compressed, a.bookkeeping), func(addr heap.Addr) bool {
		_, found := slices.BinarySearch(claimed, addr)
		return found
	})...)
}

// holdClass records that a class cannot be unloaded while one of its methods runs.
func (l *threadList) holdClass(method core.Addr) {
	if class := l.classes[l.methods[method].klass]; class.Loader != 0 && !l.held[class.Addr] {
		l.held[class.Addr] = true
		l.root(heap.RootStack, -1, class.Addr)
	}
}

// scan returns the objects that slots outside skipped may hold, each once.
// The result is valid until the next call.
func (l *threadList) scan(slots core.Range, compressed bool, skipped core.Range) []heap.Addr {
	refs := l.refs[:0]
	for _, part := range slots.Without(skipped) {
		refs = l.s.appendSlotRefs(refs, l.r.bytes(part.Start, part.Len()), compressed)
	}
	if l.r.err != nil {
		l.partial, l.r.err = l.partial+1, nil
	}
	slices.Sort(refs)
	l.refs = slices.Compact(refs)
	return l.refs
}

// appendSlotRefs appends what some slots of a stack may hold. Unless they can
// hold compressed references, a number is not taken for one.
func (s *Source) appendSlotRefs(refs []heap.Addr, slots []byte, compressed bool) []heap.Addr {
	for ; len(slots) >= wordSize; slots = slots[wordSize:] {
		word, known := binary.LittleEndian.Uint64(slots), len(refs)
		if refs = s.appendPossibleRefs(refs, word); !compressed && s.encoding.RefWidth < wordSize && len(refs) > known {
			if refs[known] == s.wideRef(core.Addr(word)) {
				known++
			}
			refs = refs[:known]
		}
	}
	return refs
}

// number returns the index in [heap.Roots.Frames] of a position.
func (l *threadList) number(at position) int32 {
	n, known := l.frames[at]
	if known {
		return n
	}
	m := l.methods[at.method]
	f := heap.Frame{Class: l.classes[m.klass].Name, Method: m.name, File: l.r.sourceFile(m), Native: m.access&accNative != 0}
	if !f.Native && at.bytecode != unknownBytecode {
		f.Line = l.r.line(m, at.bytecode)
	}
	l.r.err = nil // the frame is of use without its file and line
	if n, known = l.numbers[f]; !known {
		n, l.out.Frames = int32(len(l.out.Frames)), append(l.out.Frames, f)
	}
	l.frames[at], l.numbers[f] = n, n
	return n
}
