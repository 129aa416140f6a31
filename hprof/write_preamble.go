package hprof

import (
	"encoding/binary"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/heapscan/heapscan/heap"
)

// preamble collects all that precedes the objects. A class's serial is its
// number plus one, and so is a thread's; the trace of thread n is noTrace + n.
type preamble struct {
	w       *Writer
	names   map[string]heap.Addr
	head    []byte // the file's header and the names
	records []byte // classes, frames and traces
	heap    *Batch // class dumps and roots
	scratch []byte
}

func newPreamble(w *Writer, taken time.Time) *preamble {
	head := binary.BigEndian.AppendUint32([]byte(Magic+"2\x00"), uint32(w.encoding.RefWidth))
	head = binary.BigEndian.AppendUint64(head, uint64(max(taken.UnixMilli(), 0)))
	return &preamble{w: w, names: map[string]heap.Addr{}, head: head, heap: w.NewBatch()}
}

func (p *preamble) write() error {
	if _, err := p.w.out.Write(append(p.head, p.records...)); err != nil {
		return err
	}
	return p.heap.Flush(p.w.out)
}

// name returns the id of a name, and writes the name on its first use.
func (p *preamble) name(text string) heap.Addr {
	id, known := p.names[text]
	if !known {
		id = heap.Addr(len(p.names) + 1)
		p.names[text] = id
		body := AppendSymbol(p.w.appendID(nil, id), text)
		p.head = append(appendRecordHeader(p.head, tagUTF8, len(body)), body...)
	}
	return id
}

// pack appends the parts of a record. Their Go types give their widths, and an int is a u4.
func (p *preamble) pack(b []byte, parts ...any) []byte {
	for _, part := range parts {
		switch part := part.(type) {
		case heap.Addr:
			b = p.w.appendID(b, part)
		case int:
			b = binary.BigEndian.AppendUint32(b, uint32(part))
		case uint16:
			b = binary.BigEndian.AppendUint16(b, part)
		case heap.Type:
			b = append(b, byte(part))
		case heap.Value:
			start := len(b)
			b = append(b, make([]byte, part.Type.Width(p.w.encoding.RefWidth))...)
			p.w.encoding.Put(b, start, part)
		}
	}
	return b
}

func (p *preamble) record(tag byte, parts ...any) {
	p.scratch = p.pack(p.scratch[:0], parts...)
	p.records = append(appendRecordHeader(p.records, tag, len(p.scratch)), p.scratch...)
}

func (p *preamble) subRecord(tag byte, parts ...any) {
	p.scratch = p.pack(append(p.scratch[:0], tag), parts...)
	p.heap.add(p.scratch)
}

// classes yields the classes that have an id.
func (p *preamble) classes(yield func(int, *heap.Class) bool) {
	for id := range p.w.catalog.Classes {
		if class := &p.w.catalog.Classes[id]; class.Addr != 0 && !yield(id, class) {
			return
		}
	}
}

func (p *preamble) loadClasses() {
	for id, class := range p.classes {
		p.record(tagLoadClass, id+1, class.Addr, noTrace, p.name(InternalName(class.Name)))
	}
}

func (p *preamble) traces(roots *heap.Roots) {
	const lineUnknown, unknownSignature = -1, ""
	for i, frame := range roots.Frames {
		serial, line := 0, int(frame.Line)
		if classes := p.w.catalog.Named(frame.Class); len(classes) > 0 {
			serial = int(classes[0]) + 1
		}
		if frame.Native {
			line = lineNative
		} else if line == 0 {
			line = lineUnknown
		}
		p.record(tagFrame, heap.Addr(i+1), p.name(frame.Method), p.name(unknownSignature), p.name(frame.File), serial, line)
	}
	p.record(tagTrace, noTrace, 0, 0)
	for i, thread := range roots.Threads {
		parts := []any{noTrace + i + 1, i + 1, len(thread.Frames)}
		for _, frame := range thread.Frames {
			parts = append(parts, heap.Addr(frame+1))
		}
		p.record(tagTrace, parts...)
	}
}

func (p *preamble) classDumps() {
	const null, noConstants = heap.Addr(0), uint16(0)
	for id, class := range p.classes {
		super, size := null, p.w.classes[id].values
		if class.Super != heap.NoClass {
			super = p.w.classes[class.Super].id
		}
		if class.IsArray() {
			size = 0
		}
		parts := []any{class.Addr, noTrace, super, class.Loader, null, null, null, null, size, noConstants, uint16(len(class.Statics))}
		for _, static := range class.Statics {
			parts = append(parts, p.name(static.Name), static.Value.Type, static.Value)
		}
		parts = append(parts, uint16(len(class.Fields)))
		for _, field := range class.Fields {
			parts = append(parts, p.name(field.Name), field.Type)
		}
		p.subRecord(subClass, parts...)
	}
}

// roots writes a root that the format cannot express, or whose thread has no object, as unknown.
func (p *preamble) roots(roots *heap.Roots) {
	for i, thread := range roots.Threads {
		if thread.Addr != 0 {
			p.subRecord(subRootThread, thread.Addr, i+1, noTrace+i+1)
		}
	}
	for _, root := range roots.Roots {
		serial := int(root.Thread) + 1
		inThread := serial > 0 && roots.Threads[root.Thread].Addr != 0
		switch {
		case root.Kind == heap.RootThread && inThread && root.Addr == roots.Threads[root.Thread].Addr:
		case root.Kind == heap.RootLocal && inThread:
			p.subRecord(subRootJavaFrame, root.Addr, serial, int(root.Frame))
		case root.Kind == heap.RootJNILocal && inThread:
			p.subRecord(subRootJNILocal, root.Addr, serial, int(root.Frame))
		case root.Kind == heap.RootStack && inThread:
			p.subRecord(subRootNativeStack, root.Addr, serial)
		case root.Kind == heap.RootClass:
			p.subRecord(subRootStickyClass, root.Addr)
		case root.Kind == heap.RootJNIGlobal:
			p.subRecord(subRootJNIGlobal, root.Addr, heap.Addr(0))
		case root.Kind == heap.RootMonitor:
			p.subRecord(subRootMonitor, root.Addr)
		default:
			p.subRecord(subRootUnknown, root.Addr)
		}
	}
}

// InternalName is the inverse of [heap.JavaName]: it spells a class's name as
// HotSpot stores it, as "java/util/Map", "[B" or "[Ljava/lang/String;".
func InternalName(name string) string {
	dimensions := ""
	for strings.HasSuffix(name, "[]") {
		name, dimensions = strings.TrimSuffix(name, "[]"), dimensions+"["
	}
	name = strings.ReplaceAll(strings.ReplaceAll(name, "/0x", "+0x"), ".", "/")
	if dimensions == "" {
		return name
	}
	for t := heap.Boolean; t <= heap.Long; t++ {
		if name == t.String() {
			return dimensions + string(t.Descriptor())
		}
	}
	return dimensions + "L" + name + ";"
}

// AppendSymbol appends text in modified UTF-8. It is the inverse of [heap.SymbolText].
func AppendSymbol(b []byte, text string) []byte {
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit != 0 && unit < 0x80:
			b = append(b, byte(unit))
		case unit < 0x800:
			b = append(b, 0xC0|byte(unit>>6), 0x80|byte(unit&0x3F))
		default:
			b = append(b, 0xE0|byte(unit>>12), 0x80|byte(unit>>6&0x3F), 0x80|byte(unit&0x3F))
		}
	}
	return b
}
