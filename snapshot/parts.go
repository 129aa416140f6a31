package snapshot

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/unpack"
)

// From JDK 22 a dump's objects are first written to FILE.p0, FILE.p1 and so on.
// Each is then appended to FILE and deleted, and last comes a nine-byte end
// record. A JVM that is killed meanwhile leaves the parts behind.
const (
	partInfix = ".p"
	endRecord = "\x2c\x00\x00\x00\x00\x00\x00\x00\x00"
	// gzipOfEndRecord is how the last gzip member ends: with the length of the end record.
	gzipOfEndRecord = "\x09\x00\x00\x00"
	partHeadBytes   = 256
)

// openParts opens the leftover parts of an unfinished dump, in order.
func (s *Snapshot) openParts(path string, in input) ([]*os.File, error) {
	unfinished := in.kind == unpack.HPROF && !bytes.HasSuffix(in.data, []byte(endRecord)) ||
		in.kind == unpack.Gzip && !bytes.HasSuffix(in.data, []byte(gzipOfEndRecord))
	if path == "" || !unfinished {
		return nil, nil
	}
	entries, _ := os.ReadDir(filepath.Dir(path)) // a folder that cannot be listed shows no parts
	var numbers []int
	for _, entry := range entries {
		digits, isPart := strings.CutPrefix(entry.Name(), filepath.Base(path)+partInfix)
		if n, err := strconv.Atoi(digits); isPart && err == nil && strconv.Itoa(n) == digits && entry.Type().IsRegular() {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	var parts []*os.File
	for _, n := range numbers {
		part, err := os.Open(path + partInfix + strconv.Itoa(n))
		if err != nil {
			return nil, err
		}
		s.onClose(part.Close)
		parts = append(parts, part)
	}
	return parts, nil
}

// joinParts returns the whole dump. What was already appended of the first part is left out.
func joinParts(in input, parts []*os.File) (io.Reader, error) {
	head, err := io.ReadAll(io.NewSectionReader(parts[0], 0, partHeadBytes))
	if err != nil {
		return nil, err
	}
	size := len(in.data)
	if at := bytes.LastIndex(in.data, head); at > 0 && len(head) == partHeadBytes {
		size = at
	}
	readers := []io.Reader{io.NewSectionReader(in.file, 0, int64(size))}
	for _, part := range parts {
		readers = append(readers, io.NewSectionReader(part, 0, unpack.MaxBytes))
	}
	return io.MultiReader(readers...), nil
}

func partsWarning(parts []*os.File) heap.Warning {
	return heap.Damagef("the JVM did not finish this dump; it was read together with its leftover parts (%d, from %s), which can be incomplete",
		len(parts), filepath.Base(parts[0].Name()))
}
