package core

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"time"
)

// A note is three 32-bit numbers (the sizes of its owner's name and of its
// body, and its type), then the name and the body, each padded to four bytes.
// The bodies are the kernel's (linux/elfcore.h, fs/binfmt_elf.c).
const (
	noteHeaderSize = 12

	noteFile elf.NType = 0x46494c45 // count, page size, {start, end, page offset}..., path...

	// Offsets in struct elf_prstatus.
	statusSignalAt    = 12
	statusIDAt        = 32
	statusRegistersAt = 112

	// Offsets in struct elf_prpsinfo.
	infoPIDAt     = 24
	infoCommandAt = 56

	// stopSignal is how a debugger halts a process, so it ended nothing.
	stopSignal Signal = 19
)

func (f *File) readNotes(programs []elf.Prog64) error {
	p, size := &f.process, uint64(len(f.data))
	p.Producer = "the Linux kernel"
	for _, program := range programs {
		if elf.ProgType(program.Type) != elf.PT_NOTE {
			continue
		}
		end := min(size, program.Off+program.Filesz)
		for at := program.Off; at+noteHeaderSize <= end; {
			var header struct{ NameSize, BodySize, Type uint32 }
			decode(f.data, at, &header)
			name := at + noteHeaderSize
			body := name + (uint64(header.NameSize)+3)&^3
			if header.NameSize == 0 || body+uint64(header.BodySize) > end {
				break
			}
			owner := cString(f.data[name:body])
			if !p.addNote(owner, elf.NType(header.Type), f.data[body:body+uint64(header.BodySize)]) {
				return formatErrorf(at, "a note of type %#x is malformed", header.Type)
			}
			at = body + (uint64(header.BodySize)+3)&^3
		}
	}
	if len(p.Mappings) == 0 && p.Lost > 0 {
		return formatErrorf(size, "the core is cut off: its last %d bytes are missing, and with them the list of mapped files", p.Lost)
	}
	return nil
}

// addNote reports whether the note is well formed.
func (p *Process) addNote(owner string, kind elf.NType, body []byte) bool {
	le := binary.LittleEndian
	switch {
	case owner == "GDB":
		p.Producer = "gcore"
	case owner == "heapscan" && len(body) == WordSize:
		p.Producer, p.Taken = "heapscan", time.Unix(0, int64(le.Uint64(body))).UTC()
	case owner != "CORE":
	case kind == elf.NT_PRSTATUS:
		thread := Thread{Registers: make([]uint64, p.Arch.Registers)}
		if !decode(body, statusRegistersAt, thread.Registers) {
			return false
		}
		thread.ID = int(le.Uint32(body[statusIDAt:]))
		if signal := Signal(le.Uint16(body[statusSignalAt:])); len(p.Threads) == 0 && signal != stopSignal {
			p.Signal = signal
		}
		p.Threads = append(p.Threads, thread)
	case kind == elf.NT_PRPSINFO:
		if len(body) < infoCommandAt {
			return false
		}
		p.PID = int(le.Uint32(body[infoPIDAt:]))
		p.Command = strings.TrimSpace(cString(body[infoCommandAt:]))
	case kind == noteFile:
		var ok bool
		p.Mappings, ok = parseMappings(body)
		return ok
	}
	return true
}

func parseMappings(body []byte) ([]Mapping, bool) {
	const listAt, entrySize = 2 * WordSize, 3 * WordSize
	if len(body) < listAt {
		return nil, false
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(body[i*WordSize:]) }
	count, pageSize := word(0), word(1)
	if count > uint64(len(body)-listAt)/entrySize || pageSize == 0 {
		return nil, false
	}
	paths := string(body[listAt+count*entrySize:])
	mappings := make([]Mapping, count)
	for i := range mappings {
		m := &mappings[i]
		m.Range = Range{Addr(word(2 + 3*i)), Addr(word(3 + 3*i))}
		page := word(4 + 3*i)
		if m.End < m.Start || page > math.MaxInt64/pageSize {
			return nil, false
		}
		m.Offset = int64(page * pageSize)
		m.Path, paths, _ = strings.Cut(paths, "\x00")
		m.Path = strings.TrimSuffix(m.Path, " (deleted)")
	}
	slices.SortStableFunc(mappings, func(a, b Mapping) int { return cmp.Compare(a.Start, b.Start) })
	return mappings, true
}

// cString returns the text before the first NUL.
func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
