//go:build unix

package hprof_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/mapped"
)

// readSparse reads a file that is head, a hole of the given size, and tail.
func readSparse(t *testing.T, head []byte, hole int, tail []byte) contents {
	t.Helper()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	f, err := os.Create(filepath.Join(t.TempDir(), "sparse.hprof"))
	must(err)
	t.Cleanup(func() { must(f.Close()) })
	_, err = f.Write(head)
	must(err)
	_, err = f.WriteAt(tail, int64(len(head)+hole))
	must(err)
	view, err := mapped.Map(f)
	must(err)
	t.Cleanup(func() { must(view.Close()) })
	c, err := tryRead(t, view, hprof.Options{File: f})
	must(err)
	return c
}

func TestHugeArrays(t *testing.T) {
	s := wideIDs
	for name, longs := range map[string]int{"over 2 GiB": 300 << 20, "the segment's length wraps": 600 << 20} {
		t.Run(name, func(t *testing.T) {
			before := s.pack(pointClasses(s), s.arrayHeader(0x1000, heap.Long, longs))
			after := s.instance(0x7_0000_0000, baseID, int32(5))
			length := uint32(len(before) + 8*longs + len(after))
			c := readSparse(t, s.file("1.0.2", pointNames(s), byte(0x1C), uint32(0), length, before), 8*longs, s.pack(after, s.end()))

			array := c.find(t, 0x1000)
			if array.Size != heap.Bytes(16+8*longs) || len(array.Record) != 18+8*longs {
				t.Errorf("the array has %d bytes, in a record of %d", array.Size, len(array.Record))
			}
			if x := c.get(c.find(t, 0x7_0000_0000), "x").Int(); x != 5 || len(c.warnings) > 0 {
				t.Errorf("x=%d, warnings %v", x, c.warnings)
			}
		})
	}
}

func TestArrayThatTheJVMShortened(t *testing.T) {
	s := wideIDs
	const longs = (1<<32 - 1 - 18) / 8
	c := readSparse(t, s.file("1.0.2", pointNames(s), s.segment(pointClasses(s)),
		byte(0x1C), uint32(0), uint32(18+8*longs), s.arrayHeader(0x1000, heap.Long, longs)), 8*longs, s.end())
	if c.find(t, 0x1000).Length != longs || !mentions(c.warnings, "shortened an array") {
		t.Error(c.warnings)
	}
}

func TestLongUnfinishedSegment(t *testing.T) {
	s := wideIDs
	const bytes = 100 << 20
	c := readSparse(t, s.file("1.0.2", pointNames(s), s.segment(), pointClasses(s), s.arrayHeader(0x1000, heap.Byte, bytes)),
		bytes, s.instance(0x7000_0000, baseID, int32(5)))
	if len(c.objects) != 5 || !mentions(c.warnings, "cut off") {
		t.Errorf("%d objects, warnings %v", len(c.objects), c.warnings)
	}
}
