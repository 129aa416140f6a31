package sagen

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"time"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// A generated core holds four stretches of memory, in this order:
//
//	eden        the class objects
//	old space   all other objects
//	native      the VM's own structures: classes, symbols, threads and their stacks
//	libjvm.so   a library with nothing but the vmStructs tables and the VM's static variables
const (
	nativeBase  core.Addr = 0x7f00_0000_0000
	libraryBase core.Addr = 0x7f10_0000_0000
	libraryPath           = "/generated/lib/server/libjvm.so"

	refShift   = 3 // a compressed reference counts in units of the alignment
	maxHeapEnd = 1 << (32 + refShift)
)

// The parts of an object in the [Compressed] layout, and of a class object. Its statics follow.
const (
	unlockedMark = 1
	klassAt      = 8
	lengthAt     = 12

	mirrorSizeAt  = 12
	mirrorKlassAt = 16
	mirrorFixed   = 24
)

var coreEncoding = heap.Encoding{RefWidth: Compressed.RefSize, RefShift: refShift}

// coreClass is what an object in a core needs of its class.
type coreClass struct {
	packing
	offsets []int // as [format.offsets], so from the end of the header
	elem    heap.Type
	klass   core.Addr
}

func (h *Heap) beginCore(out io.Writer, _ Output) (*format, error) {
	if err := h.checkCore(); err != nil {
		return nil, err
	}
	eden := core.Range{Start: core.Addr(firstClassAddr), End: core.Addr(firstClassAddr + classStride*heap.Addr(len(h.catalog.Classes)))}
	old := core.Range{Start: core.Addr(firstObjectAddr), End: core.Addr(h.end())}
	vm := newJVM(h.catalog)
	mirrors, err := vm.addClasses()
	if err != nil {
		return nil, err
	}
	vm.addSettings(eden, old)
	vm.addRoots(h.roots)
	vm.finishLibrary()

	dump := core.Dump{
		Process: &core.Process{
			PID: 1, Command: "java gen.Main", Arch: core.AMD64, Threads: []core.Thread{{ID: 1}},
			Mappings: []core.Mapping{{Range: vm.library.bounds(), Path: libraryPath}},
			Taken:    time.Unix(0, 0), // any fixed time marks the core as heapscan's own
		},
		Ranges: slices.DeleteFunc([]core.Range{eden, old, vm.native.bounds(), vm.library.bounds()}, func(r core.Range) bool { return r.Len() == 0 }),
	}
	f := &format{
		encoding: &coreEncoding,
		newBatch: func() batch { return &coreBatch{classes: vm.classes} },
		end:      func() error { return writeAll(out, vm.native.data, vm.library.data) },
	}
	for id := range vm.classes {
		f.offsets = append(f.offsets, vm.classes[id].offsets)
	}
	return f, writeAll(out, dump.Header(), mirrors)
}

// checkCore refuses what only a dump can hold.
func (h *Heap) checkCore() error {
	if h.end() > maxHeapEnd {
		return fmt.Errorf("the heap ends at %s, which a compressed reference cannot hold", h.end())
	}
	next := firstClassAddr
	for _, c := range h.builder.classes {
		if c.Addr != next {
			return errors.New("a core cannot have a class at a chosen address")
		}
		next += classStride
	}
	next = firstObjectAddr
	for _, o := range h.builder.objects {
		if o.Addr != next || o.Class.Name == heap.ClassClass {
			return errors.New("a core cannot have an object at a chosen address, or a class object without a class")
		}
		next += heap.Addr(o.Size)
	}
	return nil
}

func writeAll(out io.Writer, parts ...[]byte) error {
	for _, part := range parts {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// coreBatch lays objects end to end, so it has no use for their addresses.
type coreBatch struct {
	classes []coreClass
	buf     []byte
}

func (b *coreBatch) Object(_ heap.Addr, id heap.ClassID, length int) []byte {
	class := &b.classes[id]
	if class.elem == 0 {
		return b.add(class, class.size)[Compressed.Header:]
	}
	record := b.add(class, Compressed.arraySize(class.elem, length))
	binary.LittleEndian.PutUint32(record[lengthAt:], uint32(length))
	return record[Compressed.elementsAt(class.elem):][:length*class.elem.Width(Compressed.RefSize)]
}

// add returns a record that is zero but for its header.
func (b *coreBatch) add(class *coreClass, size int) []byte {
	start := len(b.buf)
	b.buf = slices.Grow(b.buf, size)[:start+size]
	record := b.buf[start:]
	clear(record)
	binary.LittleEndian.PutUint64(record, unlockedMark)
	binary.LittleEndian.PutUint32(record[klassAt:], uint32(class.klass-nativeBase))
	return record
}

func (b *coreBatch) Flush(out io.Writer) error {
	_, err := out.Write(b.buf)
	b.buf = b.buf[:0]
	return err
}

// packing places fields at their natural alignment, and fills the holes that
// this leaves. There is at most one hole of each width, so less than a word is
// ever wasted, and the size is the one that [Layout] promises.
type packing struct {
	size  int
	holes [3]int // the offset of a hole of 1, 2 and 4 bytes; zero if there is none
}

func (p *packing) place(width int) (offset int) {
	if width == alignment {
		p.size += alignment
		return p.size - alignment
	}
	hole := &p.holes[bits.TrailingZeros(uint(width))]
	if offset, *hole = *hole, 0; offset == 0 {
		offset = p.place(2 * width)
		*hole = offset + width
	}
	return offset
}
