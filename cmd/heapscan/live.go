package main

import (
	"context"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

// jvmFlags returns the flags that name a running JVM.
func jvmFlags(jvm *snapshot.JVM, usage string) []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "pid", Destination: &jvm.PID, Usage: usage, Action: positive[int]("--pid takes the number of a process")},
		&cli.DurationFlag{
			Name: "max-pause", Destination: &jvm.MaxPause, DefaultText: snapshot.DefaultMaxPause.String(),
			Usage:  "resume that JVM and fail if it is stopped for this `TIME`",
			Action: positive[time.Duration]("--max-pause takes a time above zero, such as 30s"),
		},
	}
}

func positive[T int | time.Duration](complaint string) func(*cli.Context, T) error {
	return func(_ *cli.Context, value T) error {
		if value <= 0 {
			return usagef("%s", complaint)
		}
		return nil
	}
}

// isLive reports whether the command reads a running JVM.
func (c *call) isLive() bool { return c.parsed.IsSet("pid") }

// openLive opens a temporary capture, after calling visit, if that is set, in
// the same stop. It is closed when the command ends.
func (c *call) openLive(visit func(context.Context, *snapshot.Snapshot) error) (*snapshot.Snapshot, error) {
	snap, err := snapshot.VisitAndOpen(c.ctx, c.jvm, c.options, visit)
	if err == nil {
		c.opened = append(c.opened, snap)
	}
	return snap, err
}

// ask answers a question about the argument SNAPSHOT. One that takes a single
// pass is put to a running JVM while that is stopped, with no capture.
func ask[T any](c *call, onePass bool, mode walker.Mode, question func(context.Context, *snapshot.Snapshot) (T, error)) (answer T, err error) {
	if c.isLive() && onePass {
		c.jvm.Remote = mode == walker.Remote
		err = snapshot.Visit(c.ctx, c.jvm, c.options, func(ctx context.Context, snap *snapshot.Snapshot) (err error) {
			answer, err = question(ctx, snap)
			return err
		})
		return answer, err
	}
	snap, err := c.snapshot()
	if err != nil {
		return answer, err
	}
	return question(c.ctx, snap)
}
