package hotspot

import (
	"errors"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// frame is the registers that identify one frame of a stack.
type frame struct {
	sp, fp, pc core.Addr

	running  bool      // pc need not be a return address that the compiler recorded
	bytecode core.Addr // of a running interpreter
}

// activation is one frame of Java code, decoded.
type activation struct {
	scopes []scope
	sp     core.Addr
	// slots are its part of the stack, with the registers that stubs saved for it.
	slots core.Range
	// bookkeeping is the slots in which the interpreter keeps what is not the program's.
	bookkeeping core.Range
	// compressed is set if the slots can hold compressed references.
	compressed bool
}

// trace is a decoded stack.
type trace struct {
	activations []activation // innermost first
	// mounted is how many of them belong to a continuation that the rest carry.
	mounted int
	// frozen is set if the outer frames of that continuation are in the heap.
	frozen bool

	wrappers []core.Addr // the JavaCallWrapper of each call from native code

	skipped core.Range // the part of the stack before the first frame that could be decoded
	rest    core.Range // the part after the last
	err     error      // why not
	inexact bool       // a return address is not one that the compiler recorded
}

// unwinder decodes stacks, as runtime/frame.cpp does inside the VM.
type unwinder struct {
	r       *reader
	code    *codeCache
	classes map[core.Addr]*heap.Class // by Klass
	methods map[core.Addr]*method
	sites   map[core.Addr]site // by return address

	bytecodeBelowFP core.Addr
	broken          error // why the code cache cannot be read
}

func (s *Source) newUnwinder(r *reader) *unwinder {
	u := &unwinder{
		r: r, code: readCodeCache(r), bytecodeBelowFP: bytecodeBelowFP,
		classes: map[core.Addr]*heap.Class{}, methods: map[core.Addr]*method{}, sites: map[core.Addr]site{},
	}
	u.broken, r.err = r.err, nil
	if !r.has("CodeCache::_heaps") {
		u.bytecodeBelowFP = bytecodeBelowFPJDK8
	}
	for id := range s.catalog.Classes {
		u.classes[s.klass(heap.ClassID(id))] = &s.catalog.Classes[id]
	}
	return u
}

// method returns the Method at an address. If there is none, the reader fails.
func (u *unwinder) method(at core.Addr) *method {
	m := u.methods[at]
	if m == nil {
		if m = u.r.method(at); u.classes[m.klass] == nil {
			u.r.failf("there is no method at %s", at)
		}
		if u.r.err == nil {
			u.methods[at] = m
		}
	}
	return m
}

// anchored returns the frame in which a thread left Java code, from a JavaFrameAnchor.
// Its sp is zero if there is none.
func (u *unwinder) anchored(anchor core.Addr) frame {
	r := u.r
	f := frame{
		sp: r.field(anchor, "JavaFrameAnchor::_last_Java_sp"),
		fp: r.field(anchor, "JavaFrameAnchor::_last_Java_fp"),
		pc: r.field(anchor, "JavaFrameAnchor::_last_Java_pc"),
	}
	if f.sp != 0 && f.pc == 0 {
		f.pc = r.ptr(f.sp - returnBelowSP)
	}
	return f
}

// caller returns the frame whose stack pointer was sp when it made a call.
func (u *unwinder) caller(sp core.Addr) frame {
	return frame{sp: sp, fp: u.r.ptr(sp - linkBelowSP), pc: u.r.ptr(sp - returnBelowSP)}
}

// walk is the decoding of one stack, or of one chunk of a stack in the heap.
type walk struct {
	*unwinder
	trace
	// In a chunk, which the collector moves, pointers into the stack count words from where they are used.
	inChunk bool
}

// unwind decodes the frames from f up to the end of a thread's stack, or of a chunk's.
// Each frame lies above the one before, so it ends. It leaves the reader without an error.
func (u *unwinder) unwind(f frame, end core.Addr, inChunk bool) trace {
	u.r.fail(u.broken)
	w := walk{unwinder: u, trace: trace{rest: core.Range{Start: f.sp, End: end}}, inChunk: inChunk}
	if inChunk {
		w.rest.Start -= linkBelowSP // compiled code may keep a reference in that register
	}
	for f.sp != 0 && u.r.err == nil {
		if inChunk && u.code.interpreter.Contains(f.pc) {
			link := f.sp - linkBelowSP
			f.fp = link + u.r.ptr(link)*wordSize
		}
		next := w.step(f)
		if inChunk && max(w.rest.Start, next.sp+linkBelowSP) >= end {
			break
		}
		if next.sp != 0 && (next.sp <= f.sp || next.sp > end || next.sp%wordSize != 0) {
			u.r.failf("the caller of the frame at %s is not on the stack", f.sp)
		}
		f = next
	}
	if w.err, u.r.err = u.r.err, nil; w.err == nil {
		w.rest = core.Range{}
	}
	return w.trace
}

// step decodes one frame and returns its caller, whose sp is zero if there is none.
func (w *walk) step(f frame) frame {
	r := w.r
	if f.pc == w.code.callStub {
		wrapper := r.ptr(f.fp - wrapperBelowFP)
		w.wrappers = append(w.wrappers, wrapper)
		return w.leaveJava(wrapper + r.offset("JavaCallWrapper::_anchor"))
	}
	if w.code.interpreter.Contains(f.pc) {
		return w.interpreted(f)
	}
	switch b := w.code.blobAt(f.pc); {
	case b == nil:
		r.failf("the code at %s is not the JVM's", f.pc)
	case b.method != 0:
		return w.compiled(f, b)
	case isUpcall(b) && r.has("UpcallStub::_frame_data_offset"):
		data := f.sp + core.Addr(r.i32(b.at+r.offset("UpcallStub::_frame_data_offset")))
		return w.leaveJava(data + r.offset("UpcallStub::FrameData::jfa"))
	case b.frameSize > 0 && !isUpcall(b):
		return w.caller(f.sp + b.frameSize)
	case strings.Contains(b.name, "continuation") && len(w.activations) > 0:
		// Frames that are still in the heap are thawed when this stub is returned to.
		// The frame pointer is that of the frame that entered the continuation.
		w.frozen = w.frozen || w.mounted == 0
		return w.leaveContinuation(f)
	default:
		r.failf("the stub %q has no frame of a known size", b.name)
	}
	return frame{}
}

// isUpcall reports whether a blob is the stub by which a foreign function calls Java code.
func isUpcall(b *blob) bool { return strings.HasPrefix(strings.ToLower(b.name), "upcall") }

// leaveJava steps over frames of C code, to the Java code that called those.
func (w *walk) leaveJava(anchor core.Addr) frame {
	if anchor <= w.rest.Start || anchor >= w.rest.End {
		w.r.failf("a call from native code left no record on the stack")
	}
	f := w.anchored(anchor)
	if w.r.err == nil && w.rest.Contains(f.sp) {
		w.rest.Start = f.sp
	}
	return f
}

func (w *walk) leaveContinuation(f frame) frame {
	if w.mounted == 0 {
		w.mounted = len(w.activations)
	}
	if w.rest.Contains(f.fp) {
		w.rest.Start = f.fp
	}
	return w.caller(f.fp + linkBelowSP)
}

func (w *walk) interpreted(f frame) frame {
	r := w.r
	if f.fp < f.sp || f.fp >= w.rest.End {
		r.failf("the interpreted frame at %s has no frame pointer", f.sp)
	}
	at := position{method: r.ptr(f.fp - methodBelowFP), bytecode: unknownBytecode}
	m, slot := w.method(at.method), f.fp-w.bytecodeBelowFP
	for _, bytecode := range []core.Addr{r.ptr(slot), f.bytecode} {
		if m.bytecodes.Contains(bytecode) {
			at.bytecode = int32(bytecode - m.bytecodes.Start)
		}
	}
	// The locals lie above the return address, with the first at the top.
	// From JDK 21 their pointer counts words from the frame pointer.
	firstLocal := r.ptr(slot + wordSize)
	if firstLocal < f.fp {
		firstLocal = f.fp + firstLocal*wordSize
	}
	w.add(activation{scopes: []scope{{position: at}}, bookkeeping: core.Range{Start: slot, End: f.fp + linkBelowSP}, compressed: w.inChunk}, firstLocal+wordSize)

	next := w.caller(f.fp + linkBelowSP)
	switch senderSP := r.ptr(f.fp - senderSPBelowFP); {
	case w.code.interpreter.Contains(next.pc): // it is found by its frame pointer
	case w.inChunk:
		next.sp = f.fp + senderSP*wordSize
	default:
		next.sp = senderSP
	}
	return next
}

func (w *walk) compiled(f frame, b *blob) frame {
	if slices.Contains(b.deoptHandlers[:], f.pc) {
		f.pc = w.r.ptr(f.sp + b.originalPC)
	}
	m := w.method(b.method)
	if w.r.err == nil && m.name == "enterSpecial" && w.classes[m.klass].Name == continuationClass {
		return w.leaveContinuation(f)
	}
	here, known := w.sites[f.pc]
	if !known {
		if m.access&accNative != 0 {
			here = wholeMethod(b.method, true)
		} else {
			here = w.r.site(b, f.pc)
		}
		for _, at := range here.scopes {
			w.method(at.method)
		}
		if w.r.err == nil {
			w.sites[f.pc] = here
		}
	}
	w.r.left -= int64(len(here.scopes)) * wordSize // they are not read again, but take memory again
	w.inexact = w.inexact || !here.exact && !f.running
	w.add(activation{scopes: here.scopes, sp: f.sp, compressed: true}, f.sp+b.frameSize)
	return w.caller(f.sp + b.frameSize)
}

// add appends a frame that has the undecoded slots below end.
func (w *walk) add(a activation, end core.Addr) {
	if end > w.rest.End+linkBelowSP {
		w.r.failf("the frame above %s passes the end of the stack", w.rest.Start)
	}
	if w.r.err == nil {
		a.slots = core.Range{Start: w.rest.Start, End: min(max(end, w.rest.Start), w.rest.End)}
		w.activations, w.rest.Start = append(w.activations, a), a.slots.End
	}
}

// search decodes the stack of a thread that may have been in the middle of a
// call, a return or a stub, with the registers in top. It takes the innermost
// frame from which all the rest decodes exactly.
func (u *unwinder) search(top frame, end core.Addr) trace {
	const maxWords, maxTries = 8192, 256
	tries := 0
	try := func(f frame) (trace, bool) {
		tries++
		t := u.unwind(f, end, false)
		return t, t.err == nil && !t.inexact
	}
	if t, ok := try(top); ok {
		return t
	}
	for sp := top.sp + returnBelowSP; sp < min(end, top.sp+maxWords*wordSize) && tries < maxTries; sp += wordSize {
		f := u.caller(sp)
		if u.r.err = nil; u.code.heapAt(f.pc) == nil {
			continue
		}
		// A call that cannot stop for a collection has no record. Its callee
		// has saved the frame pointer, or has left it alone.
		f.running = true
		for _, f.fp = range []core.Addr{f.fp, top.fp} {
			if t, ok := try(f); ok {
				t.skipped = core.Range{Start: top.sp, End: sp}
				return t
			}
		}
	}
	return trace{rest: core.Range{Start: top.sp, End: end}, err: errors.New("it was running code that has no frame")}
}
