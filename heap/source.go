package heap

import (
	"context"
	"errors"
)

// ErrNotRecorded means that the snapshot's format lacks the fact asked for.
var ErrNotRecorded = errors.New("this kind of snapshot does not record it")

// WordSize is the number of bytes that one [Source.Peek] reads.
const WordSize = 8

// Source is a snapshot format. It is safe for concurrent use.
//
// Its bytes may be mapped from a file that shrinks, so callers run under a
// guard that turns a memory fault into an error.
type Source interface {
	// Catalog returns the classes. Every walk uses the same ones, with the same sizes.
	Catalog() *Catalog
	// Encoding says how to read the values in a record.
	Encoding() *Encoding

	// Spans returns the stretches that hold objects, in ascending order, without overlap.
	Spans() ([]Span, error)
	// Window returns the bytes from at up to end, or a non-empty prefix of
	// them. It copies nothing where it can, and otherwise reads into *buf, which
	// it may grow. The bytes are valid until the next call with that buffer.
	Window(at, end Place, buf *[]byte) ([]byte, error)
	// Peek reads the aligned word at a place with one system call. Bytes past
	// the end of the source are zero.
	Peek(at Place) ([WordSize]byte, error)

	// NewDecoder returns a decoder, for one goroutine, that reports the
	// instances of exactly the wanted classes.
	NewDecoder(want ClassSet) Decoder
	// Resync returns the first place in [from, limit) at which a run of valid
	// records of span begins. It serves both to resume after damage and to
	// guess a boundary in a long span.
	Resync(span Span, from, limit Place) (Place, bool)

	// Object reads the object whose [Header.Place] is at.
	Object(at Place) (Object, error)
	// HiddenRefs returns what an object of a class with [Class.HasHiddenRefs]
	// holds outside its fields. Addresses that are no object are ignored.
	HiddenRefs(Object) []Addr

	// Roots returns the GC roots and the threads. It may pass over the whole heap.
	Roots(context.Context) (*Roots, error)
	// Methods returns the methods that a class declares, or [ErrNotRecorded].
	Methods(ClassID) ([]Method, error)
}

// Span is a stretch of a source that begins at a record and is filled with records.
type Span struct {
	Start, End Place
	Kind       uint32 // for the source's own use
}

// Decoder turns the bytes of a span into object headers.
type Decoder interface {
	// Decode reads records from window, whose first byte is at c.At, and appends
	// the header of each wanted object to out, up to its capacity. It needs only
	// a record's header to be in the window, and skips the body. It stops when
	// out is full, when the next record begins at or after c.Stop, when the
	// window lacks the next header, or at a record that is invalid or passes
	// the end of the span. It may also stop sooner, once it has passed a record.
	Decode(window []byte, c Cursor, out []Header) ([]Header, Step)
}

// Cursor is a position in a span.
type Cursor struct {
	Span Span
	At   Place // where a record begins
	Stop Place // at most Span.End
}

// Step says where a [Decoder] stopped and what it needs next.
type Step struct {
	Next    Place // the first record that was not consumed
	Need    int   // the next window must hold this many bytes from Next; may be zero
	Objects int   // how many objects were passed, wanted or not

	// Fault, if not empty, says why the record at Next is invalid.
	Fault string
	// Harmless marks a fault that costs no live object, such as the remains of
	// a dead object whose class was unloaded.
	Harmless bool
}
