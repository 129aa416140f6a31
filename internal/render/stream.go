package render

import (
	"io"
	"reflect"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// Options say how rows are written.
type Options struct {
	Format Format
	// Columns names the keys that text and CSV show, in order. By default these
	// are all keys but the optional ones that no row of the first batch has.
	// Of a key that holds fields, "KEY.NAME" is one field, and "KEY.*" a column for each in the first batch.
	Columns []string
}

// Summary is what follows the rows.
type Summary struct {
	// Result is a struct whose keys, other than rows and warnings, join the JSON object. It may be nil.
	Result   any
	Warnings []heap.Warning
	Omitted  int64 // rows that a limit left out
}

// Stream writes rows as they come, in flat memory.
type Stream struct {
	out     *output
	encoder encoder
	empty   reflect.Value // a batch with no rows; invalid once a row was written
}

type encoder interface {
	write(rows reflect.Value) error
	end(Summary)
}

// NewStream returns a stream of rows of the given type.
func NewStream(w io.Writer, row reflect.Type, opts Options) *Stream {
	s := &Stream{out: &output{w: w}, empty: reflect.Zero(reflect.SliceOf(row))}
	switch opts.Format {
	case Text:
		s.encoder = &textEncoder{out: s.out, names: opts.Columns}
	case JSON:
		s.encoder = &jsonEncoder{out: s.out, row: jsonOf(row)()}
	case NDJSON:
		s.encoder = &ndjsonEncoder{out: s.out, row: jsonOf(row)()}
	case CSV:
		s.encoder = &csvEncoder{out: s.out, names: opts.Columns}
	}
	return s
}

// Write writes a slice of rows, and does not keep it.
func (s *Stream) Write(rows any) error {
	batch := reflect.ValueOf(rows)
	if batch.Len() == 0 {
		return s.out.err
	}
	s.empty = reflect.Value{}
	if err := s.encoder.write(batch); err != nil {
		return err
	}
	return s.out.err
}

// Close ends the output, and writes what was held back.
func (s *Stream) Close(summary Summary) error {
	if s.empty.IsValid() {
		if err := s.encoder.write(s.empty); err != nil {
			return err
		}
	}
	s.encoder.end(summary)
	return s.out.flush()
}

type ndjsonEncoder struct {
	out *output
	row appender
}

func (e *ndjsonEncoder) write(rows reflect.Value) error {
	for i := 0; i < rows.Len() && e.out.spill(); i++ {
		e.out.buf = append(e.row(e.out.buf, rows.Index(i)), '\n')
	}
	return nil
}

func (*ndjsonEncoder) end(Summary) {}

// jsonEncoder puts each row on a line of its own.
type jsonEncoder struct {
	out     *output
	row     appender
	started bool
}

const jsonStart = `{"rows":[`

func (e *jsonEncoder) write(rows reflect.Value) error {
	for i := 0; i < rows.Len() && e.out.spill(); i++ {
		before := ",\n"
		if !e.started {
			before, e.started = jsonStart+"\n", true
		}
		e.out.buf = e.row(append(e.out.buf, before...), rows.Index(i))
	}
	return nil
}

func (e *jsonEncoder) end(s Summary) {
	before := jsonStart
	if e.started {
		before = "\n"
	}
	b := append(append(e.out.buf, before...), "],"...)
	if result := reflect.Indirect(reflect.ValueOf(s.Result)); result.IsValid() {
		others := slices.DeleteFunc(slices.Clone(Keys(result.Type())), func(key Key) bool {
			return key.Name == RowsKey || key.Name == WarningsKey
		})
		b = membersJSON(others)(b, result)
	}
	e.out.buf = AppendJSON(append(b, `"`+WarningsKey+`":`...), s.Warnings)
	e.out.buf = append(e.out.buf, "}\n"...)
}

// output is a buffer that appenders fill in place. Its first error sticks.
type output struct {
	w   io.Writer
	buf []byte
	err error
}

// spillAt is the size of a pipe's buffer on Linux.
const spillAt = 64 << 10

// spill writes the buffer if it is full, and reports whether all is well.
func (o *output) spill() bool {
	return len(o.buf) < spillAt && o.err == nil || o.flush() == nil
}

func (o *output) flush() error {
	if o.err == nil && len(o.buf) > 0 {
		_, o.err = o.w.Write(o.buf)
	}
	o.buf = o.buf[:0]
	return o.err
}
