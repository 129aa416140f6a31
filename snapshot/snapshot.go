package snapshot

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
)

// Options adjusts [Open]. The zero value suits most uses.
type Options struct {
	// IndexDir holds the index and all temporary files, in place of a folder beside the snapshot.
	IndexDir string
	// Keep makes the index of a small snapshot outlast the process, as that of a large one does.
	Keep bool
	// Dump selects one of several dumps in an HPROF file, from 1. Zero is the last.
	Dump int
	// Sysroot and JavaHome say where to look for a file that a core refers to but lacks.
	Sysroot, JavaHome string
	// LikeMAT counts every Reference.referent as strong, to give Eclipse MAT's retained sizes.
	LikeMAT bool
}

// Snapshot is an open heap dump or core with its index. It is safe for concurrent use.
type Snapshot struct {
	file     File
	options  Options
	store    *index.Store
	source   heap.Source
	warnings []heap.Warning
	closers  []func() error

	objects layer[index.Objects]
	graph   layer[index.Graph]
	jdk     layer[jdk.Reader]
}

// File describes a snapshot as it is stored.
type File struct {
	Name        string     `json:"name"`
	Size        heap.Bytes `json:"size"`
	Compression string     `json:"compression,omitempty"`
	PlainSize   heap.Bytes `json:"plain_size"` // once inflated
}

// layer is a part of the index that is opened or built once, on demand.
type layer[T any] struct {
	ready    atomic.Pointer[T]
	once     sync.Once
	building chan struct{} // holds a token during a build
}

// get returns the layer, calling build if there is none yet. A failed build can be tried again.
func (l *layer[T]) get(ctx context.Context, build func() (*T, error)) (*T, error) {
	if ready := l.ready.Load(); ready != nil {
		return ready, nil
	}
	l.once.Do(func() { l.building = make(chan struct{}, 1) })
	select {
	case l.building <- struct{}{}:
		defer func() { <-l.building }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if ready := l.ready.Load(); ready != nil {
		return ready, nil
	}
	built, err := mapped.Guarded(build)
	if err == nil {
		l.ready.Store(built)
	}
	return built, err
}

// File returns the snapshot's name and size.
func (s *Snapshot) File() File { return s.file }

// Options returns the options with which the snapshot was opened.
func (s *Snapshot) Options() Options { return s.options }

// Source returns the reader of the snapshot's format.
func (s *Snapshot) Source() heap.Source { return s.source }

// Catalog returns the classes, and what the snapshot says about its JVM.
func (s *Snapshot) Catalog() *heap.Catalog { return s.source.Catalog() }

// Store returns the files of the index.
func (s *Snapshot) Store() *index.Store { return s.store }

// Indexed returns the objects layer of the index if it exists, and otherwise nil.
func (s *Snapshot) Indexed() *index.Objects { return s.objects.ready.Load() }

// Objects returns the objects layer of the index, building it if need be.
func (s *Snapshot) Objects(ctx context.Context) (*index.Objects, error) {
	return s.objects.get(ctx, func() (*index.Objects, error) { return index.BuildObjects(ctx, s.store, s.source) })
}

// Warnings returns what is known so far to be missing from the snapshot, or doubtful in it.
func (s *Snapshot) Warnings() []heap.Warning {
	warnings := slices.Concat(s.warnings, s.Catalog().Warnings)
	if objects := s.Indexed(); objects != nil {
		warnings = append(warnings, objects.Warnings()...)
	}
	if graph := s.graph.ready.Load(); graph != nil {
		warnings = append(warnings, graph.Warnings()...)
	}
	return warnings
}

// Close releases the snapshot and removes its temporary files. No other method may be running.
func (s *Snapshot) Close() error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer())
	}
	s.closers = nil
	return errors.Join(errs...)
}

// onClose adds a step to Close. The steps run in reverse order.
func (s *Snapshot) onClose(closer func() error) { s.closers = append(s.closers, closer) }

// Guard runs f, and turns the loss of a mapped file or damage to the index into
// an error. The methods of this package need no guard; those of packages heap
// and index that read records do, on each goroutine that calls them.
func Guard(f func() error) error { return mapped.Guard(f) }

// Progress is a step of a long task, or a notice such as where an index was kept.
type Progress = progress.Event

// WithProgress returns a context under which long work reports to listen, one call at a time.
func WithProgress(ctx context.Context, listen func(Progress)) context.Context {
	return progress.Listen(ctx, listen)
}
