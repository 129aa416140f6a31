package hotspot_test

import (
	"debug/elf"
	"flag"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/mapped"
)

var remake = flag.Bool("remake", false, "write the cores in testdata/cores anew")

func TestRemakeFixtures(t *testing.T) {
	if !*remake {
		t.Skip("testdata/cores/make-cores runs this")
	}
	for _, f := range fixtures {
		jdk := jvmtest.AtLeast(t, f.version)
		if jdk.Version != f.version {
			t.Fatalf("HEAPSCAN_JDKS has no JDK %d", f.version)
		}
		vm, takeCore := startForCore(t, jdk, sampleProgram(t, jdk, f.flags...))
		vm.Jcmd(t, "VM.version") // the first attach allocates
		_, histogram, _ := strings.Cut(vm.Jcmd(t, "GC.class_histogram", "-all"), "\n")
		encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression))
		ok(t, err)
		ok(t, os.WriteFile(f.path(t, ".core.zst"), encoder.EncodeAll(trim(t, takeCore()), nil), 0o644))
		ok(t, os.WriteFile(f.path(t, ".histo"), []byte(histogram), 0o644))
	}
}

// recorder notes which memory is read.
type recorder struct {
	core.Memory
	mu   sync.Mutex
	read []core.Range
}

func (r *recorder) Window(at, end core.Addr, buf *[]byte) ([]byte, error) {
	b, err := r.Memory.Window(at, end, buf)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.read = append(r.read, core.Range{Start: at, End: at + core.Addr(len(b))})
	return b, err
}

// trim returns a core with only the bytes that the reader needs, and no path of this machine in its notes.
// Short gaps between them are zeros. Other memory is left out, so that to read it is an error.
func trim(t *testing.T, corePath string) []byte {
	t.Helper()
	file, err := os.Open(corePath)
	ok(t, err)
	defer file.Close()
	view, err := mapped.Map(file)
	ok(t, err)
	defer view.Close()
	whole, err := core.Open(view, file)
	ok(t, err)
	mem := whole.WithFiles(func(recorded string) []string { return []string{recorded} })
	defer mem.Close()

	recording := &recorder{Memory: mem}
	readEverything(t, recording)
	read := core.Union(recording.read, 0)
	process := *mem.Process()
	process.Command, process.Mappings = "java Sample", nil
	for _, m := range mem.Process().Mappings {
		if path.Base(m.Path) == "libjvm.so" {
			read = withoutCode(t, read, m)
			m.Path = "/jdk/lib/server/libjvm.so"
			process.Mappings = append(process.Mappings, m)
		} else if !strings.HasSuffix(m.Path, ".jsa") && !strings.HasPrefix(m.Path, "/memfd:") {
			read = without(read, m.Range)
		}
	}

	const longestGap = 256
	dump := core.Dump{Process: &process, Ranges: core.Union(slices.Clone(read), longestGap)}
	data := dump.Header()
	for _, r := range dump.Ranges {
		at := len(data)
		data = append(data, make([]byte, r.Len())...)
		for ; len(read) > 0 && read[0].Start < r.End; read = read[1:] {
			b, err := core.Read(mem, read[0].Start, read[0].Len())
			ok(t, err)
			copy(data[at+int(read[0].Start-r.Start):], b)
		}
	}
	return data
}

func without(ranges []core.Range, hole core.Range) (rest []core.Range) {
	for _, r := range ranges {
		rest = append(rest, r.Without(hole)...)
	}
	return rest
}

// withoutCode drops the executable sections of a library, into which a probe may have followed a pointer.
func withoutCode(t *testing.T, ranges []core.Range, m core.Mapping) []core.Range {
	t.Helper()
	if m.Offset != 0 {
		return ranges
	}
	library, err := elf.Open(m.Path)
	ok(t, err)
	defer library.Close()
	for _, section := range library.Sections {
		if start := m.Start + core.Addr(section.Addr); section.Flags&elf.SHF_EXECINSTR != 0 {
			ranges = without(ranges, core.Range{Start: start, End: start + core.Addr(section.Size)})
		}
	}
	return ranges
}

// readEverything reads what any command can, but the methods of the JDK's own classes.
func readEverything(t *testing.T, mem core.Memory) {
	t.Helper()
	source, err := hotspot.Open(t.Context(), mem, hotspot.Options{})
	ok(t, err)
	store, err := index.NewStore(index.StoreOptions{IndexDir: t.TempDir()})
	ok(t, err)
	defer store.Close()
	objects, err := index.BuildObjects(t.Context(), store, source)
	ok(t, err)
	_, err = index.BuildGraph(t.Context(), store, objects, index.GraphOptions{})
	ok(t, err)
	for id, class := range source.Catalog().Classes {
		if class.Loader != 0 {
			_, err := source.Methods(heap.ClassID(id))
			ok(t, err)
		}
	}
}
