package scan_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/scan"
)

// toy is a source whose records are a mark, a class, a length and that many
// bytes. Any mark looks like a boundary to it, so its guesses are often wrong.
type toy struct {
	heap.Source
	data   []byte
	spans  []heap.Span
	window int // the most that Window returns
}

const (
	mark      = 0xAB
	toyHeader = 3
	classes   = 3
)

var everyClass = heap.ClassSet{true, true, true}

func (s *toy) Spans() ([]heap.Span, error) { return s.spans, nil }

func (s *toy) Window(at, end heap.Place, buf *[]byte) ([]byte, error) {
	*buf = append((*buf)[:0], s.data[at:min(end, at+heap.Place(s.window))]...)
	return *buf, nil
}

func (s *toy) Peek(at heap.Place) (word [heap.WordSize]byte, err error) {
	if at%heap.WordSize != 0 {
		return word, fmt.Errorf("%#x is not aligned", at)
	}
	copy(word[:], s.data[at:])
	return word, nil
}

func (s *toy) Resync(_ heap.Span, from, limit heap.Place) (heap.Place, bool) {
	i := slices.Index(s.data[from:limit], mark)
	return from + heap.Place(i), i >= 0
}

func (s *toy) NewDecoder(want heap.ClassSet) heap.Decoder { return toyDecoder(want) }

type toyDecoder heap.ClassSet

func (want toyDecoder) Decode(window []byte, c heap.Cursor, out []heap.Header) ([]heap.Header, heap.Step) {
	step := heap.Step{Next: c.At}
	for step.Next < c.Stop && len(out) < cap(out) {
		b := window[min(int(step.Next-c.At), len(window)):]
		if len(b) < toyHeader {
			step.Need = toyHeader
			break
		}
		size := toyHeader + heap.Place(b[2])
		if b[0] != mark || step.Next+size > c.Span.End {
			step.Fault = "no record"
			break
		}
		if class := heap.ClassID(b[1] % classes); want[class] {
			out = append(out, heap.Header{Place: step.Next, Class: class, Size: heap.Bytes(size)})
		}
		step.Objects++
		step.Next += size
	}
	return out, step
}

// add appends a span with a record for each body, and returns their headers.
func (s *toy) add(bodies ...[]byte) []heap.Header {
	start := heap.Place(len(s.data))
	var headers []heap.Header
	for i, body := range bodies {
		headers = append(headers, heap.Header{Place: heap.Place(len(s.data)), Class: heap.ClassID(i % classes), Size: heap.Bytes(toyHeader + len(body))})
		s.data = append(append(s.data, mark, byte(i%classes), byte(len(body))), body...)
	}
	s.spans = append(s.spans, heap.Span{Start: start, End: heap.Place(len(s.data))})
	s.data = append(s.data, mark) // between spans
	return headers
}

func drawToy(t *rapid.T) (*toy, []heap.Header) {
	s := &toy{window: rapid.IntRange(1, 300).Draw(t, "window")}
	body := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 5, mark}), 0, 60)
	var headers []heap.Header
	for _, bodies := range rapid.SliceOfN(rapid.SliceOfN(body, 0, 40), 0, 5).Draw(t, "spans") {
		headers = append(headers, s.add(bodies...)...)
	}
	return s, headers
}

type job = scan.Job[[]heap.Header]

type result struct {
	headers []heap.Header
	chunks  []scan.Chunk
	scan.Report
}

