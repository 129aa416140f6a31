package unpack

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
)

const copyBytes = 1 << 20

// Copy writes a stream, such as a pipe, to out as it is.
func Copy(ctx context.Context, in io.Reader, out Output) error {
	s := &sink{Output: out, ctx: ctx}
	done := make(chan error, 1)
	go func() { done <- copyStream(s, in) }() // a read from a pipe cannot be cancelled, only left behind
	select {
	case err := <-done:
		return errors.Join(err, s.File.Truncate(s.size))
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Inflate writes what compressed data holds to out. If the data is cut off or
// corrupt, it writes what can be had and says so in a warning.
func Inflate(ctx context.Context, kind Kind, data []byte, out Output) ([]heap.Warning, error) {
	task := progress.Start(ctx, "inflating", int64(len(data)))
	defer task.End()
	s := &sink{Output: out, ctx: ctx}
	in := &meter{Reader: bytes.NewReader(data), task: task}
	fault := mapped.Guard(func() error {
		switch kind {
		case Gzip:
			return inflateGzip(ctx, data, s, task)
		case Zstd:
			return inflateZstd(in, s)
		default:
			return inflateZip(in, s)
		}
	})
	if err := errors.Join(s.finish(), ctx.Err()); err != nil || fault == nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if errors.Is(fault, io.ErrUnexpectedEOF) {
		fault = fmt.Errorf("it is cut off at offset %#x", len(data))
	}
	if s.size == 0 || errors.Is(fault, mapped.ErrFault) {
		return nil, fmt.Errorf("cannot read the %s file: %w", kind, fault)
	}
	return []heap.Warning{heap.Damagef("the %s file is damaged, so objects can be missing or wrong: %v", kind, fault)}, nil
}

// copyStream writes in large pieces, and on a read error still writes all that came before it.
func copyStream(s *sink, in io.Reader) error {
	out := bufio.NewWriterSize(s, copyBytes)
	_, err := io.Copy(struct{ io.Writer }{out}, in)
	return cmp.Or(out.Flush(), err)
}

// meter reports how much of the compressed data has been read. It has its own
// guard, because a decompressor may read on goroutines of its own.
type meter struct {
	*bytes.Reader
	task *progress.Task
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	m.task.Add(int64(len(p)))
	return mapped.Guarded(func() (int, error) { return m.Reader.ReadAt(p, offset) })
}

func inflateZstd(in *meter, s *sink) error {
	frames, err := zstd.NewReader(bufio.NewReaderSize(io.NewSectionReader(in, 0, in.Size()), copyBytes))
	if err != nil {
		return err
	}
	defer frames.Close()
	return copyStream(s, frames)
}

func inflateZip(in *meter, s *sink) error {
	archive, err := zip.NewReader(in, in.Size())
	if err != nil {
		return fmt.Errorf("its table of contents, which comes last, is missing or damaged: %w", err)
	}
	var snapshots []*zip.File
	var names []string
	for _, entry := range archive.File {
		if holdsSnapshot(entry) {
			snapshots, names = append(snapshots, entry), append(names, entry.Name)
		}
	}
	switch {
	case len(snapshots) == 0:
		return fmt.Errorf("none of its %d entries is a heap dump or core that can be read without a password", len(archive.File))
	case len(snapshots) > 1:
		return fmt.Errorf("it holds several snapshots (%s); extract one", strings.Join(names, ", "))
	case snapshots[0].UncompressedSize64 > uint64(s.Limit):
		s.err = ErrTooLarge
		return nil
	}
	content, err := snapshots[0].Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return copyStream(s, content)
}

// holdsSnapshot passes over what is often zipped with a snapshot: logs, jars and libraries.
func holdsSnapshot(entry *zip.File) bool {
	content, err := entry.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, HeadBytes)) // an unreadable entry is no snapshot
	switch kind, _ := Detect(head); kind {
	case ELF:
		const typeAt, typeCore = 16, 4
		return len(head) > typeAt && head[typeAt] == typeCore
	case Gzip, Zstd:
		return strings.Contains(entry.Name, "hprof") || strings.Contains(entry.Name, "core")
	default:
		return kind == HPROF
	}
}
