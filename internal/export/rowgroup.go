package export

import (
	"cmp"
	"unsafe"

	"github.com/parquet-go/parquet-go"
)

// pendingRows is how many rows are handed to the encoder at a time.
const pendingRows = 512

// rowGroup takes rows of required columns, and encodes them a column at a time.
type rowGroup struct {
	writer  *parquet.ConcurrentRowGroupWriter
	columns [][pendingRows]parquet.Value
	pending int
	err     error
}

func newRowGroup(group *parquet.ConcurrentRowGroupWriter) *rowGroup {
	return &rowGroup{writer: group, columns: make([][pendingRows]parquet.Value, len(group.ColumnWriters()))}
}

func (g *rowGroup) add(row ...parquet.Value) {
	for i, value := range row {
		g.columns[i][g.pending] = value
	}
	if g.pending++; g.pending == pendingRows {
		g.encode()
	}
}

func (g *rowGroup) encode() {
	for i, column := range g.writer.ColumnWriters() {
		_, err := column.WriteRowValues(g.columns[i][:g.pending])
		g.err = cmp.Or(g.err, err)
	}
	g.pending = 0
}

// finish encodes and compresses all that is left, so that commit only writes.
func (g *rowGroup) finish() error {
	g.encode()
	return cmp.Or(g.err, g.writer.Flush())
}

// commit appends the group to its file, and empties it.
func (g *rowGroup) commit() error {
	_, err := g.writer.Commit()
	return err
}

func number[N ~int | ~int64 | ~uint32 | ~uint64](n N) parquet.Value {
	return parquet.Int64Value(int64(n))
}

// text makes a value that shares the bytes of s, which the encoder only reads.
func text(s string) parquet.Value {
	return parquet.ByteArrayValue(unsafe.Slice(unsafe.StringData(s), len(s)))
}
