package analysis

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

// OnePass reports whether [Histogram] needs no index, and so suits [snapshot.Visit].
func (o HistogramOptions) OnePass() bool {
	return o.By != ByLoader && !o.Retained && o.Sort != OrderRetained && o.Reachability == nil && o.Mode != walker.Index
}

// OnePass reports whether [CountInstances] needs no index, and so suits [snapshot.Visit].
func (s Selection) OnePass() bool { return !s.filters() && s.Mode != walker.Index }

// OnePass reports whether [Instances] needs no index, and so suits [snapshot.Visit].
func (o InstancesOptions) OnePass() bool { return !o.needsIndex() }

// LiveInstances is [Instances] on a running JVM, for options that need [InstancesOptions.OnePass].
// The rows wait in a temporary file, and emit is called only once the JVM runs again.
func LiveInstances(ctx context.Context, jvm snapshot.JVM, open snapshot.Options, options InstancesOptions, emit func([]InstanceRow) error) (summary Summary, err error) {
	dir, err := disk.SpoolDir(open.IndexDir)
	if err != nil {
		return summary, err
	}
	file, err := disk.Temp(dir)
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	spool := rowSpool{out: bufio.NewWriterSize(file, walkedBatch*spooledRowBytes), numbers: map[string]uint32{}}
	jvm.Remote = options.Mode == walker.Remote
	err = snapshot.Visit(ctx, jvm, open, func(ctx context.Context, snap *snapshot.Snapshot) (err error) {
		summary, err = Instances(ctx, snap, options, spool.add)
		return err
	})
	if err = cmp.Or(err, spool.out.Flush()); err != nil {
		return summary, err
	}
	return summary, spool.replay(ctx, file, emit)
}

// rowSpool stores plain rows as an address, a size and the number of a class name.
type rowSpool struct {
	out     *bufio.Writer
	rows    int64
	names   []string
	numbers map[string]uint32
}

const spooledRowBytes = 8 + 8 + 4

func (s *rowSpool) add(rows []InstanceRow) error {
	le, b := binary.LittleEndian, s.out.AvailableBuffer()
	for i := range rows {
		row := &rows[i]
		number, known := s.numbers[row.Class]
		if !known {
			number, s.names = uint32(len(s.names)), append(s.names, row.Class)
			s.numbers[row.Class] = number
		}
		b = le.AppendUint32(le.AppendUint64(le.AppendUint64(b, uint64(row.Address)), uint64(row.Shallow)), number)
	}
	s.rows += int64(len(rows))
	_, err := s.out.Write(b)
	return err
}

func (s *rowSpool) replay(ctx context.Context, file io.ReaderAt, emit func([]InstanceRow) error) error {
	le := binary.LittleEndian
	buffer, rows := make([]byte, walkedBatch*spooledRowBytes), make([]InstanceRow, 0, walkedBatch)
	for first := int64(0); first < s.rows; first += walkedBatch {
		b := buffer[:min(walkedBatch, s.rows-first)*spooledRowBytes]
		if _, err := file.ReadAt(b, first*spooledRowBytes); err != nil {
			return err
		}
		for rows = rows[:0]; len(b) > 0; b = b[spooledRowBytes:] {
			rows = append(rows, InstanceRow{Address: heap.Addr(le.Uint64(b)), Shallow: heap.Bytes(le.Uint64(b[8:])), Class: s.names[le.Uint32(b[16:])]})
		}
		if err := cmp.Or(emit(rows), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}
