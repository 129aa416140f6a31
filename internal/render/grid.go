package render

import (
	"reflect"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

const (
	gutter = 2
	// maxWidth is the widest that a column gets. A longer cell pushes its own row out of line.
	maxWidth = 72
)

// grid gathers cells, and writes them in aligned columns.
type grid struct {
	indent  int
	text    []byte
	cells   []gridCell
	columns []gridColumn
	next    int // the column of the next cell
	rows    int
}

type gridCell struct {
	end, width int // end is in grid.text
	endsRow    bool
}

type gridColumn struct {
	width int
	right bool // it holds numbers
}

func (g *grid) add(v reflect.Value) {
	start := len(g.text)
	g.text = appendText(g.text, v)
	width := displayWidth(g.text[start:])
	g.cells = append(g.cells, gridCell{end: len(g.text), width: width})
	if g.next == len(g.columns) {
		g.columns = append(g.columns, gridColumn{})
	}
	column := &g.columns[g.next]
	column.width = max(column.width, min(width, maxWidth))
	column.right = column.right || isNumber(v)
	g.next++
}

func (g *grid) endRow() {
	if g.next == 0 {
		g.add(reflect.Value{})
	}
	g.cells[len(g.cells)-1].endsRow = true
	g.next, g.rows = 0, g.rows+1
}

// flush writes the finished rows and forgets them.
func (g *grid) flush(out *output) {
	start, c, owed := 0, 0, g.indent // spaces are owed until text follows them
	for _, cell := range g.cells {
		column := g.columns[c]
		padding := max(0, column.width-cell.width)
		if column.right {
			owed, padding = owed+padding, 0
		}
		if cell.end > start {
			out.buf = append(appendSpaces(out.buf, owed), g.text[start:cell.end]...)
			owed = 0
		}
		start, c, owed = cell.end, c+1, owed+padding+gutter
		if cell.endsRow {
			out.buf, c, owed = append(out.buf, '\n'), 0, g.indent
			out.spill()
		}
	}
	g.text, g.cells, g.rows = g.text[:0], g.cells[:0], 0
}

func appendSpaces(b []byte, n int) []byte {
	for range n {
		b = append(b, ' ')
	}
	return b
}

func displayWidth(text []byte) int {
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return uniseg.StringWidth(string(text))
		}
	}
	return len(text)
}
