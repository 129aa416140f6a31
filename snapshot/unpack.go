package snapshot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/unpack"
)

// maxWrappers allows for a dump that the JDK compressed and a person then zipped, twice.
const maxWrappers = 3

// spool copies a stream to a temporary file.
func (s *Snapshot) spool(ctx context.Context, stream io.Reader) (*os.File, error) {
	out, err := s.tempOutput()
	if err != nil {
		return nil, err
	}
	return out.File, unpack.Copy(ctx, stream, out)
}

// tempOutput returns a file that lasts until Close.
func (s *Snapshot) tempOutput() (unpack.Output, error) {
	dir, err := disk.SpoolDir(s.options.IndexDir)
	if err != nil {
		return unpack.Output{}, err
	}
	temp, err := disk.Temp(dir)
	if err != nil {
		return unpack.Output{}, err
	}
	s.onClose(temp.Close)
	return unpack.Output{File: temp.File, Dir: dir, Limit: unpack.MaxBytes}, nil
}

// unpack returns the plain form of a snapshot that is compressed or has parts.
func (s *Snapshot) unpack(ctx context.Context, in input, parts []*os.File) (input, error) {
	if in.kind.Compressed() {
		s.file.Compression = string(in.kind)
	}
	attempt := func(keep bool, limit int64) (index.Unpacked, error) {
		s.store.Keep = keep
		return s.store.Unpack(ctx, func(f *os.File, dir string) ([]heap.Warning, error) {
			return s.writePlain(ctx, in, parts, unpack.Output{File: f, Dir: dir, Limit: limit})
		})
	}
	// Whether the copy is to be kept shows only while it is made, so a file that may be small is tried as one.
	plain, err := index.Unpacked{}, unpack.ErrTooLarge
	if !s.options.Keep && len(in.data) < keepBytes {
		plain, err = attempt(false, keepBytes-1)
	}
	if errors.Is(err, unpack.ErrTooLarge) {
		plain, err = attempt(true, unpack.MaxBytes)
	}
	if err != nil {
		return input{}, err
	}
	s.warnings = append(s.warnings, plain.Warnings...)
	return s.mapInput(plain.File)
}

// writePlain joins the parts and takes off each wrapper.
func (s *Snapshot) writePlain(ctx context.Context, in input, parts []*os.File, out unpack.Output) (warnings []heap.Warning, err error) {
	if len(parts) > 0 {
		warnings = append(warnings, partsWarning(parts))
		joined, err := joinParts(in, parts)
		if err != nil {
			return nil, err
		}
		if !in.kind.Compressed() {
			return warnings, unpack.Copy(ctx, joined, out)
		}
		if in, err = s.spoolInput(ctx, joined); err != nil {
			return nil, err
		}
	}
	for range maxWrappers {
		more, err := unpack.Inflate(ctx, in.kind, in.data, out)
		if warnings = append(warnings, more...); err != nil {
			return nil, err
		}
		inner := io.NewSectionReader(out.File, 0, out.Limit)
		head, err := io.ReadAll(io.LimitReader(inner, unpack.HeadBytes))
		if err != nil {
			return nil, err
		}
		if kind, err := unpack.Detect(head); err != nil || !kind.Compressed() {
			return warnings, err
		}
		if in, err = s.spoolInput(ctx, io.MultiReader(bytes.NewReader(head), inner)); err != nil {
			return nil, err
		}
		if err := out.File.Truncate(0); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the file is compressed more than %d times over", maxWrappers)
}

func (s *Snapshot) spoolInput(ctx context.Context, stream io.Reader) (input, error) {
	f, err := s.spool(ctx, stream)
	if err != nil {
		return input{}, err
	}
	return s.mapInput(f)
}
