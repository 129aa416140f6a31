package hotspot_test

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/scan"
)

// target is a fixture with the words that are worth changing.
type target struct {
	mem   *core.File
	words [][]byte
}

// newTarget takes the words that are not zero. In the heap it takes a few, or they would be nearly all.
func newTarget(f *testing.F, from fixture) target {
	f.Helper()
	t := target{mem: from.memory(f)}
	spans, err := openSource(f, t.mem, hotspot.Options{}).Spans()
	ok(f, err)
	for _, held := range t.mem.Process().Held {
		for at := held.Start &^ 7; at < held.End; at += 8 {
			word, _ := t.mem.Window(at, at+8, nil)
			inHeap := heap.Place(at) >= spans[0].Start && heap.Place(at) < spans[len(spans)-1].End
			if len(word) == 8 && binary.LittleEndian.Uint64(word) != 0 && (!inHeap || at%(7*8) == 0) {
				t.words = append(t.words, word)
			}
		}
	}
	return t
}

// An edit is a word's number, a kind of change and its operand.
const editSize = 4 + 1 + 8

// apply makes the edits, and returns a function that takes them back.
func (t target) apply(edits []byte) (undo func()) {
	le := binary.LittleEndian
	var undos []func()
	for ; len(edits) >= editSize; edits = edits[editSize:] {
		first, kind, operand := int(le.Uint32(edits)), edits[4], le.Uint64(edits[5:])
		for i := range 1 + int(kind>>2) { // of words spread over the core
			word := t.words[(first+i*7919)%len(t.words)]
			before := le.Uint64(word)
			undos = append(undos, func() { le.PutUint64(word, before) })
			other := le.Uint64(t.words[(uint64(first+i*7919)+operand%64)%uint64(len(t.words))]) // makes cycles
			le.PutUint64(word, [...]uint64{operand, before ^ 1<<(operand%64), before + uint64(int8(operand)), other}[kind&3])
		}
	}
	return func() {
		for _, undo := range slices.Backward(undos) {
			undo()
		}
	}
}

// FuzzOpen changes words of real cores. Whatever comes of it, nothing may panic or hang.
func FuzzOpen(f *testing.F) {
	var targets []target
	for i, from := range fixtures {
		targets = append(targets, newTarget(f, from))
		f.Add(uint8(i), []byte("\x10\x27\x00\x00\xff\x01\x00\x00\x00\x00\x00\x00\x00"))
	}
	f.Fuzz(func(t *testing.T, which uint8, edits []byte) {
		target := targets[int(which)%len(targets)]
		defer target.apply(edits[:min(len(edits), 16*editSize)])()
		source, err := hotspot.Open(t.Context(), target.mem, hotspot.Options{})
		if err == nil {
			defer source.Close()
			readAnyhow(t, source)
		}
	})
}

// readAnyhow uses each method of a source, whose errors are all acceptable.
func readAnyhow(t *testing.T, source heap.Source) {
	t.Helper()
	h := heap.Heap{Catalog: source.Catalog(), Encoding: source.Encoding()}
	var last heap.Place
	_, _ = scan.Run(t.Context(), source, walkJob{
		Want: h.All(), ChunkBytes: 100_000,
		Begin: func(headers *[]heap.Header, _ int) { *headers = (*headers)[:0] },
		Visit: func(headers *[]heap.Header, b scan.Batch) { *headers = append(*headers, b.Headers...) },
		Commit: func(headers *[]heap.Header, _ scan.Chunk) error {
			for i, header := range *headers {
				if header.Place <= last {
					t.Errorf("the object at %#x comes after that at %#x", header.Place, last)
				}
				if last = header.Place; i%16 != 0 && !h.Class(header.Class).HasHiddenRefs {
					continue
				}
				if o, err := source.Object(header.Place); err == nil {
					source.HiddenRefs(o)
					for field := range h.RawFields(o.Class) {
						h.Read(o, field)
					}
				}
			}
			return nil
		},
	})
	_, _ = source.Roots(t.Context())
	for id, class := range h.Classes {
		if class.Loader != 0 {
			_, _ = source.Methods(heap.ClassID(id))
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, f := range fixtures {
		b.Run(f.name, func(b *testing.B) {
			source := openSource(b, f.memory(b), hotspot.Options{})
			spans, err := source.Spans()
			ok(b, err)
			decoder, out, objects := source.NewDecoder(source.Catalog().All()), make([]heap.Header, 0, 4096), 0
			for b.Loop() {
				for _, span := range spans {
					for c := (heap.Cursor{Span: span, At: span.Start, Stop: span.End}); c.At < c.Stop; {
						window, err := source.Window(c.At, c.Stop, nil)
						ok(b, err)
						_, step := decoder.Decode(window, c, out)
						c.At, objects = step.Next, objects+step.Objects
					}
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(objects), "ns/object")
		})
	}
}
