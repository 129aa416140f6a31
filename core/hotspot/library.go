package hotspot

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/core"
)

// ErrNotHotSpot means that a process was not running a HotSpot JVM.
var ErrNotHotSpot = errors.New("not a HotSpot JVM")

const (
	libraryName   = "libjvm.so"
	archiveSuffix = ".jsa" // of a class data sharing archive, which holds classes' names and fields
)

// findVM locates libjvm.so in a process, and reads its tables.
func findVM(mem core.Memory) (*vm, error) {
	p := mem.Process()
	failure := fmt.Errorf("%w: the process %q had not loaded %s", ErrNotHotSpot, p.Command, libraryName)
	// A profiler may have mapped the file a second time, as data.
	tried := 0
	for _, m := range p.Mappings {
		const maxCopies = 4
		if path.Base(m.Path) != libraryName || m.Offset != 0 || tried == maxCopies {
			continue
		}
		library, err := core.OpenLibrary(mem, m)
		if err == nil {
			var v *vm
			if v, err = readTables(mem, library); err == nil {
				return v, nil
			}
		}
		if tried++; tried == 1 {
			failure = fmt.Errorf("read the JVM's tables: %w", err)
		}
	}
	return nil, failure
}

// places lists where to look for a file of the JVM that the process knew by the path recorded.
func (o Options) places(recorded string) []string {
	name := path.Base(recorded)
	if name != libraryName && !strings.HasSuffix(name, archiveSuffix) {
		return nil
	}
	places := []string{filepath.FromSlash(recorded)}
	if o.Sysroot != "" {
		places = append(places, filepath.Join(o.Sysroot, filepath.FromSlash(path.Clean("/"+recorded))))
	}
	if o.JavaHome != "" {
		variant := path.Base(path.Dir(recorded)) // "server", as a rule
		// JDK 9 and later, then a JDK 8 and its JRE.
		for _, folder := range []string{"lib", "jre/lib/amd64", "lib/amd64"} {
			places = append(places, filepath.Join(o.JavaHome, filepath.FromSlash(folder), variant, name))
		}
	}
	return places
}

// explain adds to an error of Open what the user can do about it.
func explain(mem core.Memory, err error) error {
	if _, ok := errors.AsType[*core.FileError](err); ok {
		needed := "the JDK that wrote the core"
		if version := guessVersion(mem); version != "" {
			needed += " (java.vm.version " + version + ")"
		}
		return fmt.Errorf("%w: name %s with --java-home, or a copy of its machine's files with --sysroot", err, needed)
	}
	if lost := mem.Process().Lost; lost > 0 && !errors.Is(err, ErrNotHotSpot) {
		return fmt.Errorf("the core is cut off: its last %d bytes are missing, and with them the JVM's own records (%w)", lost, err)
	}
	return err
}

// guessVersion finds the JVM's version without its tables. The VM keeps a system
// property in the C heap, as neighbouring pointers to its key and to its value.
func guessVersion(mem core.Memory) string {
	const key, maxSearched, maxKeys = "java.vm.version\x00", 2 << 30, 8
	version := regexp.MustCompile(`^\d+[.+-][\w.+~-]+$`)
	left, r := int64(maxSearched), (&vm{mem: mem, allowance: maxSearched}).reader()
	for _, held := range slices.Backward(mem.Process().Held) { // the Java heap is low, as a rule
		b, _ := mem.Window(held.Start, held.Start+core.Addr(min(left, held.Len())), nil)
		left -= int64(len(b))
		for from, n := 0, 0; n < maxKeys; n++ {
			found := bytes.Index(b[from:], []byte(key))
			if found < 0 {
				break
			}
			pointer := bytes.Index(b, binary.LittleEndian.AppendUint64(nil, uint64(held.Start)+uint64(from+found)))
			for _, neighbour := range []int{pointer + wordSize, pointer - wordSize} {
				r.err = nil
				if text := r.cString(r.ptr(held.Start + core.Addr(neighbour))); pointer >= 0 && version.MatchString(text) {
					return text
				}
			}
			from += found + len(key)
		}
	}
	return ""
}
