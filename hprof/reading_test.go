package hprof_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/scan"
)

// contents is all that one pass over a dump finds.
type contents struct {
	*hprof.Source
	objects  []heap.Header
	warnings []heap.Warning
}

func tryRead(tb testing.TB, data []byte, options hprof.Options) (contents, error) {
	tb.Helper()
	src, err := hprof.Open(tb.Context(), data, options)
	if err != nil {
		return contents{}, err
	}
	objects, report := listObjects(tb, src, scan.Job[[]heap.Header]{})
	return contents{src, objects, slices.Concat(src.Catalog().Warnings, report.Warnings())}, nil
}

func mustRead(tb testing.TB, data []byte) contents {
	tb.Helper()
	c, err := tryRead(tb, data, hprof.Options{File: bytes.NewReader(data)})
	if err != nil {
		tb.Fatal(err)
	}
	return c
}

func listObjects(tb testing.TB, src heap.Source, job scan.Job[[]heap.Header]) ([]heap.Header, scan.Report) {
	tb.Helper()
	var all []heap.Header
	job.Want = src.Catalog().All()
	job.Begin = func(found *[]heap.Header, _ int) { *found = (*found)[:0] }
	job.Visit = func(found *[]heap.Header, b scan.Batch) { *found = append(*found, b.Headers...) }
	job.Commit = func(found *[]heap.Header, _ scan.Chunk) error { all = append(all, *found...); return nil }
	report, err := scan.Run(tb.Context(), src, job)
	if err != nil {
		tb.Fatal(err)
	}
	return all, report
}

func (c contents) className(h heap.Header) string { return c.Catalog().Class(h.Class).Name }

func (c contents) histogram() map[string]jvmtest.Tally {
	tallies := map[string]jvmtest.Tally{}
	for _, h := range c.objects {
		t := tallies[c.className(h)]
		tallies[c.className(h)] = jvmtest.Tally{Count: t.Count + 1, Bytes: t.Bytes + h.Size}
	}
	return tallies
}

func (c contents) class(tb testing.TB, name string) *heap.Class {
	tb.Helper()
	ids := c.Catalog().Named(name)
	if len(ids) == 0 {
		tb.Fatalf("no class %s", name)
	}
	return c.Catalog().Class(ids[0])
}

// find returns the object at an address.
func (c contents) find(tb testing.TB, addr heap.Addr) heap.Object {
	tb.Helper()
	i := slices.IndexFunc(c.objects, func(h heap.Header) bool { return h.Addr == addr })
	if i < 0 {
		tb.Fatalf("no object at %v; warnings: %v", addr, c.warnings)
	}
	o, err := c.Object(c.objects[i].Place)
	if err != nil {
		tb.Fatal(err)
	}
	return o
}

func (c contents) get(o heap.Object, field string) heap.Value {
	return (&heap.Heap{Catalog: c.Catalog(), Encoding: c.Encoding()}).Get(o, field)
}

func (c contents) roots(tb testing.TB) *heap.Roots {
	tb.Helper()
	roots, err := c.Roots(tb.Context())
	if err != nil {
		tb.Fatal(err)
	}
	return roots
}

func (c contents) damaged() bool {
	return slices.ContainsFunc(c.warnings, func(w heap.Warning) bool { return w.Damage })
}

func mentions(warnings []heap.Warning, text string) bool {
	return slices.ContainsFunc(warnings, func(w heap.Warning) bool { return strings.Contains(w.Message, text) })
}

// readPlain returns a file's bytes, inflated if its name ends in .gz.
func readPlain(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err == nil && strings.HasSuffix(path, ".gz") {
		var r io.Reader
		if r, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			data, err = io.ReadAll(r)
		}
	}
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

// The rest spells dumps out byte by byte, for what the builder does not write.

// spelling packs the parts of records. An int is an id, and other types have their own width.
type spelling struct{ idSize int }

func (s spelling) pack(parts ...any) []byte {
	var b []byte
	for _, part := range parts {
		switch part := part.(type) {
		case int:
			b = append(b, binary.BigEndian.AppendUint64(nil, uint64(part))[8-s.idSize:]...)
		case string:
			b = append(b, part...)
		default:
			var err error
			if b, err = binary.Append(b, binary.BigEndian, part); err != nil {
				panic(err)
			}
		}
	}
	return b
}

func (s spelling) file(version string, records ...any) []byte {
	return s.pack("JAVA PROFILE "+version+"\x00", uint32(s.idSize), uint64(1e12), s.pack(records...))
}

func (s spelling) record(tag byte, parts ...any) []byte {
	body := s.pack(parts...)
	return s.pack(tag, uint32(0), uint32(len(body)), body)
}

func (s spelling) name(id int, text string) []byte { return s.record(0x01, id, text) }

// load names a class. Its serial and the id of its name are its own id.
func (s spelling) load(id int, name string) []byte {
	return s.pack(s.name(id, name), s.record(0x02, uint32(id), id, uint32(0), id))
}

func (s spelling) segment(parts ...any) []byte { return s.record(0x1C, parts...) }
func (s spelling) end() []byte                 { return s.record(0x2C) }

// class takes a name id and a type for each field.
func (s spelling) class(id, super int, fields ...any) []byte {
	return s.pack(byte(0x20), id, uint32(0), super, 0, 0, 0, 0, 0, uint32(0), uint16(0), uint16(0), uint16(len(fields)/2), s.pack(fields...))
}

func (s spelling) instance(id, class int, values ...any) []byte {
	body := s.pack(values...)
	return s.pack(byte(0x21), id, uint32(0), class, uint32(len(body)), body)
}

func (s spelling) arrayHeader(id int, elem heap.Type, length int) []byte {
	return s.pack(byte(0x23), id, uint32(0), uint32(length), elem)
}

var wideIDs, narrowIDs = spelling{8}, spelling{4}
