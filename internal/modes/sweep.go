package modes

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// Axis is what changes from one point of a sweep to the next.
type Axis string

// The axes.
const (
	BySize  Axis = "size"  // the number of objects in the heap
	ByShare Axis = "share" // how common the class is
)

// Sweep is comparisons along the two axes.
type Sweep struct {
	Rows     []SweepRow     `json:"rows"` // three for each point
	Warnings []heap.Warning `json:"warnings"`
}

// SweepRow is one mode at one point.
type SweepRow struct {
	Axis      Axis   `json:"sweep"`
	Objects   int64  `json:"objects"` // in the heap
	Class     string `json:"class"`
	Instances int64  `json:"instances"`
	Row
}

func (s *Sweep) compare(ctx context.Context, axis Axis, subject *Subject, options Options) error {
	c, err := subject.Compare(ctx, options)
	for _, row := range c.Rows {
		s.Rows = append(s.Rows, SweepRow{axis, c.Objects, c.Class, c.Matches, row})
	}
	return err
}

// AddSizes adds a point for each number of objects: a generated heap with the same number of needles.
func (s *Sweep) AddSizes(ctx context.Context, sizes []int64, budget time.Duration, indexDir string) error {
	for _, objects := range sizes {
		err := Generated(ctx, objects, indexDir, func(subject *Subject) error {
			return s.compare(ctx, BySize, subject, Options{Class: sagen.NeedleClass, Budget: budget})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AddShares adds points for ever more common classes of one heap, up to all its objects.
func (s *Sweep) AddShares(ctx context.Context, subject *Subject, budget time.Duration) error {
	const step = 10
	var classes []string
	for want := int64(subject.objects.Len()) / step; want >= step*step; want /= step {
		classes = append(classes, subject.classWithAbout(want))
	}
	slices.Reverse(classes)
	s.Warnings = subject.objects.Warnings()
	for _, class := range slices.Compact(append(classes, everything)) {
		if err := s.compare(ctx, ByShare, subject, Options{Class: class, Budget: budget}); err != nil {
			return err
		}
	}
	return nil
}

// Generated calls use with a generated HPROF dump of so many objects, which
// exists in a temporary folder meanwhile.
func Generated(ctx context.Context, objects int64, indexDir string, use func(*Subject) error) (err error) {
	spec := sagen.DefaultSpec()
	spec.Objects = objects
	described, err := sagen.Describe(spec)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "heapscan-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	path := filepath.Join(dir, "generated.hprof")
	err = disk.WriteFile(path, false, func(f *os.File) error { return described.Write(ctx, f, sagen.Output{}) })
	if err != nil {
		return err
	}
	snap, err := snapshot.Open(ctx, path, snapshot.Options{IndexDir: dir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, snap.Close()) }()
	return With(ctx, snap.Source(), indexDir, use)
}
