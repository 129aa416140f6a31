package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/unpack"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// keepBytes is the plain size from which an index is worth keeping unasked.
const keepBytes = 64 << 20

// Open opens an HPROF dump or a HotSpot core, which may be compressed with gzip,
// zstd or zip. The format is recognised by content. It uses the index if there
// is one, and builds none. Errors name the file.
func Open(ctx context.Context, path string, options Options) (*Snapshot, error) {
	if path == Stdin {
		return open(ctx, "standard input", options, func(s *Snapshot) error { return s.read(ctx, os.Stdin, "") })
	}
	return open(ctx, path, options, func(s *Snapshot) error {
		f, err := os.Open(path)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return pathErr.Err
		}
		s.onClose(f.Close)
		return s.read(ctx, f, path)
	})
}

// open makes a snapshot whose store and source are set by fill, which runs under a guard.
func open(ctx context.Context, name string, options Options, fill func(*Snapshot) error) (*Snapshot, error) {
	s := &Snapshot{file: File{Name: name}, options: options}
	if err := mapped.Guard(func() error { return fill(s) }); err != nil {
		_ = s.Close() // the first error is the cause
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s: %w", name, err))
	}
	return s, nil
}

// read opens the snapshot in f. Without a path, its index is temporary.
func (s *Snapshot) read(ctx context.Context, f *os.File, path string) error {
	info, err := f.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("this is a folder; name a heap dump or core in it")
	case !info.Mode().IsRegular():
		if f, err = s.spool(ctx, f); err != nil {
			return err
		}
		path = ""
	}
	in, err := s.mapInput(f)
	if err != nil {
		return err
	}
	s.file.Size = heap.Bytes(len(in.data))
	parts, err := s.openParts(path, in)
	if err != nil {
		return err
	}
	identity, err := index.Identify(append(parts, f)...)
	if err != nil {
		return err
	}
	if err := s.openStore(path, identity); err != nil {
		return err
	}
	if in.kind.Compressed() || len(parts) > 0 {
		if in, err = s.unpack(ctx, in, parts); err != nil {
			return err
		}
	}
	s.file.PlainSize = heap.Bytes(len(in.data))
	s.store.Keep = s.options.Keep || len(in.data) >= keepBytes
	return s.openSource(func(known *heap.Catalog) (heap.Source, error) { return s.newSource(ctx, in, known) })
}

// input is a mapped file of a known kind.
type input struct {
	file *os.File
	data []byte
	kind unpack.Kind
}

func (s *Snapshot) mapInput(f *os.File) (input, error) {
	view, err := mapped.Map(f)
	if err != nil {
		return input{}, err
	}
	s.onClose(view.Close)
	kind, err := unpack.Detect(view)
	return input{f, view, kind}, err
}

// openStore sets the store. Without a path, it is temporary.
func (s *Snapshot) openStore(path string, identity index.Identity) (err error) {
	options := index.StoreOptions{Path: path, Identity: identity, IndexDir: s.options.IndexDir}
	if s.options.Dump != 0 {
		options.Variant = "-" + strconv.Itoa(s.options.Dump)
	}
	if s.store, err = index.NewStore(options); err == nil {
		s.onClose(s.store.Close)
	}
	return err
}

// openSource sets the source, from the index's catalog if there is one.
func (s *Snapshot) openSource(newSource func(known *heap.Catalog) (heap.Source, error)) error {
	objects, err := index.OpenObjects(s.store, newSource)
	if objects != nil {
		s.source = objects.Source()
		s.objects.ready.Store(objects)
	} else if err == nil {
		s.source, err = newSource(nil)
	}
	return err
}

func (s *Snapshot) newSource(ctx context.Context, in input, known *heap.Catalog) (heap.Source, error) {
	if in.kind == unpack.HPROF {
		return hprof.Open(ctx, in.data, hprof.Options{Dump: s.options.Dump, Catalog: known, File: in.file})
	}
	file, err := core.Open(in.data, in.file)
	if err != nil {
		return nil, err
	}
	source, err := hotspot.Open(ctx, file, hotspot.Options{Sysroot: s.options.Sysroot, JavaHome: s.options.JavaHome, Catalog: known})
	if err != nil {
		return nil, err
	}
	s.onClose(source.Close)
	return source, nil
}
