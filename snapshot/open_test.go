package snapshot_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// itemsDump has instances of app.Item whose field n counts up from first.
func itemsDump(count, first int) []byte {
	b := sagen.NewBuilderWith(sagen.Options{SegmentSize: 4096})
	item := b.Class("app.Item", "int n")
	for i := range count {
		item.New("n", first+i)
	}
	return b.Bytes()
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// readItems opens a snapshot and returns the field n of each app.Item, and the warnings.
func readItems(t *testing.T, path string, options snapshot.Options) (values []int64, warnings string, err error) {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, options)
	if err != nil {
		return nil, "", err
	}
	defer snap.Close()
	for item, err := range snap.Instances(t.Context(), "app.Item") {
		var n any
		if err == nil {
			n, err = item.Get("n")
		}
		if err != nil {
			return nil, "", err
		}
		values = append(values, n.(int64))
	}
	for _, warning := range snap.Warnings() {
		warnings += warning.Message
	}
	return values, warnings, nil
}

func counting(count, first int) (values []int64) {
	for i := range count {
		values = append(values, int64(first+i))
	}
	return values
}

func gzipOf(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func zipOf(name string, data []byte) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	entry, _ := w.Create(name)
	_, _ = entry.Write(data)
	_ = w.Close()
	return out.Bytes()
}

func TestEveryWrappingGivesTheSameAnswerAndLeavesNothing(t *testing.T) {
	dump := itemsDump(100, 0)
	encoder, _ := zstd.NewWriter(nil)
	for name, data := range map[string][]byte{
		"plain.gz":           dump,
		"with spaces.hprof":  gzipOf(dump),
		"zstd":               encoder.EncodeAll(dump, nil),
		"zip":                zipOf("dump", dump),
		"gzip in a zip":      zipOf("dump.hprof.gz", gzipOf(dump)),
		"gzip of gzip 東京.gz": gzipOf(gzipOf(dump)),
	} {
		dir := t.TempDir()
		got, warnings, err := readItems(t, write(t, filepath.Join(dir, name), data), snapshot.Options{})
		if files, _ := os.ReadDir(dir); err != nil || warnings != "" || !slices.Equal(got, counting(100, 0)) || len(files) != 1 {
			t.Errorf("%s: %d items, %q, %v; the folder holds %v", name, len(got), warnings, err, files)
		}
	}
}

func TestErrorsNameTheFileAndTheCause(t *testing.T) {
	dir := t.TempDir()
	for path, want := range map[string]string{
		dir: "this is a folder",
		write(t, filepath.Join(dir, "empty"), nil):                                            "the file is empty",
		write(t, filepath.Join(dir, "text.gz"), gzipOf([]byte("hi"))):                         `begins with "hi"`,
		write(t, filepath.Join(dir, "cut.gz"), gzipOf([]byte("hello"))[:9]):                   "cut off",
		write(t, filepath.Join(dir, "deep"), gzipOf(gzipOf(gzipOf(gzipOf(itemsDump(1, 0)))))): "more than 3 times",
	} {
		_, err := snapshot.Open(t.Context(), path, snapshot.Options{})
		if err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s: ... %s", err, path, want)
		}
	}
}

// segmentStarts returns the offsets of a dump's heap segments and of its end record.
func segmentStarts(dump []byte) (starts []int) {
	const fileHeader, recordHeader, lengthAt, segment, end = 31, 9, 5, 0x1C, 0x2C
	for at := fileHeader; at < len(dump); at += recordHeader + int(binary.BigEndian.Uint32(dump[at+lengthAt:])) {
		if dump[at] == segment || dump[at] == end {
			starts = append(starts, at)
		}
	}
	return starts
}

func TestLeftoverPartsAreRead(t *testing.T) {
	dump := itemsDump(1000, 0)
	starts := segmentStarts(dump)
	first, second, end := starts[1], starts[4], starts[len(starts)-1]
	same := func(data []byte) []byte { return data }
	for name, c := range map[string]struct {
		mainBytes int
		wrap      func([]byte) []byte
	}{
		"before the merge": {first, same},
		"during the merge": {first + 5000, same},
		"compressed":       {first, gzipOf},
	} {
		path := write(t, filepath.Join(t.TempDir(), "x.hprof"), c.wrap(dump[:c.mainBytes]))
		write(t, path+".p0", c.wrap(dump[first:second]))
		write(t, path+".p1", c.wrap(dump[second:end]))
		got, warnings, err := readItems(t, path, snapshot.Options{})
		if err != nil || !slices.Equal(got, counting(1000, 0)) || !strings.Contains(warnings, "x.hprof.p0") {
			t.Errorf("%s: %d items, %q, %v", name, len(got), warnings, err)
		}
		write(t, path, append(c.wrap(dump[:end]), c.wrap(dump[end:])...))
		if got, warnings, err = readItems(t, path, snapshot.Options{}); err != nil || len(got) != 1000 || warnings != "" {
			t.Errorf("%s, beside a finished dump: %d items, %q, %v", name, len(got), warnings, err)
		}
	}
}
