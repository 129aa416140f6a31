package core

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// An ELF core is a header, a table of program headers and the bytes that those
// point to (System V ABI, chapters 4 and 5). Each PT_LOAD gives a range of
// memory, of which the first Filesz bytes are in the file. PT_NOTE describes the
// process. The kernel writes the notes first, and gcore writes them last.
//
// Package debug/elf serves for its types alone: its parser is not meant for
// hostile files.
const (
	headerSize        = 64
	programHeaderSize = 56
	// manySegments in the header's count means that the true count is the Info of section 0.
	manySegments = 0xffff
)

// ErrNotCore means that a file is not an ELF core dump.
var ErrNotCore = errors.New("not an ELF core dump")

// File is the [Memory] in an ELF core. Its windows are parts of the bytes that it was opened on.
type File struct {
	data    []byte
	file    io.ReaderAt
	process Process
	offsets []int64 // in data, of each of process.Held
	lost    []Range // the memory whose bytes were cut off
}

// Open reads the headers and notes of the core in data, which it keeps. The
// same bytes are in file, which serves [File.Peek]; if it is nil, data does.
// A core that is cut off opens as long as it has its notes: see [Process.Lost].
func Open(data []byte, file io.ReaderAt) (*File, error) {
	if file == nil {
		file = bytes.NewReader(data)
	}
	f := &File{data: data, file: file}
	header, err := parseHeader(data)
	if err != nil {
		return nil, err
	}
	if kind := elf.Type(header.Type); kind != elf.ET_CORE {
		return nil, fmt.Errorf("%w: it is a program or a library (%v)", ErrNotCore, kind)
	}
	if machine := elf.Machine(header.Machine); machine != AMD64.Machine {
		return nil, fmt.Errorf("this core is from another processor (%v); only %s cores can be read", machine, AMD64.Name)
	}
	f.process.Arch = AMD64
	programs, err := parsePrograms(data, header)
	if err != nil {
		return nil, err
	}
	if err := f.addSegments(programs); err != nil {
		return nil, err
	}
	if err := f.readNotes(programs); err != nil {
		return nil, err
	}
	return f, nil
}

func formatErrorf(offset uint64, format string, args ...any) error {
	return &heap.FormatError{Offset: heap.Place(offset), Reason: fmt.Sprintf(format, args...)}
}

// decode fills value, which has a fixed size, from data at offset.
func decode(data []byte, offset uint64, value any) bool {
	_, err := binary.Decode(data[min(offset, uint64(len(data))):], binary.LittleEndian, value)
	return err == nil
}

