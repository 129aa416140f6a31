package core_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/core"
)

// Offsets in the ELF header, and in the program header of the nth segment.
const machineAt, typeAt = 18, 16

func programAt(n int) int { return 64 + 56*n }

func lowByte(at core.Addr) byte { return byte(at) }

// twoSegments has memory at 0x1000 and 0x9000, which ends the file.
func twoSegments() []byte {
	return streamed(core.Dump{
		Process: &core.Process{
			Arch: core.AMD64, Threads: []core.Thread{{ID: 1, Registers: make([]uint64, core.AMD64.Registers)}},
			Mappings: []core.Mapping{{Range: core.Range{Start: 0x1000, End: 0x2000}, Path: "/bin/a (deleted)"}},
		},
		Ranges: []core.Range{{Start: 0x1000, End: 0x1040}, {Start: 0x9000, End: 0x9100}},
	}, lowByte)
}

func mustOpen(t *testing.T, data []byte) *core.File {
	t.Helper()
	file, err := core.Open(data, nil)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func patched(data []byte, at int, value any) []byte {
	if _, err := binary.Encode(data[at:], binary.LittleEndian, value); err != nil {
		panic(err)
	}
	return data
}

func TestOpenRefuses(t *testing.T) {
	for want, data := range map[string][]byte{
		"not an ELF core":                []byte("JAVA PROFILE 1.0.2"),
		"a program or a library":         patched(twoSegments(), typeAt, elf.ET_DYN),
		"another processor (EM_AARCH64)": patched(twoSegments(), machineAt, elf.EM_AARCH64),
		"32-bit or big-endian":           patched(twoSegments(), elf.EI_CLASS, elf.ELFCLASS32),
		"cut off inside its ELF header":  twoSegments()[:40],
		"cut off inside its table of 3":  twoSegments()[:programAt(2)],
		"the list of mapped files":       twoSegments()[:programAt(3)+20],
		"overlap at 0x1020":              patched(twoSegments(), programAt(2)+16, uint64(0x1020)),
		"impossible size":                patched(twoSegments(), programAt(2)+32, ^uint64(0)),
	} {
		if _, err := core.Open(data, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

func TestMemoryEndsWhereTheFileDoes(t *testing.T) {
	data := twoSegments()
	file := mustOpen(t, data[:len(data)-0xf0])
	if p := file.Process(); p.Lost != 0xf0 || p.Mappings[0].Path != "/bin/a" {
		t.Errorf("process = %+v", p)
	}
	if b, err := file.Window(0x9008, 0x9100, nil); err != nil || !bytes.Equal(b, []byte{8, 9, 10, 11, 12, 13, 14, 15}) {
		t.Errorf("Window = %v, %v", b, err)
	}
	if word, err := file.Peek(0x1008); err != nil || word != [8]byte{8, 9, 10, 11, 12, 13, 14, 15} {
		t.Errorf("Peek = %v, %v", word, err)
	}
	for at, cutOff := range map[core.Addr]bool{0x9010: true, 0x1040: false, 0: false} {
		_, err := core.Read(file, at, 1)
		if missing, ok := errors.AsType[*core.MissingError](err); !ok || missing.Addr != at || strings.Contains(err.Error(), "cut off") != cutOff {
			t.Errorf("at %v: %v", at, err)
		}
	}
}

// The kernel gives a segment that it does not dump a size in memory, and none in the file.
func TestOmittedMemoryIsMissingAndNotZero(t *testing.T) {
	file := mustOpen(t, patched(twoSegments(), programAt(1)+32, uint64(0)))
	if _, err := file.Window(0x1000, 0x1008, nil); err == nil || len(file.Process().Held) != 1 {
		t.Errorf("held %v, and read with the error %v", file.Process().Held, err)
	}
}

func TestReadJoinsSegments(t *testing.T) {
	data := twoSegments()
	patched(data, programAt(1)+16, uint64(0x9100)) // now the later one in memory
	b, err := core.Read(mustOpen(t, data), 0x90ff, 3)
	if err != nil || !bytes.Equal(b, []byte{0xff, 0, 1}) {
		t.Errorf("Read = %v, %v", b, err)
	}
}

// The kernel puts the true count of many segments at the end of the file, where a cut loses it.
func TestManySegmentsWithoutTheirCount(t *testing.T) {
	const sectionsAt, countAt = 40, 56
	data := patched(patched(twoSegments(), countAt, uint16(0xffff)), sectionsAt, uint64(1<<40))
	if held := mustOpen(t, data).Process().Held; len(held) != 2 {
		t.Errorf("held = %v", held)
	}
}

const libraryBase = 0x10000

// library returns a shared library of three pages: its headers and symbols, then text, then data.
// It defines "gOne" and "gTwo" in a GNU hash table.
func library() []byte {
	const symbols, names, hash, dynamic = 0x200, 0x300, 0x400, 0x500
	data := make([]byte, 3*core.PageSize)
	copy(data, twoSegments()[:64])
	patched(data, typeAt, elf.ET_DYN)
	patched(data, programAt(0), []elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R), Memsz: 2 * core.PageSize},
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_W), Vaddr: 2 * core.PageSize, Memsz: core.PageSize},
		{Type: uint32(elf.PT_DYNAMIC), Vaddr: dynamic, Memsz: 5 * 16},
	})
	patched(data, symbols, []elf.Sym64{{}, {Name: 11}, {Name: 1, Value: 0x1000}, {Name: 6, Value: 0x2008}})
	copy(data[names:], "\x00gOne\x00gTwo\x00gImported\x00")
	patched(data, hash, []uint32{1, 2, 1, 0, 0, 0, 2, 0, 1})
	patched(data, dynamic, []elf.Dyn64{
		{Tag: int64(elf.DT_SYMTAB), Val: libraryBase + symbols}, // as glibc leaves it
		{Tag: int64(elf.DT_STRTAB), Val: names},                 // as musl does
		{Tag: int64(elf.DT_STRSZ), Val: 21}, {Tag: int64(elf.DT_GNU_HASH), Val: hash},
	})
	copy(data[core.PageSize:], "text")
	return data
}

