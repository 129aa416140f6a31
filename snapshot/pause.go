package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/internal/progress"
)

// DefaultMaxPause is how long a [JVM] may be stopped unless it says otherwise.
const DefaultMaxPause = 10 * time.Second

// ErrPauseTooLong means that a JVM was resumed at its [JVM.MaxPause], before it had been read.
var ErrPauseTooLong = core.ErrPauseTooLong

const (
	// collectionPatience is how long a collection is waited for. A JVM that is
	// stuck in one, or does nothing else, is then read as it is, with a warning.
	collectionPatience = 30 * time.Second
	collectionPoll     = 200 * time.Microsecond
	// quietWait is how much of that wait goes unannounced.
	quietWait = time.Second
)

// JVM names a HotSpot JVM that runs on this machine, which must be Linux on x86-64.
//
// Reading it needs the permission to attach a debugger, and no cooperation. It is
// stopped once, between collections, and how long is reported as a [Progress]
// notice. It runs on whatever becomes of this program. No other goroutine may be
// waiting for it as a child process meanwhile.
type JVM struct {
	PID int
	// MaxPause is how long it may be stopped. Zero is [DefaultMaxPause].
	MaxPause time.Duration
	// Remote lets the work of [Visit] walk in the remote mode. Such work must not
	// block, since the JVM is resumed only when it returns.
	Remote bool
}

func (j JVM) name() string { return fmt.Sprintf("process %d", j.PID) }

// target is a JVM that is known to be readable.
type target struct {
	JVM
	live    *core.Live
	running *hotspot.Running
}

func (j JVM) find() (*target, error) {
	live, err := core.OpenLive(j.PID)
	if err != nil {
		return nil, err
	}
	running, err := hotspot.Recognize(live)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", j.name(), err)
	}
	return &target{j, live, running}, nil
}

// paused is a JVM while it is stopped.
type paused struct {
	process *core.Stopped
	memory  *core.Cache
	source  *hotspot.Source
}

var errCollecting = errors.New("a collection is running")

// pause calls work while the JVM is stopped. A stop that meets the start of a
// collection ends at once and is tried again; all count towards the limit.
func (t *target) pause(ctx context.Context, work func(context.Context, paused) error) error {
	limit, giveUp := cmp.Or(t.MaxPause, DefaultMaxPause), time.Now().Add(collectionPatience)
	// A listener can block, on a terminal or a pipe.
	silent := progress.Listen(ctx, nil)
	var total time.Duration
	err := errCollecting
	for errors.Is(err, errCollecting) {
		if err = t.awaitCollection(ctx, giveUp); err != nil {
			break
		}
		var pause time.Duration
		pause, err = t.live.Stop(silent, max(limit-total, 1), func(ctx context.Context, process *core.Stopped) (err error) {
			if collecting, _ := t.running.Collecting(); collecting && time.Now().Before(giveUp) {
				return errCollecting
			}
			p := paused{process: process, memory: &core.Cache{Memory: process}}
			if p.source, err = hotspot.Open(ctx, p.memory, hotspot.Options{}); err != nil {
				return fmt.Errorf("%s: %w", t.name(), err)
			}
			return work(ctx, p)
		})
		total += pause
	}
	if total > 0 {
		progress.Noticef(ctx, "%s was stopped for %v", t.name(), total.Round(100*time.Microsecond))
	}
	if errors.Is(err, ErrPauseTooLong) {
		return fmt.Errorf("%w of %v, so %s was resumed before it had been read; --max-pause allows more", err, limit, t.name())
	}
	return err
}

// awaitCollection returns when no collection is running, or at giveUp. It does not stop the JVM.
func (t *target) awaitCollection(ctx context.Context, giveUp time.Time) error {
	announceAt := time.Now().Add(quietWait)
	for ; ctx.Err() == nil; time.Sleep(collectionPoll) {
		now := time.Now()
		if collecting, err := t.running.Collecting(); !collecting || now.After(giveUp) {
			return err
		}
		if now.After(announceAt) {
			progress.Noticef(ctx, "waiting for a collection in %s to end", t.name())
			announceAt = giveUp
		}
	}
	return ctx.Err()
}
