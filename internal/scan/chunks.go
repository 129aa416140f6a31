package scan

import (
	"sort"

	"github.com/heapscan/heapscan/heap"
)

const (
	// defaultChunkBytes keeps a chunk's results in the processor's caches.
	defaultChunkBytes = 4 << 20
	// maxGuessDistance bounds the search for a boundary, which inside a huge array finds none.
	maxGuessDistance = 128 << 10
)

// Chunk is the records that begin in [From, Stop).
type Chunk struct{ From, Stop heap.Place }

type planned struct {
	Chunk
	bytes  int64 // of the spans within it
	inside bool  // From is an arbitrary place inside a span
}

// cut groups short spans and splits long ones, into chunks of about size bytes.
func cut(spans []heap.Span, size int) []planned {
	target := heap.Place(size)
	if size <= 0 {
		target = defaultChunkBytes
	}
	var plan []planned
	for _, span := range spans {
		for at := span.Start; at < span.End; {
			stop := span.End
			if stop-at >= 2*target {
				stop = at + target
			}
			if len(plan) == 0 || plan[len(plan)-1].bytes >= int64(target) {
				plan = append(plan, planned{Chunk: Chunk{From: at}, inside: at != span.Start})
			}
			last := &plan[len(plan)-1]
			last.Stop = stop
			last.bytes += int64(stop - at)
			at = stop
		}
	}
	return plan
}

func proven(spans []heap.Span, chunks []Chunk) []planned {
	plan := make([]planned, len(chunks))
	for i, chunk := range chunks {
		plan[i].Chunk = chunk
		for _, span := range spans[spanAt(spans, chunk.From):] {
			if span.Start >= chunk.Stop {
				break
			}
			plan[i].bytes += int64(min(span.End, chunk.Stop) - max(span.Start, chunk.From))
		}
	}
	return plan
}

// spanAt returns the index of the first span that ends after at.
func spanAt(spans []heap.Span, at heap.Place) int {
	return sort.Search(len(spans), func(i int) bool { return spans[i].End > at })
}
