package hotspot

import (
	"strings"

	"github.com/heapscan/heapscan/core"
)

// codeCache finds the code at an address. It reads the VM's records of that
// code (code/codeBlob.hpp, code/nmethod.hpp), and never an instruction.
type codeCache struct {
	r           *reader
	heaps       []codeHeap
	interpreter core.Range
	callStub    core.Addr // where Java code returns to when the VM has called it
	blobs       map[core.Addr]*blob
}

// codeHeap is a CodeHeap (memory/heap.cpp), which is cut into segments. Each has
// a byte in a map: zero if a block begins there, or else how far to step back.
type codeHeap struct {
	core.Range
	segmentMap   core.Addr
	segmentShift uint8
}

// blob is a CodeBlob: a compiled method, or one or more stubs.
type blob struct {
	at        core.Addr
	name      string
	code      core.Addr
	frameSize core.Addr // in bytes, with the return address; zero if it builds no frame of a fixed size

	// The rest is set for a compiled method alone.
	method   core.Addr
	sites    core.Range // PcDescs, by ascending offset in the code
	scopes   core.Range
	metadata core.Addr
	// A deoptimized frame returns to one of these, and keeps its own return address in a slot.
	deoptHandlers [2]core.Addr
	originalPC    core.Addr
}

func readCodeCache(r *reader) *codeCache {
	c := &codeCache{r: r, callStub: r.static("StubRoutines::_call_stub_return_address"), blobs: map[core.Addr]*blob{}}
	queue := r.static("AbstractInterpreter::_code")
	c.interpreter.Start = r.field(queue, "StubQueue::_stub_buffer")
	c.interpreter.End = c.interpreter.Start + core.Addr(r.u32(queue+r.offset("StubQueue::_buffer_limit")))

	heaps := []core.Addr{r.static("CodeCache::_heaps", "CodeCache::_heap")}
	if list := heaps[0]; r.has("CodeCache::_heaps") {
		count := r.i32(list + r.offset("GrowableArrayBase::_len", "GenericGrowableArray::_len"))
		heaps = r.pointers(r.field(list, "GrowableArray<int>::_data"), int64(count))
	}
	for _, at := range heaps {
		memory := at + r.offset("CodeHeap::_memory")
		c.heaps = append(c.heaps, codeHeap{
			Range:        core.Range{Start: r.field(memory, "VirtualSpace::_low"), End: r.field(memory, "VirtualSpace::_high")},
			segmentMap:   r.field(at+r.offset("CodeHeap::_segmap"), "VirtualSpace::_low"),
			segmentShift: r.u8(at + r.offset("CodeHeap::_log2_segment_size")),
		})
	}
	return c
}

func (c *codeCache) heapAt(pc core.Addr) *codeHeap {
	for i := range c.heaps {
		if c.heaps[i].Contains(pc) {
			return &c.heaps[i]
		}
	}
	return nil
}

// blobAt returns the blob that holds pc, or nil.
func (c *codeCache) blobAt(pc core.Addr) *blob {
	const free = 0xff
	r, h := c.r, c.heapAt(pc)
	if h == nil {
		return nil
	}
	segment := (pc - h.Start) >> h.segmentShift
	for {
		back := core.Addr(r.u8(h.segmentMap + segment))
		if back == free || back > segment {
			return nil
		} else if back == 0 {
			break
		}
		segment -= back
	}
	block := h.Start + segment<<h.segmentShift
	if r.u8(block+r.offset("HeapBlock::Header::_used")) == 0 {
		return nil
	}
	b := c.blobs[block]
	if b == nil {
		if b = r.blob(block + r.sizeOf("HeapBlock")); r.err != nil {
			return nil
		}
		c.blobs[block] = b
	}
	return b
}

func (r *reader) blob(at core.Addr) *blob {
	number := func(name string) core.Addr { return core.Addr(r.i32(at + r.offset(name))) }
	// A part is given by a pointer in some releases, and by an offset from the blob in others.
	part := func(pointer string, offsets ...string) core.Addr {
		if r.has(pointer) {
			return r.field(at, pointer)
		}
		return at + core.Addr(r.i32(at+r.offset(offsets...)))
	}
	b := &blob{
		at: at, name: r.cString(r.field(at, "CodeBlob::_name")), code: part("CodeBlob::_code_begin", "CodeBlob::_code_offset"),
		frameSize: core.Addr(max(0, r.i32(at+r.offset("CodeBlob::_frame_size")))) * wordSize,
	}
	if !strings.HasSuffix(b.name, "nmethod") {
		return b
	}
	b.method, b.originalPC = r.field(at, "nmethod::_method"), number("nmethod::_orig_pc_offset")
	b.deoptHandlers = [...]core.Addr{
		part("nmethod::_deopt_handler_begin", "nmethod::_deopt_handler_offset", "nmethod::_deoptimize_offset"),
		part("nmethod::_deopt_mh_handler_begin", "nmethod::_deopt_mh_handler_offset", "nmethod::_deoptimize_mh_offset", "nmethod::_deopt_handler_offset"),
	}
	if r.has("nmethod::_immutable_data") { // from JDK 23, these parts lie outside the code cache
		data := r.field(at, "nmethod::_immutable_data")
		b.scopes = core.Range{Start: data + number("nmethod::_scopes_data_offset"), End: data + number("nmethod::_immutable_data_size")}
		b.sites = core.Range{Start: data + number("nmethod::_scopes_pcs_offset"), End: b.scopes.Start}
	} else {
		b.sites = core.Range{Start: at + number("nmethod::_scopes_pcs_offset"), End: at + number("nmethod::_dependencies_offset")}
		b.scopes = core.Range{Start: part("nmethod::_scopes_data_begin", "nmethod::_scopes_data_offset"), End: b.sites.Start}
	}
	if r.has("CodeBlob::_mutable_data") {
		b.metadata = r.field(at, "CodeBlob::_mutable_data") + number("CodeBlob::_relocation_size")
	} else {
		b.metadata = at + number("nmethod::_metadata_offset")
	}
	return b
}
