package hprof_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
)

func TestWrittenBytes(t *testing.T) {
	const instance, shorts = 0, 1
	catalog := heap.NewCatalog(heap.Info{}, []heap.Class{
		{Name: "a.B", Addr: 0xC0, Super: heap.NoClass, Fields: []heap.Field{{Name: "x", Type: heap.Byte}}},
		{Name: "short[]", Super: instance, Elem: heap.Short}, // has no id, so it is left out
	}, nil)
	roots := &heap.Roots{Roots: []heap.Root{{Addr: 0xD0, Kind: heap.RootVM, Thread: -1}}}
	var out bytes.Buffer
	w, err := hprof.NewWriter(&out, catalog, roots, hprof.WriteOptions{IDSize: 4, SegmentSize: 53, Taken: time.UnixMilli(5)})
	if err != nil {
		t.Fatal(err)
	}
	batch := w.NewBatch()
	batch.Object(0xD0, instance, 0)[0] = 7
	batch.Stream(0xE0, shorts, 2, func(w io.Writer) error { _, err := w.Write([]byte{0, 1, 0, 2}); return err })
	batch.Object(0xF0, instance, 0)[0] = 8
	if err := errors.Join(batch.Flush(&out), w.Close()); err != nil {
		t.Fatal(err)
	}
	want := hex.EncodeToString([]byte("JAVA PROFILE 1.0.2\x00")) + strings.Join(strings.Fields(`
		00000004 0000000000000005
		01 00000000 00000007  00000001 612f42
		01 00000000 00000005  00000002 78
		02 00000000 00000010  00000001 000000c0 00000001 00000001
		05 00000000 0000000c  00000001 00000000 00000000
		1c 00000000 00000035
			20 000000c0 00000001 00000000 00000000 00000000 00000000 00000000 00000000 00000001 0000 0000 0001 00000002 08
			ff 000000d0
		1c 00000000 00000024
			21 000000d0 00000001 000000c0 00000001 07
			23 000000e0 00000001 00000002 09 0001 0002
		1c 00000000 00000012
			21 000000f0 00000001 000000c0 00000001 08
		2c 00000000 00000000`), "")
	if got := hex.EncodeToString(out.Bytes()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := w.MaxLength(shorts); got != (1<<32-1-14)/2 {
		t.Errorf("a record holds %d shorts", got)
	}
}

func TestWrittenNames(t *testing.T) {
	for java, want := range map[string]string{
		"java.util.Map$Entry": "java/util/Map$Entry",
		"int[][]":             "[[I",
		"a.B[]":               "[La/B;",
		"a.T$$Lambda/0x4d04":  "a/T$$Lambda+0x4d04",
		"a.T$$Lambda$1/1234":  "a/T$$Lambda$1/1234",
	} {
		if got := hprof.InternalName(java); got != want || heap.JavaName(got) != java {
			t.Errorf("%s became %s, want %s", java, got, want)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		if symbol := hprof.AppendSymbol(nil, text); heap.SymbolText(symbol) != text || bytes.IndexByte(symbol, 0) >= 0 {
			t.Fatalf("%q became %x", text, symbol)
		}
	})
}