func parseHeader(data []byte) (header elf.Header64, err error) {
	switch {
	case !bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		err = ErrNotCore
	case !decode(data, 0, &header):
		err = formatErrorf(uint64(len(data)), "the file is cut off inside its ELF header")
	case elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(header.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB:
		err = fmt.Errorf("this ELF file is from another processor (32-bit or big-endian); only %s cores can be read", AMD64.Name)
	}
	return header, err
}

func parsePrograms(data []byte, header elf.Header64) ([]elf.Prog64, error) {
	count, size := uint64(header.Phnum), uint64(len(data))
	if count == manySegments {
		var first elf.Section64
		if header.Shoff != 0 && decode(data, header.Shoff, &first) {
			count = uint64(first.Info)
		} else if header.Phoff < size-programHeaderSize {
			// The kernel puts that section at the very end. Its first segment,
			// the notes, begins where the table ends.
			count = (parseProgram(data[header.Phoff:]).Off - header.Phoff) / programHeaderSize
		}
	}
	if header.Phentsize != programHeaderSize {
		return nil, formatErrorf(0, "a program header has %d bytes, not %d", header.Phentsize, programHeaderSize)
	}
	if header.Phoff > size || count > (size-header.Phoff)/programHeaderSize {
		return nil, formatErrorf(size, "the file is cut off inside its table of %d segments", count)
	}
	programs := make([]elf.Prog64, count)
	for i := range programs {
		programs[i] = parseProgram(data[header.Phoff+uint64(i)*programHeaderSize:])
	}
	return programs, nil
}

// parseProgram avoids the reflection of decode, since a core can have a million segments.
func parseProgram(b []byte) elf.Prog64 {
	le := binary.LittleEndian
	return elf.Prog64{
		Type: le.Uint32(b), Flags: le.Uint32(b[4:]), Off: le.Uint64(b[8:]),
		Vaddr: le.Uint64(b[16:]), Filesz: le.Uint64(b[32:]), Memsz: le.Uint64(b[40:]),
	}
}

// maxFileSize is far above any real core, and keeps sums of offsets from overflowing.
const maxFileSize = 1 << 56

// addSegments records what memory the file holds. Segments that are neighbours
// both in memory and in the file become one, so that an object that straddles
// them is read without a copy.
func (f *File) addSegments(programs []elf.Prog64) error {
	p, size := &f.process, uint64(len(f.data))
	slices.SortStableFunc(programs, func(a, b elf.Prog64) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	var previous Addr
	for _, program := range programs {
		if program.Off > maxFileSize || program.Filesz > maxFileSize || program.Vaddr+program.Filesz < program.Vaddr {
			return formatErrorf(headerSize, "the segment at %#x has an impossible size or offset", program.Vaddr)
		}
		if program.Filesz == 0 {
			continue
		}
		p.Lost = max(p.Lost, int64(program.Off+program.Filesz)-int64(size))
		if elf.ProgType(program.Type) != elf.PT_LOAD {
			continue
		}
		start := Addr(program.Vaddr)
		if start < previous {
			return formatErrorf(headerSize, "two segments overlap at %s", start)
		}
		previous = start + Addr(program.Filesz)
		held := Range{start, start + Addr(min(program.Filesz, size-min(size, program.Off)))}
		if held.End < previous {
			f.lost = append(f.lost, Range{held.End, previous})
		}
		switch last := len(p.Held) - 1; {
		case held.Len() == 0:
		case last >= 0 && p.Held[last].End == start && f.offsets[last]+p.Held[last].Len() == int64(program.Off):
			p.Held[last].End = held.End
		default:
			p.Held, f.offsets = append(p.Held, held), append(f.offsets, int64(program.Off))
		}
	}
	return nil
}

// Process implements [Memory].
func (f *File) Process() *Process { return &f.process }

// Window implements [Memory]. It never copies.
func (f *File) Window(at, end Addr, _ *[]byte) ([]byte, error) {
	i := find(f.process.Held, at)
	if i < 0 {
		return nil, f.missing(at)
	}
	held := f.process.Held[i]
	from := f.offsets[i] + int64(at-held.Start)
	to := from + int64(min(max(end, at), held.End)-at)
	return f.data[from:to:to], nil
}

// Peek implements [Memory].
func (f *File) Peek(at Addr) (word [WordSize]byte, err error) {
	i := find(f.process.Held, at)
	if i < 0 {
		return word, f.missing(at)
	}
	held := f.process.Held[i]
	_, err = f.file.ReadAt(word[:min(WordSize, held.End-at)], f.offsets[i]+int64(at-held.Start))
	return word, err
}

func (f *File) missing(at Addr) error {
	if find(f.lost, at) >= 0 {
		return &MissingError{Addr: at, Reason: "the core is cut off before it"}
	}
	return &MissingError{Addr: at}
}

// find returns the position of the range that contains at, or -1. It is called
// for each object, where the closure of a library search would cost as much again.
func find(ranges []Range, at Addr) int {
	low, high := 0, len(ranges)
	for low < high {
		if mid := int(uint(low+high) / 2); ranges[mid].End > at {
			high = mid
		} else {
			low = mid + 1
		}
	}
	if low == len(ranges) || ranges[low].Start > at {
		return -1
	}
	return low
}
