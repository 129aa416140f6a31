package core_test

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/heapscan/heapscan/core"
)

// streamed writes a dump in one pass, with the bytes that content gives each address.
func streamed(d core.Dump, content func(core.Addr) byte) []byte {
	data := d.Header()
	for _, r := range d.Ranges {
		for at := r.Start; at < r.End; at++ {
			data = append(data, content(at))
		}
	}
	return data
}

func TestDumpRecordsTheProcess(t *testing.T) {
	registers := make([]uint64, core.AMD64.Registers)
	registers[core.AMD64.PC] = 0x401000
	want := core.Process{
		PID: 77, Command: "/bin/java Main", Arch: core.AMD64, Signal: 6,
		Mappings: []core.Mapping{{Range: core.Range{Start: 0x1000, End: 0x3000}, Offset: 0x5000, Path: "/lib/a b.so"}},
		Threads:  []core.Thread{{ID: 77, Registers: registers}, {ID: 78, Registers: registers}},
		Held:     []core.Range{{Start: 0x1000, End: 0x1040}, {Start: 0x9000, End: 0xa000}},
	}
	dump := core.Dump{Process: &want, Ranges: want.Held, Auxv: make([]byte, 16)}
	file, err := core.Open(streamed(dump, func(at core.Addr) byte { return byte(at) }), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := *file.Process()
	got.Producer = ""
	if !reflect.DeepEqual(got, want) {
		t.Errorf("read back %+v, want %+v", got, want)
	}
	if data, err := core.Read(file, 0x9007, 2); err != nil || !bytes.Equal(data, []byte{7, 8}) {
		t.Errorf("memory at 0x9007 = %v, %v", data, err)
	}
}

func TestDumpWithMoreSegmentsThanTheHeaderCounts(t *testing.T) {
	for _, count := range []int{0xfffd, 0xfffe, 70_000} {
		dump := core.Dump{Process: &core.Process{Arch: core.AMD64}}
		for i := range core.Addr(count) {
			dump.Ranges = append(dump.Ranges, core.Range{Start: 16 * i, End: 16*i + 8})
		}
		data := streamed(dump, func(core.Addr) byte { return 1 })
		file, err := core.Open(data, nil)
		if err != nil || !slices.Equal(file.Process().Held, dump.Ranges) {
			t.Errorf("%d segments are not read back: %v", count, err)
		}
		if parsed, err := elf.NewFile(bytes.NewReader(data)); err != nil || parsed.Type != elf.ET_CORE {
			t.Errorf("debug/elf refuses a core of %d segments: %v", count, err)
		}
	}
}

type countingFile struct {
	*os.File
	written chan int
}

func (f countingFile) WriteAt(b []byte, offset int64) (int, error) {
	f.written <- len(b)
	return f.File.WriteAt(b, offset)
}

func TestWriteSkipsZerosAndGivesTheStreamedBytes(t *testing.T) {
	dump := core.Dump{
		Process: &core.Process{Arch: core.AMD64},
		Ranges:  []core.Range{{Start: 0x1000, End: 0x1008}, {Start: 1 << 20, End: 5 << 20}},
	}
	want := streamed(dump, func(at core.Addr) byte {
		if at%(1<<20) == 0x1001 {
			return 1
		}
		return 0
	})
	memory, err := core.Open(want, nil)
	if err != nil {
		t.Fatal(err)
	}
	out, err := os.Create(filepath.Join(t.TempDir(), "core"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	counted := countingFile{out, make(chan int, 100)}
	if size, err := dump.Write(t.Context(), counted, memory); err != nil || size != int64(len(want)) {
		t.Fatalf("Write = %d, %v; want %d", size, err, len(want))
	}
	if got, err := os.ReadFile(out.Name()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the file differs from the streamed one: %v", err)
	}
	close(counted.written)
	total := 0
	for n := range counted.written {
		total += n
	}
	if total > len(want)/8 {
		t.Errorf("wrote %d of %d bytes, nearly all of which are zeros", total, len(want))
	}
}
