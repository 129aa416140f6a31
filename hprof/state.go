package hprof

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// A catalog's State is its facts, a classFacts for each class, and then each
// span as two varints: the distance from the span before, and the length.
// Like the rest of the index, it is in the machine's byte order.

var errBadState = errors.New("the stored catalog is not that of this dump")

// facts is what a Source knows of its dump beyond the catalog.
type facts struct {
	IDWidth  uint32
	Producer producer
	Cut      uint32 // 1 if the end of the dump is missing

	ClassClass, Undefined heap.ClassID
	Arrays                [heap.Long + 1]heap.ClassID // by element type; for Ref, that of UndefinedClass
	StackChunk            heap.ClassID                // or NoClass
	StackWordsAt          uint32                      // the offset of a stack chunk's size field
}

type classFacts struct {
	Place      heap.Place // of the class record; zero if there is none
	Length     uint32     // of an instance's values in the dump
	MirrorSize uint32     // the shallow size of the class object
}

type state struct {
	facts   facts
	classes []classFacts
	spans   []byte
}

func encodeState(f facts, classes []classFacts, spans []heap.Span) []byte {
	b := slices.Concat(mapped.Bytes([]facts{f}), mapped.Bytes(classes))
	var end heap.Place
	for _, span := range spans {
		b = binary.AppendUvarint(b, uint64(span.Start-end))
		b = binary.AppendUvarint(b, uint64(span.End-span.Start))
		end = span.End
	}
	return b
}

func decodeState(catalog *heap.Catalog) (state, error) {
	head, classes := make([]facts, 1), make([]classFacts, len(catalog.Classes))
	b := catalog.State
	for _, part := range [][]byte{mapped.Bytes(head), mapped.Bytes(classes)} {
		if len(b) < len(part) {
			return state{}, errBadState
		}
		b = b[copy(part, b):]
	}
	f := head[0]
	highest := max(f.ClassClass, f.Undefined, slices.Max(f.Arrays[:]))
	if f.IDWidth != 4 && f.IDWidth != 8 || int(highest) >= len(classes) {
		return state{}, errBadState
	}
	return state{facts: f, classes: classes, spans: b}, nil
}

func decodeSpans(b []byte, fileSize int) ([]heap.Span, error) {
	var spans []heap.Span
	var at uint64
	for len(b) > 0 {
		var bounds [2]heap.Place
		for i := range bounds {
			distance, n := binary.Uvarint(b)
			if n <= 0 || distance > uint64(fileSize)-at {
				return nil, errBadState
			}
			at, b = at+distance, b[n:]
			bounds[i] = heap.Place(at)
		}
		spans = append(spans, heap.Span{Start: bounds[0], End: bounds[1]})
	}
	return spans, nil
}