func run(t rapid.TB, s *toy, j job) result {
	var r result
	j.Want = everyClass
	j.Begin = func(found *[]heap.Header, _ int) { *found = (*found)[:0] }
	j.Visit = func(found *[]heap.Header, b scan.Batch) { *found = append(*found, b.Headers...) }
	j.Commit = func(found *[]heap.Header, chunk scan.Chunk) error {
		r.headers, r.chunks = append(r.headers, *found...), append(r.chunks, chunk)
		return nil
	}
	var err error
	if r.Report, err = scan.Run(context.Background(), s, j); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestEveryPassListsEveryRecordInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, want := drawToy(t)
		guessed := run(t, s, job{ChunkBytes: rapid.IntRange(1, 200).Draw(t, "chunk")})
		for name, r := range map[string]result{
			"guessed": guessed,
			"proven":  run(t, s, job{Chunks: guessed.chunks}),
			"remote":  run(t, s, job{Remote: true, ChunkBytes: 50}),
		} {
			if !slices.Equal(r.headers, want) || r.Objects != int64(len(want)) || r.Covered != r.Total || len(r.Warnings()) > 0 {
				t.Fatalf("%s: %v, want %v; report %+v", name, r.headers, want, r.Report)
			}
		}
	})
}

func TestDamageIsTheSameInEveryPass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, _ := drawToy(t)
		s.add([]byte{1}, nil)
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, len(s.data)-1), 1, 5).Draw(t, "bad bytes") {
			s.data[at] ^= 0x20
		}
		want := run(t, s, job{})
		for _, j := range []job{{ChunkBytes: rapid.IntRange(1, 200).Draw(t, "chunk")}, {Remote: true}} {
			if r := run(t, s, j); !slices.Equal(r.headers, want.headers) || !slices.Equal(r.Warnings(), want.Warnings()) {
				t.Fatalf("%v with %v, want %v with %v", r.headers, r.Warnings(), want.headers, want.Warnings())
			}
		}
	})
}

func TestSkippedBytesAreReported(t *testing.T) {
	s := &toy{window: 100}
	headers := s.add(nil, []byte{1, 2}, nil)
	s.data[headers[1].Place] = 0
	r := run(t, s, job{})
	want := heap.Damagef("skipped 5 bytes at 0x3 (no record); the objects there are missing")
	if len(r.headers) != 2 || !slices.Equal(r.Warnings(), []heap.Warning{want}) {
		t.Errorf("%v with %v", r.headers, r.Warnings())
	}
}

func TestRemotePassReadsOnlyHeaders(t *testing.T) {
	s := &toy{}
	s.add(slices.Repeat([][]byte{make([]byte, 8*heap.WordSize-toyHeader)}, 10)...)
	if r := run(t, s, job{Remote: true}); r.Reads != 10 || r.BytesRead != 10*heap.WordSize {
		t.Errorf("%d reads of %d bytes for 10 records", r.Reads, r.BytesRead)
	}
}

func TestTotals(t *testing.T) {
	s := &toy{window: 100}
	s.add(nil, []byte{1}, nil, []byte{1, 2}, nil)
	totals, report, err := scan.Totals(t.Context(), s, heap.ClassSet{true, false, true}, false)
	if want := []scan.Total{{Count: 2, Size: 8}, {}, {Count: 1, Size: 3}}; err != nil || !slices.Equal(totals, want) || report.Objects != 5 {
		t.Errorf("%v of %d objects, %v", totals, report.Objects, err)
	}
}

func TestPassStopsEarly(t *testing.T) {
	s := &toy{window: 100}
	s.add(make([][]byte, 1000)...)
	stop := errors.New("stop")
	for _, remote := range []bool{false, true} {
		for _, want := range []error{stop, context.Canceled} {
			ctx, cancel := context.WithCancel(t.Context())
			report, err := scan.Run(ctx, s, scan.Job[int]{
				Want: everyClass, ChunkBytes: 9, Remote: remote,
				Begin: func(*int, int) {},
				Visit: func(*int, scan.Batch) {},
				Commit: func(*int, scan.Chunk) error {
					if errors.Is(want, stop) {
						return stop
					}
					cancel()
					return nil
				},
			})
			cancel()
			if !errors.Is(err, want) || report.Covered == report.Total {
				t.Errorf("remote %v: %v after %d of %d bytes, want %v", remote, err, report.Covered, report.Total, want)
			}
		}
	}
}
