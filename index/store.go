package index

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
)

// StoreOptions says whose index a [Store] holds, and where.
type StoreOptions struct {
	Path     string // of the snapshot; empty for a pipe or a live JVM, whose index is always temporary
	Identity Identity
	IndexDir string // holds the index in a subfolder, in place of the default places
	Variant  string // tells apart several heaps in one file
}

// Store is the set of index files of one snapshot. It is safe for concurrent
// use, and what it maps is valid until Close.
type Store struct {
	// Keep makes files that are built from now on outlast the process. Set it before concurrent use.
	Keep bool

	options StoreOptions
	dirs    []string

	mu      sync.Mutex
	closers []func() error
}

// NewStore returns the store of a snapshot. It creates nothing until something is built.
func NewStore(options StoreOptions) (s *Store, err error) {
	s = &Store{options: options}
	if options.Path != "" {
		s.dirs, err = folders(options.Path, options.IndexDir)
	}
	return s, err
}

// Close unmaps every file and removes the temporary ones.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}

func (s *Store) onClose(closer func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, closer)
}

// Folders returns the folders that hold kept files of this snapshot.
func (s *Store) Folders() []Folder {
	var found []Folder
	for _, dir := range s.dirs {
		folder := Folder{Path: dir}
		sum := func(info fs.FileInfo) error { folder.Size += heap.Bytes(info.Size()); return nil }
		if checkTrusted(dir) == nil && eachMatch(dir, []string{"*" + fileSuffix, unpackedName}, sum) == nil && folder.Size > 0 {
			found = append(found, folder)
		}
	}
	return found
}

// open maps the named file and reads it with load. It reports false if there is no sound one.
func (s *Store) open(name string, load func(*file)) bool {
	for _, dir := range s.dirs {
		if checkTrusted(dir) != nil {
			continue
		}
		path := filepath.Join(dir, s.fileName(name))
		if f, err := os.Open(path); err == nil {
			err = s.load(f, path, load)
			if errors.Join(err, f.Close()) == nil {
				return true
			}
		}
	}
	return false
}

func (s *Store) fileName(name string) string { return name + s.options.Variant + fileSuffix }

func (s *Store) load(f *os.File, path string, load func(*file)) error {
	opened, err := mapFile(f, path, s.options.Identity)
	if err != nil {
		return err
	}
	if err := mapped.Guard(func() error { load(opened); return nil }); err != nil {
		return errors.Join(err, opened.view.Close())
	}
	s.onClose(opened.view.Close)
	return nil
}

// recipe says how to make and read one index file.
type recipe struct {
	name  string
	title string // how a kept file is announced; empty for one too small to mention
	space int64  // bytes of disk that building it is expected to need
	// build writes the sections. It may make working files in dir. It must not ask the store for another file.
	build func(w *writer, dir string) error
	load  func(*file)
}

// provide opens the recipe's file, building it first if there is no sound one.
func (s *Store) provide(ctx context.Context, r recipe) (err error) {
	if s.open(r.name, r.load) {
		return nil
	}
	keep := s.Keep && len(s.dirs) > 0
	dir, unlock, err := s.workFolder(ctx, keep)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	if keep && s.open(r.name, r.load) { // another process built it meanwhile
		return nil
	}
	if err := disk.Require(dir, r.space); err != nil {
		return fmt.Errorf("%w; choose another place with --index-dir", err)
	}
	pending, err := disk.Temp(dir)
	if err != nil {
		return err
	}
	s.onClose(pending.Close)
	w := newWriter(pending)
	if err = mapped.Guard(func() error { return r.build(w, dir) }); err == nil {
		err = w.finish(s.options.Identity)
	}
	if err != nil {
		return errors.Join(err, pending.Truncate(0))
	}
	var path string
	if keep {
		path = filepath.Join(dir, s.fileName(r.name))
		if err := pending.Publish(path, true); err != nil {
			return err
		}
		announce(ctx, r.title, dir, int64(w.offset))
	}
	return s.load(pending.File, path, r.load)
}

func (s *Store) workFolder(ctx context.Context, keep bool) (dir string, unlock func() error, err error) {
	if keep {
		return lockFolder(ctx, s.dirs)
	}
	dir, err = disk.SpoolDir(s.options.IndexDir)
	return dir, func() error { return nil }, err
}

func announce(ctx context.Context, title, dir string, size int64) {
	if title != "" {
		progress.Noticef(ctx, "kept the %s (%s) in %s", title, humanize.IBytes(uint64(size)), dir)
	}
}

// newScratch returns working memory for a build, which turns to files in dir
// once it would take more than half of the memory available.
func newScratch(dir string) *mapped.Scratch { return mapped.NewScratch(dir, mapped.Budget()) }

// Remember returns the result of compute, which is kept in the index under name
// so that it is computed once for a snapshot. T must be plain data that
// encoding/gob can carry.
func Remember[T any](ctx context.Context, s *Store, name string, compute func() (T, error)) (T, error) {
	var value T
	load := func(f *file) { value = decodeSection[T](f, "value") }
	if s.open(name, load) {
		return value, nil
	}
	computed, err := compute()
	if err != nil {
		return value, err
	}
	if !s.Keep {
		return computed, nil
	}
	build := func(w *writer, _ string) error { encodeSection(w, "value", computed); return nil }
	_ = s.provide(ctx, recipe{name: name, build: build, load: load}) // an answer that cannot be kept is still the answer
	return computed, nil
}
