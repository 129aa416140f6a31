package hprof

import "github.com/heapscan/heapscan/heap"

// stackReader resolves traces. HotSpot writes a FRAME record for every frame
// of every thread; equal ones become one [heap.Frame].
type stackReader struct {
	*outline
	symbols *symbolTable
	records *recordIndex      // of frames
	traces  map[uint32]int    // serial to offset
	classes map[uint32]uint64 // serial to name id

	frames     []heap.Frame
	byBody     map[string]int32 // a FRAME record after its id
	byFrame    map[heap.Frame]int32
	classNames map[uint64]string
	stacks     map[uint32][]int32 // by trace serial, which threads can share
}

func newStackReader(o *outline) *stackReader {
	r := &stackReader{
		outline: o, symbols: o.symbolTable(), records: o.index(o.frames),
		traces: make(map[uint32]int, len(o.traces)), classes: make(map[uint32]uint64, len(o.loads)),
		byBody: map[string]int32{}, byFrame: map[heap.Frame]int32{}, classNames: map[uint64]string{},
		stacks: make(map[uint32][]int32, len(o.traces)),
	}
	for _, at := range o.traces {
		r.traces[be32(o.body(at))] = at
	}
	for _, at := range o.loads {
		class := o.loadedClass(at)
		r.classes[class.serial] = class.name
	}
	return r
}

// thread returns a thread with the stack of a trace.
func (r *stackReader) thread(serial uint32) heap.Thread {
	at, known := r.traces[serial]
	if !known {
		return heap.Thread{Note: "the dump has no stack for this thread"}
	}
	stack, known := r.stacks[serial]
	if !known {
		ids := r.body(at)[12:]
		stack = make([]int32, len(ids)/int(r.ids))
		for i := range stack {
			stack[i] = r.frame(r.ids.id(ids[i*int(r.ids):]))
		}
		r.stacks[serial] = stack
	}
	return heap.Thread{Frames: stack}
}

// frame returns the position in r.frames of the frame with an id.
func (r *stackReader) frame(id uint64) int32 {
	body := r.records.find(id)
	if i, known := r.byBody[string(body)]; known {
		return i
	}
	frame := r.readFrame(body)
	i, known := r.byFrame[frame]
	if !known {
		i = int32(len(r.frames))
		r.frames, r.byFrame[frame] = append(r.frames, frame), i
	}
	r.byBody[string(body)] = i
	return i
}

const unknownName = "<unknown>"

func (r *stackReader) readFrame(b []byte) heap.Frame {
	if b == nil {
		return heap.Frame{Class: unknownName, Method: unknownName}
	}
	w := r.ids
	line := int32(be32(b[3*w+4:]))
	return heap.Frame{
		Class:  r.className(be32(b[3*w:])),
		Method: r.symbols.name(w.id(b)),
		File:   r.symbols.text(w.id(b[2*w:])),
		Line:   max(line, 0),
		Native: line == lineNative,
	}
}

func (r *stackReader) className(serial uint32) string {
	id, known := r.classes[serial]
	if !known {
		return unknownName
	}
	name, known := r.classNames[id]
	if !known {
		name = heap.JavaName(r.symbols.name(id))
		r.classNames[id] = name
	}
	return name
}
