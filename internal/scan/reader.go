package scan

import (
	"fmt"

	"github.com/heapscan/heapscan/heap"
)

// batchSize keeps a batch in the second-level cache, and is long enough for a
// decoder that walks several stretches of a window at once.
const batchSize = 4096

// reader feeds a decoder with windows, and recovers from its faults.
type reader struct {
	src     heap.Source
	decoder heap.Decoder
	visit   func(Batch)
	report  Report // of the last read

	remote  bool
	buffer  []byte
	fetched heap.Place // of the buffer's first byte, in a remote pass
	headers []heap.Header
}

func newReader(src heap.Source, remote bool, visit func(Batch)) *reader {
	return &reader{src: src, remote: remote, visit: visit, headers: make([]heap.Header, 0, batchSize)}
}

// read decodes a chunk, and returns where its last record ends, or chunk.Stop if that is later.
func (r *reader) read(spans []heap.Span, chunk Chunk) (heap.Place, error) {
	r.report = Report{}
	end := max(chunk.From, chunk.Stop)
	for _, span := range spans[spanAt(spans, chunk.From):] {
		if span.Start >= chunk.Stop {
			break
		}
		next, err := r.readSpan(heap.Cursor{Span: span, At: max(span.Start, chunk.From), Stop: min(span.End, chunk.Stop)})
		if err != nil {
			return 0, err
		}
		end = max(end, next)
	}
	return end, nil
}

func (r *reader) readSpan(c heap.Cursor) (heap.Place, error) {
	var window []byte
	var err error
	for need := 1; c.At < c.Stop; {
		if len(window) < need {
			if window, err = r.fetch(c, need); err != nil {
				return 0, err
			}
		}
		headers, step := r.decoder.Decode(window, c, r.headers)
		if len(headers) > 0 {
			r.visit(Batch{Headers: headers, Window: window, At: c.At})
		}
		r.report.Objects += int64(step.Objects)

		stuck := step.Next == c.At && step.Need <= len(window)
		need = max(step.Need, 1)
		if step.Fault == "" && step.Next < c.Stop && (stuck || heap.Place(need) > c.Span.End-step.Next) {
			step.Fault = "the record is cut short"
		}
		if step.Fault != "" {
			step.Next, need = r.skip(c.Span, step), 1
		}
		window = window[min(step.Next-c.At, heap.Place(len(window))):]
		c.At = step.Next
	}
	return c.At, nil
}

// skip notes a fault, and returns the place at which to go on.
func (r *reader) skip(span heap.Span, fault heap.Step) heap.Place {
	next, found := r.src.Resync(span, fault.Next+1, span.End)
	if !found {
		next = span.End
	}
	gap := gaps{count: 1, bytes: int64(next - fault.Next), first: fault.Next, reason: fault.Fault}
	if fault.Harmless {
		r.report.harmless.merge(gap)
	} else {
		r.report.skipped.merge(gap)
	}
	return next
}

// fetch returns a window at the cursor of at least need bytes, which the span holds.
func (r *reader) fetch(c heap.Cursor, need int) ([]byte, error) {
	if r.remote {
		return r.peek(c, need)
	}
	end := min(c.Span.End, c.Stop+heap.Place(max(need, windowSlack)))
	window, err := r.src.Window(c.At, end, &r.buffer)
	if err == nil && len(window) < need {
		window, err = r.join(window, c.At, need)
	}
	r.report.BytesRead += int64(len(window))
	return window, err
}

// windowSlack lets a window hold the header of a record that begins just before the cursor's stop.
const windowSlack = 256

// join extends a window that ends inside a header, where a source is not contiguous.
func (r *reader) join(window []byte, at heap.Place, need int) ([]byte, error) {
	joined := append([]byte(nil), window...)
	for len(joined) < need {
		more, err := r.src.Window(at+heap.Place(len(joined)), at+heap.Place(need), &r.buffer)
		if err != nil {
			return nil, err
		}
		joined = append(joined, more...)
	}
	return joined, nil
}

// peek fetches, one at a time, those words of the window that it does not hold already.
func (r *reader) peek(c heap.Cursor, need int) ([]byte, error) {
	first := c.At &^ (heap.WordSize - 1)
	if first >= r.fetched && first < r.fetched+heap.Place(len(r.buffer)) {
		r.buffer = r.buffer[:copy(r.buffer, r.buffer[first-r.fetched:])]
	} else {
		r.buffer = r.buffer[:0]
	}
	r.fetched = first
	for len(r.buffer) < int(c.At-first)+need {
		word, err := r.src.Peek(first + heap.Place(len(r.buffer)))
		if err != nil {
			return nil, err
		}
		r.buffer = append(r.buffer, word[:]...)
		r.report.Reads++
		r.report.BytesRead += heap.WordSize
	}
	return r.buffer[c.At-first : min(heap.Place(len(r.buffer)), c.Span.End-first)], nil
}

// gaps sums up the stretches that were skipped.
type gaps struct {
	count, bytes int64
	first        heap.Place
	reason       string
}

func (g *gaps) merge(later gaps) {
	if g.count == 0 {
		g.first, g.reason = later.first, later.reason
	}
	g.count += later.count
	g.bytes += later.bytes
}

func (g gaps) String() string {
	if g.count == 1 {
		return fmt.Sprintf("skipped %d bytes at %#x (%s)", g.bytes, uint64(g.first), g.reason)
	}
	return fmt.Sprintf("skipped %d bytes in %d places, the first at %#x (%s)", g.bytes, g.count, uint64(g.first), g.reason)
}
