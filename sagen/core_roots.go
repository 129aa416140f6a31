package sagen

import (
	"slices"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// addRoots makes the threads, with interpreted frames that hold their locals.
// Any other root is a JNI global or the VM's own. The boot loader holds its classes anyway.
func (v *jvm) addRoots(roots *heap.Roots) {
	var jni, own []heap.Addr
	locals := map[[2]int32][]heap.Addr{}
	for _, root := range roots.Roots {
		switch frame := [...]int32{root.Thread, root.Frame}; {
		case root.Frame >= 0:
			locals[frame] = append(locals[frame], root.Addr)
		case root.Kind == heap.RootJNIGlobal:
			jni = append(jni, root.Addr)
		case root.Kind != heap.RootClass || v.catalog.ClassAt(root.Addr) == heap.NoClass || v.catalog.Class(v.catalog.ClassAt(root.Addr)).Loader != 0:
			own = append(own, root.Addr)
		}
	}
	storages := []core.Addr{v.storage("JNI Global", jni), v.storage("VM Global", own)}
	v.library.add(storages)
	v.setStatic("JNIHandles", values{"_global_handles": storages[0]})

	s := stackMaker{jvm: v, interpreter: v.native.alloc(core.WordSize), callStub: v.native.alloc(core.WordSize)}
	v.setStatic("AbstractInterpreter", values{"_code": v.create("StubQueue", values{"_stub_buffer": s.interpreter, "_buffer_limit": core.WordSize})})
	v.setStatic("StubRoutines", values{"_call_stub_return_address": s.callStub})
	v.setStatic("CodeCache", values{"_heaps": v.create("GrowableArray<int>", nil)})

	var threads []core.Addr
	for t, thread := range roots.Threads {
		frames := make([]javaFrame, len(thread.Frames))
		for depth, number := range thread.Frames {
			frames[depth] = v.frame(roots.Frames[number], locals[[...]int32{int32(t), int32(depth)}])
		}
		threads = append(threads, s.thread(thread.Addr, t+1, frames))
	}
	list := v.create("ThreadsList", values{"_length": core.Addr(len(threads)), "_threads": v.native.add(threads)})
	v.setStatic("ThreadsSMRSupport", values{"_java_thread_list": list})
}

// storage makes an OopStorage: a name and an array of blocks.
func (v *jvm) storage(name string, objects []heap.Addr) core.Addr {
	const capacity = 64
	storage := v.create("OopStorage", values{"name": v.native.cString(name)})
	var blocks []core.Addr
	for some := range slices.Chunk(objects, capacity) {
		block := struct {
			Objects [capacity]heap.Addr
			InUse   uint64
			Owner   core.Addr
		}{InUse: 1<<len(some) - 1, Owner: storage}
		copy(block.Objects[:], some)
		blocks = append(blocks, v.native.add(block))
	}
	room, count, users := core.Addr(len(blocks)+1), core.Addr(len(blocks)), core.Addr(1)
	v.set("OopStorage", storage, values{"blocks": v.native.add(append([]core.Addr{room, count, users}, blocks...))})
	return storage
}

type javaFrame struct {
	method, bytecode core.Addr
	locals           []heap.Addr
}

// frame makes a method of one bytecode, which is on the frame's line.
func (v *jvm) frame(f heap.Frame, locals []heap.Addr) javaFrame {
	const accNative, opReturn, wideEntry = 0x0100, 0xB1, 0xFF
	const nameSlot, signatureSlot, fileSlot = 1, 2, 3
	pool := v.constantPool(v.classes[v.catalog.Named(f.Class)[0]].klass, f.Method, "()V", f.File)
	v.set("ConstantPool", pool, values{"_source_file_name_index": fileSlot})

	// The table of lines follows the code. Its one entry is a position and a line, as signed numbers.
	code := append(appendUnsigned5([]byte{opReturn, wideEntry, 0}, uint32(f.Line)<<1), 0)
	constant := v.create("ConstMethod", values{
		"_constants": pool, "_name_index": nameSlot, "_signature_index": signatureSlot, "_code_size": 1, "_flags": hasLineTable,
	})
	bytecode := v.native.add(code)
	v.set("ConstMethod", constant, values{"_constMethod_size": (v.native.bounds().End - constant) / core.WordSize})
	method := v.create("Method", values{"_constMethod": constant})
	if f.Native {
		v.set("Method", method, values{"_access_flags": accNative})
	}
	return javaFrame{method, bytecode, locals}
}

// appendUnsigned5 appends a number in the coding of Pack200 that HotSpot 17 uses for its debug tables.
func appendUnsigned5(b []byte, n uint32) []byte {
	const low, highBits, maxBytes = 192, 6, 5
	for i := 1; i < maxBytes && n >= low; i++ {
		n -= low
		b, n = append(b, byte(low+n%(1<<highBits))), n>>highBits
	}
	return append(b, byte(n))
}

// stackMaker lays out stacks as the x86-64 interpreter does.
type stackMaker struct {
	*jvm
	interpreter, callStub core.Addr // where calls return to
}

// interpretedFrame is the words of a frame in ascending order. Its locals follow, the last first.
type interpretedFrame struct {
	Monitors, Bytecode, FirstLocal   core.Addr
	Cache, Profile, Mirror, Method   core.Addr
	LastSP, SenderSP, Link, ReturnTo core.Addr
}

// Where the frame pointer points in an interpreted frame, and in that of the
// stub by which the VM called the outermost one.
const (
	frameLinkAt = 9 * core.WordSize
	frameSize   = 11 * core.WordSize
	stubLinkAt  = 6 * core.WordSize
)

// thread makes a blocked JavaThread. The stack grows down, so its innermost frame comes first in memory.
func (s stackMaker) thread(object heap.Addr, id int, frames []javaFrame) core.Addr {
	top := s.native.bounds().End
	for i, f := range frames {
		callerSP := s.native.bounds().End + frameSize + core.Addr(len(f.locals))*core.WordSize
		words := interpretedFrame{
			Bytecode: f.bytecode, FirstLocal: callerSP - core.WordSize, Method: f.method,
			SenderSP: callerSP, Link: callerSP + frameLinkAt, ReturnTo: s.interpreter,
		}
		if i == len(frames)-1 {
			words.Link, words.ReturnTo = callerSP+stubLinkAt, s.callStub
		}
		s.native.add(words)
		s.native.add(f.locals)
	}
	stub := s.native.alloc(stubLinkAt + 2*core.WordSize)
	s.native.put(stub, s.create("JavaCallWrapper", nil))
	base := s.native.bounds().End

	thread := s.create("JavaThread", values{
		"_threadObj": s.handle(object), "_osthread": s.create("OSThread", values{"_thread_id": core.Addr(id)}),
		"_thread_state": threadBlocked, "_stack_base": base, "_stack_size": base - top,
	})
	if len(frames) > 0 {
		s.set("JavaFrameAnchor", thread+s.member("JavaThread", "_anchor").at,
			values{"_last_Java_sp": top, "_last_Java_fp": top + frameLinkAt, "_last_Java_pc": s.interpreter})
	}
	return thread
}
