package core

import (
	"debug/elf"
	"encoding/binary"
	"path"
	"strings"
)

const (
	noteAuxv elf.NType = 6

	statusTailSize = 8  // of struct elf_prstatus, after the registers
	infoNameAt     = 40 // in struct elf_prpsinfo
	infoSize       = 136
)

// notes encodes the process. The first thread is the one that took the signal.
func (d Dump) notes() []byte {
	le, p := binary.LittleEndian, d.Process
	info := make([]byte, infoSize)
	le.PutUint32(info[infoPIDAt:], uint32(p.PID))
	program, _, _ := strings.Cut(p.Command, " ")
	copy(info[infoNameAt:infoCommandAt-1], path.Base(program))
	copy(info[infoCommandAt:infoSize-1], p.Command)
	out := appendNote(nil, "CORE", elf.NT_PRPSINFO, info)

	for _, thread := range p.Threads {
		status := make([]byte, statusRegistersAt+p.Arch.Registers*WordSize+statusTailSize)
		le.PutUint16(status[statusSignalAt:], uint16(p.Signal))
		le.PutUint32(status[statusIDAt:], uint32(thread.ID))
		for i, value := range thread.Registers[:min(len(thread.Registers), p.Arch.Registers)] {
			le.PutUint64(status[statusRegistersAt+i*WordSize:], value)
		}
		out = appendNote(out, "CORE", elf.NT_PRSTATUS, status)
	}
	if len(d.Auxv) > 0 {
		out = appendNote(out, "CORE", noteAuxv, d.Auxv)
	}
	out = appendNote(out, "CORE", noteFile, encodeMappings(p.Mappings))
	if !p.Taken.IsZero() {
		// Debuggers take a note of type 1 for a thread, whoever owns it.
		const noteTaken elf.NType = 0x48530001
		out = appendNote(out, "heapscan", noteTaken, le.AppendUint64(nil, uint64(p.Taken.UnixNano())))
	}
	return out
}

// encodeMappings counts offsets in pages of one byte, as gcore does.
func encodeMappings(mappings []Mapping) []byte {
	words := []uint64{uint64(len(mappings)), 1}
	for _, m := range mappings {
		words = append(words, uint64(m.Start), uint64(m.End), uint64(m.Offset))
	}
	body, _ := binary.Append(nil, binary.LittleEndian, words) // fails only for a type of no fixed size
	for _, m := range mappings {
		body = append(append(body, m.Path...), 0)
	}
	return body
}

func appendNote(out []byte, owner string, kind elf.NType, body []byte) []byte {
	name := append([]byte(owner), 0)
	for _, number := range []int{len(name), len(body), int(kind)} {
		out = binary.LittleEndian.AppendUint32(out, uint32(number))
	}
	for _, part := range [][]byte{name, body} {
		out = append(append(out, part...), zeros[:-len(part)&3]...)
	}
	return out
}
