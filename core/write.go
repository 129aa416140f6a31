package core

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"io"
	"sync"

	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
)

const (
	sectionHeaderSize = 64

	// copyBytes is how much is copied at a time. It fits the second-level cache.
	copyBytes = 256 << 10
	// holeBytes is the least run of zeros that is left as a hole in the file.
	holeBytes = 64 << 10
)

// Dump describes a core to write. The file is [Dump.Header] followed by the
// bytes of each range, with nothing between them, so it can be streamed.
type Dump struct {
	Process *Process // all but Held, Producer and Lost is recorded
	Ranges  []Range  // the memory to store, in ascending order, without overlap
	Auxv    []byte   // the auxiliary vector, by which a debugger finds the program; optional
}

// Header returns all that comes before the memory: the ELF header, one segment
// for the notes and one for each range, and the notes. It is a whole number of pages.
func (d Dump) Header() []byte {
	le := binary.LittleEndian
	count := 1 + len(d.Ranges)
	header := elf.Header64{
		Type: uint16(elf.ET_CORE), Machine: uint16(d.Process.Arch.Machine), Version: uint32(elf.EV_CURRENT),
		Phoff: headerSize, Ehsize: headerSize, Phentsize: programHeaderSize, Phnum: uint16(min(count, manySegments)),
	}
	copy(header.Ident[:], elf.ELFMAG)
	header.Ident[elf.EI_CLASS] = byte(elf.ELFCLASS64)
	header.Ident[elf.EI_DATA] = byte(elf.ELFDATA2LSB)
	header.Ident[elf.EI_VERSION] = byte(elf.EV_CURRENT)

	notes := d.notes()
	notesAt := uint64(headerSize + count*programHeaderSize)
	var sections []elf.Section64
	if count >= manySegments {
		header.Shoff, header.Shentsize, header.Shnum = notesAt, sectionHeaderSize, 1
		sections = []elf.Section64{{Size: 1, Info: uint32(count)}}
		notesAt += sectionHeaderSize
	}
	size := (notesAt + uint64(len(notes)) + PageSize - 1) &^ (PageSize - 1)

	programs := make([]elf.Prog64, 1, count)
	programs[0] = elf.Prog64{Type: uint32(elf.PT_NOTE), Off: notesAt, Filesz: uint64(len(notes)), Align: 4}
	offset := size
	for _, r := range d.Ranges {
		programs = append(programs, elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Off: offset,
			Vaddr: uint64(r.Start), Filesz: uint64(r.Len()), Memsz: uint64(r.Len()), Align: 1,
		})
		offset += uint64(r.Len())
	}

	out := make([]byte, 0, size)
	for _, part := range []any{header, programs, sections, notes} {
		out, _ = binary.Append(out, le, part) // fails only for a type of no fixed size
	}
	return out[:size]
}

// Write writes the core to an empty file, with the memory from m, and returns
// its size. It writes from several goroutines, and leaves long runs of zeros as holes.
func (d Dump) Write(ctx context.Context, w io.WriterAt, m Memory) (int64, error) {
	header := d.Header()
	if _, err := w.WriteAt(header, 0); err != nil {
		return 0, err
	}
	type piece struct {
		Range
		offset int64
	}
	var pieces []piece
	size := int64(len(header))
	for _, r := range d.Ranges {
		for at := r.Start; at < r.End; {
			part := Range{at, at + min(copyBytes, r.End-at)}
			pieces = append(pieces, piece{part, size})
			at, size = part.End, size+part.Len()
		}
	}

	task := progress.Start(ctx, "writing the core", size)
	defer task.End()
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	return size, parallel.For(ctx, len(pieces), func(i int) error {
		buf := buffers.Get().(*[]byte)
		defer buffers.Put(buf)
		defer task.Add(pieces[i].Len())
		for p := pieces[i]; p.Start < p.End; {
			data, err := m.Window(p.Start, p.End, buf)
			if err != nil {
				return err
			}
			if err := writeSparse(w, data, p.offset, size); err != nil {
				return err
			}
			p.Start, p.offset = p.Start+Addr(len(data)), p.offset+int64(len(data))
		}
		return nil
	})
}

var zeros [holeBytes]byte

// writeSparse writes data at offset, but for its blocks of zeros. The last
// block of a file of the given size is always written, since it sets that size.
func writeSparse(w io.WriterAt, data []byte, offset, size int64) error {
	written := 0
	flush := func(end int) (err error) {
		if written < end {
			_, err = w.WriteAt(data[written:end], offset+int64(written))
		}
		return err
	}
	for end := holeBytes; end <= len(data) && offset+int64(end) < size; end += holeBytes {
		if bytes.Equal(data[end-holeBytes:end], zeros[:]) {
			if err := flush(end - holeBytes); err != nil {
				return err
			}
			written = end
		}
	}
	return flush(len(data))
}
