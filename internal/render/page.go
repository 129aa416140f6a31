package render

import (
	"fmt"
	"io"
	"reflect"

	"github.com/heapscan/heapscan/heap"
)

// indentStep is how far [Page.Indent] moves lines to the right.
const indentStep = 2

// Page is text with a layout of its own, such as a tree or prose. Everything
// written to it is cleaned, so a newline in a value stays an escape.
type Page struct {
	out    *output
	indent int
	table  *grid // rows that wait for the end of their table
}

// WritePage writes what layout puts on a page.
func WritePage(w io.Writer, layout func(*Page)) error {
	p := &Page{out: &output{w: w}}
	layout(p)
	p.endTable()
	return p.out.flush()
}

// Linef writes one line. Among the arguments, a [heap.Bytes] is shown as by
// [Size], and takes the verb %v.
func (p *Page) Linef(format string, args ...any) {
	p.endTable()
	shown := make([]any, len(args))
	for i, arg := range args {
		if shown[i] = arg; reflect.TypeOf(arg) == reflect.TypeFor[heap.Bytes]() {
			shown[i] = Size(arg.(heap.Bytes))
		}
	}
	if line := fmt.Sprintf(format, shown...); line != "" {
		p.out.buf = appendClean(appendSpaces(p.out.buf, p.indent), line)
	}
	p.out.buf = append(p.out.buf, '\n')
	p.out.spill()
}

// Blank writes an empty line.
func (p *Page) Blank() { p.Linef("") }

// Row writes a row of cells, aligned with those of the rows next to it. Sizes
// and numbers are shown as in any table, and nil is an empty cell. A column
// that holds a number is aligned to the right. Any other output ends the table.
func (p *Page) Row(cells ...any) {
	if p.table == nil {
		p.table = &grid{indent: p.indent}
	}
	for _, cell := range cells {
		p.table.add(reflect.ValueOf(cell))
	}
	p.table.endRow()
}

// Indent moves what body writes to the right.
func (p *Page) Indent(body func()) {
	p.endTable()
	p.indent += indentStep
	body()
	p.endTable()
	p.indent -= indentStep
}

// More says that n things, each called noun, were left out. It writes nothing if none were.
func (p *Page) More(n int64, noun string) {
	if n > 0 {
		p.Linef("... %s (--limit 0 shows all)", Plural(n, "more "+noun))
	}
}

func (p *Page) endTable() {
	if p.table != nil {
		p.table.flush(p.out)
		p.table = nil
	}
}
