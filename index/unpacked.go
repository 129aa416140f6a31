package index

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/disk"
)

// unpackedName is the inflated copy of a compressed snapshot. An index file of
// the same name vouches for it.
const unpackedName = "unpacked"

// Unpacked is the plain copy of a snapshot that is compressed, in parts or read from a pipe.
type Unpacked struct {
	File     *os.File // open until the store is closed
	Warnings []heap.Warning
}

// unpackedRecord is what vouches for a kept copy.
type unpackedRecord struct {
	Identity Identity // of the copy
	Warnings []heap.Warning
}

// Unpacker writes the plain form of a snapshot to out, which is in dir.
type Unpacker func(out *os.File, dir string) ([]heap.Warning, error)

// KeptCopy returns the copy that an earlier [Store.Unpack] kept, if it is unchanged.
func (s *Store) KeptCopy() (Unpacked, bool) {
	var record unpackedRecord
	var dir string
	load := func(f *file) { record, dir = decodeSection[unpackedRecord](f, "record"), filepath.Dir(f.path) }
	if !s.open(unpackedName, load) {
		return Unpacked{}, false
	}
	f, err := os.Open(filepath.Join(dir, unpackedName))
	if err != nil {
		return Unpacked{}, false
	}
	s.onClose(f.Close)
	id, err := Identify(f)
	return Unpacked{f, record.Warnings}, err == nil && id == record.Identity
}

// Unpack makes the plain copy, which is kept if [Store.Keep] is set.
func (s *Store) Unpack(ctx context.Context, unpack Unpacker) (_ Unpacked, err error) {
	keep := s.Keep && len(s.dirs) > 0
	dir, unlock, err := s.workFolder(ctx, keep)
	if err != nil {
		return Unpacked{}, err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	if kept, ok := s.KeptCopy(); ok { // another process made it meanwhile
		return kept, nil
	}
	pending, err := disk.Temp(dir)
	if err != nil {
		return Unpacked{}, err
	}
	warnings, err := unpack(pending.File, dir)
	if err == nil && keep {
		err = s.keepCopy(ctx, pending, dir, warnings)
	}
	if err != nil {
		return Unpacked{}, errors.Join(err, pending.Close())
	}
	s.onClose(pending.Close)
	return Unpacked{pending.File, warnings}, nil
}

func (s *Store) keepCopy(ctx context.Context, copied *disk.Pending, dir string, warnings []heap.Warning) error {
	if err := copied.Publish(filepath.Join(dir, unpackedName), true); err != nil {
		return err
	}
	info, err := copied.Stat()
	if err != nil {
		return err
	}
	id, err := Identify(copied.File)
	if err != nil {
		return err
	}
	announce(ctx, "inflated snapshot", dir, info.Size())
	return disk.WriteFile(filepath.Join(dir, s.fileName(unpackedName)), true, func(f *os.File) error {
		w := newWriter(f)
		encodeSection(w, "record", unpackedRecord{id, warnings})
		return w.finish(s.options.Identity)
	})
}
