package snapshot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
)

// Capture writes a core of a running JVM to an empty file in the folder dir, whose
// free space is checked before the JVM is stopped. The file must be open for reading too.
// The core holds the used heap and all that describes it, and opens on any machine with no JDK.
func Capture(ctx context.Context, jvm JVM, out *os.File, dir string) error {
	t, err := jvm.find()
	if err != nil {
		return err
	}
	return t.capture(ctx, out, dir, func(context.Context, paused) error { return nil })
}

// OpenLive opens a temporary capture of a running JVM, which lasts until Close.
// It is kept in [Options.IndexDir], or else with the system's temporary files.
func OpenLive(ctx context.Context, jvm JVM, options Options) (*Snapshot, error) {
	return VisitAndOpen(ctx, jvm, options, nil)
}

// Visit stops a JVM and calls work with a snapshot of its own memory, so that
// nothing is copied. It is for a question that one scan answers: building an index
// would prolong the stop. Only the snapshot's catalog may be used after work
// returns, and work should not wait for anything, such as the reader of its output.
func Visit(ctx context.Context, jvm JVM, options Options, work func(context.Context, *Snapshot) error) error {
	t, err := jvm.find()
	if err != nil {
		return err
	}
	return t.pause(ctx, func(ctx context.Context, p paused) error { return t.visit(ctx, p, options, work) })
}

// VisitAndOpen is [Visit] and then [OpenLive] in one stop, so that both see the same heap.
func VisitAndOpen(ctx context.Context, jvm JVM, options Options, work func(context.Context, *Snapshot) error) (*Snapshot, error) {
	t, err := jvm.find()
	if err != nil {
		return nil, err
	}
	s := &Snapshot{file: File{Name: jvm.name()}, options: options}
	out, err := s.tempOutput()
	if err == nil {
		err = t.capture(ctx, out.File, out.Dir, func(ctx context.Context, p paused) error {
			if work == nil {
				return nil
			}
			return t.visit(ctx, p, options, work)
		})
	}
	if err == nil {
		err = mapped.Guard(func() error { return s.read(ctx, out.File, "") })
	}
	if err != nil {
		_ = s.Close() // the first error is the cause
		return nil, err
	}
	return s, nil
}

func (t *target) visit(ctx context.Context, p paused, options Options, work func(context.Context, *Snapshot) error) (err error) {
	s := &Snapshot{file: File{Name: t.name()}, options: options, source: p.source}
	defer func() { err = errors.Join(err, s.Close()) }()
	if err := s.openStore("", index.Identity{}); err != nil {
		return err
	}
	if t.Remote {
		return p.process.Trace(func() error { return work(ctx, s) })
	}
	return work(ctx, s)
}

// capture calls first and then writes the core, in one stop.
func (t *target) capture(ctx context.Context, out *os.File, dir string, first func(context.Context, paused) error) error {
	size, err := t.running.CaptureSize(ctx)
	if err = cmp.Or(err, disk.Require(dir, size)); err != nil {
		return err
	}
	auxv, err := t.live.Auxv()
	if err = cmp.Or(err, prepareFile(ctx, out, size)); err != nil {
		return err
	}
	err = t.pause(ctx, func(ctx context.Context, p paused) error {
		if err := first(ctx, p); err != nil {
			return err
		}
		ranges, err := p.source.CaptureRanges(p.process.Live, p.memory.Touched())
		if err == nil {
			size, err = core.Dump{Process: p.process.Process(), Ranges: ranges, Auxv: auxv}.Write(ctx, out, p.process)
		}
		return err
	})
	if err != nil {
		return err
	}
	return out.Truncate(size)
}

// prepareFile does before the stop what would be over half the cost of writing: it
// reserves the blocks, and has the kernel find pages for them by reading their zeros.
func prepareFile(ctx context.Context, out *os.File, size int64) error {
	const piece = 4 << 20
	if err := disk.Allocate(out, size); err != nil {
		return err
	}
	cached := min(size, mapped.Budget())
	task := progress.Start(ctx, "preparing the file", cached)
	defer task.End()
	return parallel.For(ctx, int(cached/piece), func(i int) error {
		defer task.Add(piece)
		_, err := io.Copy(io.Discard, io.NewSectionReader(out, int64(i)*piece, piece))
		return err
	})
}
