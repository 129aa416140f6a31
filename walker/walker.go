// Package walker finds the instances of a class, in three ways that give the
// same objects in the same order: see [Mode].
package walker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
)

// Mode is a way to walk a heap.
type Mode uint8

// The modes.
const (
	// Auto uses the index where it exists, and otherwise scans.
	Auto Mode = iota
	// Remote reads each word of each header with a system call, as a debugger
	// reads another process. Its cost grows with the number of objects.
	Remote
	// Scan decodes mapped memory in parallel. Its cost grows with the heap.
	Scan
	// Index reads a prebuilt bitmap, building it first if need be. Its cost
	// grows with the number of instances alone.
	Index
)

var modeNames = [...]string{"auto", "remote", "scan", "index"}

// String returns the mode's name in lower case.
func (m Mode) String() string { return modeNames[m] }

// MarshalText writes [Mode.String].
func (m Mode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText is the inverse of [Mode.MarshalText].
func (m *Mode) UnmarshalText(text []byte) error {
	i := slices.Index(modeNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("the mode is auto, remote, scan or index, not %q", text)
	}
	*m = Mode(i)
	return nil
}

// Target is a heap to walk. A *snapshot.Snapshot is one.
type Target interface {
	Source() heap.Source
	// Indexed returns the objects layer if it exists, and otherwise nil.
	Indexed() *index.Objects
	// Objects returns the objects layer, building it if need be.
	Objects(context.Context) (*index.Objects, error)
}

// Options adjusts a walk.
type Options struct {
	Mode  Mode
	Exact bool // leave out subclasses and implementers
	// ChunkBytes is how much of the heap a remote walk or a scan takes at a
	// time, and so how promptly it stops. Zero is the default.
	ChunkBytes int
}

// Report says what a walk did. If it ended early, it covers the part walked.
type Report struct {
	Mode      Mode  // never Auto
	Visited   int64 // objects looked at
	Matches   int64
	Reads     int64 // system calls that read the heap
	BytesRead int64 // of the heap, by system call or through its mapping

	Covered  float64    // the share of the work that was done, from 0 to 1
	End      heap.Place // every match before this place was delivered
	Warnings []heap.Warning
}

var errStopped = errors.New("stopped by the caller")

// IterateOverInstancesOfClass calls visit for each instance of a class, in
// snapshot order and on the calling goroutine, until visit returns false.
//
// As in the JVMTI function of the same name, the instances of subclasses are
// included, reachable or not, and so are those of an interface's implementers
// where the snapshot records interfaces.
func IterateOverInstancesOfClass(ctx context.Context, t Target, class heap.ClassID, options Options, visit func(heap.Header) bool) (Report, error) {
	catalog := t.Source().Catalog()
	if int(class) >= len(catalog.Classes) {
		return Report{}, errors.New("no such class in the snapshot")
	}
	classes := catalog.Subtypes(class)
	if options.Exact {
		classes = catalog.Exactly(class)
	}
	report, err := Walk(ctx, t, classes, options, func(headers []heap.Header) error {
		for _, header := range headers {
			if !visit(header) {
				return errStopped
			}
		}
		return nil
	})
	if errors.Is(err, errStopped) {
		err = nil
	}
	return report, err
}

// Walk calls visit with the instances of exactly the given classes, in batches,
// in snapshot order and on the calling goroutine, until visit fails. The slice is reused.
func Walk(ctx context.Context, t Target, classes heap.ClassSet, options Options, visit func([]heap.Header) error) (Report, error) {
	if options.Mode = resolve(t, options.Mode); options.Mode == Index {
		return walkIndex(ctx, t, classes, visit)
	}
	return walkSource(ctx, t.Source(), classes, options, visit)
}

// Count returns the number and size of the instances of exactly the given
// classes, indexed by class. With an index it reads no object.
func Count(ctx context.Context, t Target, classes heap.ClassSet, mode Mode) ([]index.Total, Report, error) {
	if mode = resolve(t, mode); mode == Index {
		return countIndex(ctx, t, classes)
	}
	return countSource(ctx, t.Source(), classes, mode)
}

func resolve(t Target, mode Mode) Mode {
	switch {
	case mode != Auto:
		return mode
	case t.Indexed() != nil:
		return Index
	default:
		return Scan
	}
}