// coreOf returns the core of a process that had mapped a file, with its first page alone.
func coreOf(content []byte) []byte {
	whole := core.Range{Start: libraryBase, End: libraryBase + core.Addr(len(content))}
	return streamed(core.Dump{
		Process: &core.Process{Arch: core.AMD64, Mappings: []core.Mapping{{Range: whole, Path: "/lib/a"}}},
		Ranges:  []core.Range{{Start: libraryBase, End: libraryBase + core.PageSize}},
	}, func(at core.Addr) byte { return content[at-libraryBase] })
}

// withCopies completes the core of a mapped file from the first of the copies that is good.
func withCopies(t *testing.T, content []byte, copies ...[]byte) core.Memory {
	t.Helper()
	places := []string{filepath.Join(t.TempDir(), "absent"), t.TempDir()}
	for _, content := range copies {
		places = append(places, filepath.Join(t.TempDir(), "copy"))
		if err := os.WriteFile(places[len(places)-1], content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	mem := mustOpen(t, coreOf(content)).WithFiles(func(string) []string { return places })
	t.Cleanup(func() { mem.Close() })
	return mem
}

func TestLibrarySymbols(t *testing.T) {
	file := mustOpen(t, coreOf(library()))
	lib, err := core.OpenLibrary(file, file.Process().Mappings[0])
	if err != nil {
		t.Fatal(err)
	}
	symbols, err := lib.Symbols(file, "g")
	if err != nil || len(symbols) != 2 || symbols["gOne"] != 0x11000 || symbols["gTwo"] != 0x12008 {
		t.Errorf("Symbols = %v, %v", symbols, err)
	}
}

func TestFallbackTakesOnlyTheSameBuild(t *testing.T) {
	const textAt, dataAt = libraryBase + core.PageSize, libraryBase + 2*core.PageSize
	other := patched(patched(library(), 0x600, byte(1)), core.PageSize, []byte("else"))

	mem := withCopies(t, library(), other, library())
	if text, err := core.Read(mem, textAt, 4); string(text) != "text" {
		t.Errorf("read %q, %v", text, err)
	}
	if data, err := core.Read(mem, dataAt, 4); err == nil {
		t.Errorf("the file stood in for writable data: %v", data)
	}

	_, err := core.Read(withCopies(t, library(), other), textAt, 4)
	failure, ok := errors.AsType[*core.FileError](err)
	if !ok || failure.Path != "/lib/a" || !strings.Contains(failure.Tried[1], "not a regular file") || !strings.Contains(failure.Tried[2], "another build") {
		t.Errorf("with another build: %v", err)
	}
}

func TestFallbackToDataThatTheProcessChanged(t *testing.T) {
	archive := bytes.Repeat([]byte("archived"), 2*core.PageSize/8)
	changed := patched(slices.Clone(archive), 64, make([]byte, 200))
	other := bytes.Repeat([]byte("whatever"), 2*core.PageSize/8)
	if got, err := core.Read(withCopies(t, changed, other, archive), libraryBase+core.PageSize, 8); string(got) != "archived" {
		t.Errorf("read %q, %v", got, err)
	}
}

// FuzzOpen checks that whatever opens holds the memory that it says it does.
func FuzzOpen(f *testing.F) {
	f.Add(twoSegments())
	f.Add(coreOf(library()))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := core.Open(data, nil)
		if err != nil {
			return
		}
		var end core.Addr
		for _, held := range file.Process().Held {
			b, err := core.Read(file, held.Start, held.Len())
			if _, peekErr := file.Peek(held.End - 1); held.Start < end || len(b) == 0 || err != nil || peekErr != nil {
				t.Fatalf("%v, after %v: %v, %v", held, end, err, peekErr)
			}
			end = held.End
		}
		for _, m := range file.Process().Mappings {
			if lib, err := core.OpenLibrary(file, m); err == nil {
				_, _ = lib.Symbols(file, "g") // any error is fine
			}
		}
	})
}
