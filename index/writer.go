package index

import (
	"bufio"
	"encoding/gob"
	"hash/crc32"
	"io"

	"github.com/heapscan/heapscan/internal/mapped"
)

const writeBufferBytes = 1 << 20

// writer writes an index file, one section after another. After an error it
// does nothing, and finish reports that error.
type writer struct {
	out      *bufio.Writer
	offset   int
	sum      uint32 // of the block being written
	sums     []uint32
	sections []sectionEntry
	err      error
}

func newWriter(out io.Writer) *writer {
	return &writer{out: bufio.NewWriterSize(out, writeBufferBytes)}
}

// begin ends the present section and starts another.
func (w *writer) begin(name string) {
	w.endSection()
	entry := sectionEntry{Offset: uint64(w.offset)}
	if copy(entry.Name[:], name) < len(name) {
		panic("index: section name too long: " + name)
	}
	w.sections = append(w.sections, entry)
}

func (w *writer) endSection() {
	if len(w.sections) > 0 {
		last := &w.sections[len(w.sections)-1]
		last.Bytes = uint64(w.offset) - last.Offset
	}
	w.pad(sectionAlignment)
}

func (w *writer) pad(alignment int) {
	appendValues(w, make([]byte, -w.offset&(alignment-1)))
}

// Write adds to the present section.
func (w *writer) Write(p []byte) (n int, err error) {
	for len(p) > 0 && w.err == nil {
		piece := p[:min(len(p), writeBufferBytes)]
		w.checksum(piece)
		_, w.err = w.out.Write(piece)
		n, p = n+len(piece), p[len(piece):]
	}
	return n, w.err
}

func (w *writer) checksum(p []byte) {
	for len(p) > 0 {
		n := min(len(p), blockBytes-w.offset%blockBytes)
		w.sum = crc32.Update(w.sum, castagnoli(), p[:n])
		if w.offset += n; w.offset%blockBytes == 0 {
			w.sums, w.sum = append(w.sums, w.sum), 0
		}
		p = p[n:]
	}
}

// appendValues adds values, which must hold no pointers, to the present section.
func appendValues[T any](w *writer, values []T) {
	_, _ = w.Write(mapped.Bytes(values)) // w keeps the error
}

// writeSection writes a whole section.
func writeSection[T any](w *writer, name string, values []T) {
	w.begin(name)
	appendValues(w, values)
}

// encodeSection writes a small value of any plain type as a section.
func encodeSection(w *writer, name string, value any) {
	w.begin(name)
	if err := gob.NewEncoder(w).Encode(value); w.err == nil {
		w.err = err
	}
}

func (w *writer) finish(id Identity) error {
	w.endSection()
	t := trailer{Magic: magic, Version: version, Identity: id, Directory: uint64(w.offset), Sections: uint64(len(w.sections))}
	appendValues(w, w.sections)
	w.pad(blockBytes)
	if w.err != nil {
		return w.err
	}
	_, _ = w.out.Write(mapped.Bytes(w.sums)) // Flush reports the error
	_, _ = w.out.Write(mapped.Bytes([]trailer{t}))
	return w.out.Flush()
}
