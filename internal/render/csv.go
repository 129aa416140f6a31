package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
)

// csvEncoder takes each cell from its JSON form, so that the two agree.
type csvEncoder struct {
	out     *output
	names   []string
	layout  layout
	cells   []appender // one for each column
	started bool
	scratch []byte
}

func (e *csvEncoder) write(rows reflect.Value) error {
	if !e.started {
		e.start(rows)
	} else if name, ok := e.layout.firstStray(rows); ok {
		return fmt.Errorf("a later row has the column %q, which the CSV header lacks; use --format ndjson", name)
	}
	for i := 0; i < rows.Len() && e.out.spill(); i++ {
		row, b := rows.Index(i), e.out.buf
		for c, column := range e.layout.columns {
			if c > 0 {
				b = append(b, ',')
			}
			if v, ok := column.cell(row); ok {
				e.scratch = e.cells[c](e.scratch[:0], v)
				b = appendCSV(b, e.scratch)
			}
		}
		b = append(b, '\n')
		e.out.buf = b
	}
	return nil
}

func (e *csvEncoder) start(rows reflect.Value) {
	e.layout, e.started = layoutOf(rows, e.names, CSV), true
	for _, column := range e.layout.columns {
		e.cells = append(e.cells, jsonOf(column.holds)())
		e.out.buf = append(appendCSV(e.out.buf, appendQuoted(nil, column.name)), ',')
	}
	if len(e.layout.columns) > 0 {
		e.out.buf = closeList(e.out.buf, '\n')
	}
}

func (*csvEncoder) end(Summary) {}

// appendCSV appends the cell for a JSON value. Text that a spreadsheet would
// take for a formula gets an apostrophe in front.
func appendCSV(b, value []byte) []byte {
	formula := false
	switch value[0] {
	case 'n':
		return b
	case '"':
		value = unquote(value)
		first := bytes.TrimLeft(value, " \n")
		formula = len(first) > 0 && strings.IndexByte("=+-@\t", first[0]) >= 0
	}
	if !formula && !needsQuotes(value) {
		return append(b, value...)
	}
	b = append(b, '"')
	if formula {
		b = append(b, '\'')
	}
	for _, c := range value {
		if b = append(b, c); c == '"' {
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// needsQuotes counts semicolons and tabs, at which some spreadsheets split cells.
func needsQuotes(cell []byte) bool {
	for _, c := range cell {
		if c == ',' || c == '"' || c == ';' || c == '\n' || c == '\t' {
			return true
		}
	}
	return false
}

// unquote returns the text of a JSON string. Of the controls, only newlines and
// tabs are restored.
func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var text string
	_ = json.Unmarshal(quoted, &text) // this package wrote it
	var b []byte
	for _, r := range text {
		if r == '\n' || r == '\t' {
			b = append(b, byte(r))
		} else {
			b = appendClean(b, string(r))
		}
	}
	return b
}
