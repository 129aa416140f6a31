package render

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/heapscan/heapscan/heap"
)

// textEncoder aligns a block of rows at a time. Columns only ever widen.
type textEncoder struct {
	out    *output
	names  []string
	layout layout
	grid   *grid
}

// blockRows is how many streamed rows are aligned with each other.
const blockRows = 2000

func (e *textEncoder) write(rows reflect.Value) error {
	e.add(rows)
	return nil
}

func (e *textEncoder) add(rows reflect.Value) {
	if rows.Len() == 0 {
		return
	}
	if _, stray := e.layout.firstStray(rows); stray || e.grid == nil {
		e.start(rows)
	}
	for i := 0; i < rows.Len() && e.out.err == nil; i++ {
		row := rows.Index(i)
		for _, column := range e.layout.columns {
			v, ok := column.cell(row)
			if !ok {
				v = reflect.Value{}
			}
			e.grid.add(v)
		}
		if e.grid.endRow(); e.grid.rows >= blockRows {
			e.grid.flush(e.out)
		}
	}
}

func (e *textEncoder) flush() {
	if e.grid != nil {
		e.grid.flush(e.out)
	}
}

// start begins a table, under a new header if the columns have changed.
func (e *textEncoder) start(rows reflect.Value) {
	if e.grid != nil {
		e.grid.flush(e.out)
		e.out.buf = append(e.out.buf, '\n')
	}
	e.layout, e.grid = layoutOf(rows, e.names, Text), &grid{}
	for _, column := range e.layout.columns {
		title := column.name
		if !column.member {
			title = strings.ToUpper(strings.ReplaceAll(title, "_", " "))
		}
		e.grid.add(reflect.ValueOf(title))
	}
	e.grid.endRow()
}

func (e *textEncoder) end(s Summary) {
	if e.flush(); e.grid == nil && s.Omitted == 0 {
		e.out.buf = append(e.out.buf, "no rows\n"...)
	}
	(&Page{out: e.out}).More(s.Omitted, "row")
}

// Brief returns plain data on one short line, for a message.
func Brief(data any) string {
	const maxRunes = 160
	text := []rune(string(appendText(nil, reflect.ValueOf(data))))
	if len(text) > maxRunes {
		return string(text[:maxRunes]) + "..."
	}
	return string(text)
}

// appendText appends a value for people to read, cleaned.
func appendText(b []byte, v reflect.Value) []byte {
	if !v.IsValid() {
		return b
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[string]():
		return appendClean(b, v.String())
	case t == reflect.TypeFor[heap.Addr]():
		return heap.Addr(v.Uint()).Append(b)
	case t == reflect.TypeFor[heap.Bytes]():
		return appendSize(b, heap.Bytes(v.Int()))
	case t == reflect.TypeFor[time.Time]():
		return as[time.Time](v).UTC().AppendFormat(b, time.DateTime+" UTC")
	case t == fieldsType:
		return appendFieldsText(b, membersOf(v))
	case t == valueType:
		return appendValueText(b, v.Interface())
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		return appendText(b, v.Elem())
	case t.Implements(reflect.TypeFor[fmt.Stringer]()):
		return appendClean(b, v.Interface().(fmt.Stringer).String())
	case v.CanInt():
		return append(b, humanize.Comma(v.Int())...)
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return append(b, humanize.Comma(int64(v.Uint()))...)
	case v.CanFloat():
		return strconv.AppendFloat(b, v.Float(), 'g', 4+len(strconv.Itoa(int(v.Float()))), 64)
	default:
		return appendCompositeText(b, v)
	}
}

func appendCompositeText(b []byte, v reflect.Value) []byte {
	start := len(b)
	separate := func(separator string) {
		if len(b) > start {
			b = append(b, separator...)
		}
	}
	switch v.Kind() {
	case reflect.Bool:
		if v.Bool() {
			return append(b, "yes"...)
		}
		return append(b, "no"...)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			separate(", ")
			b = appendText(b, v.Index(i))
		}
	case reflect.Struct:
		for _, key := range Keys(v.Type()) {
			if member, ok := key.Of(v); ok && !key.notInText {
				separate(" ")
				b = appendText(append(append(b, key.Name...), '='), member)
			}
		}
	default:
		b = appendClean(b, fmt.Sprint(v))
	}
	return b
}

// isNumber reports whether v is aligned to the right.
func isNumber(v reflect.Value) bool {
	switch {
	case !v.IsValid():
		return false
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		return isNumber(v.Elem())
	default:
		// The small unsigned types are enumerations and addresses are names.
		return v.CanInt() || v.CanFloat() || v.CanUint() && v.Kind() != reflect.Uint8 && v.Type() != reflect.TypeFor[heap.Addr]()
	}
}
