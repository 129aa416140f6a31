package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/internal/modes"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(benchModesCommand) }

const (
	// benchObjects is the size of the heap that stands in for a missing snapshot: about 50 MB.
	benchObjects = 1_000_000
	// sweepBudget replaces the default budget in a sweep, which has some ten points.
	sweepBudget = 500 * time.Millisecond
)

// bench is the flags of the bench-modes command.
type bench struct {
	modes.Options
	sweep bool
}

func benchModesCommand() *command {
	b := &bench{}
	return &command{
		name: "bench-modes", group: groupOther, args: "[SNAPSHOT]", takes: formats,
		summary: "Time the remote, scan and index modes side by side",
		about: `Finds the instances of one class in three ways, and fails unless they agree.
Remote makes a system call for each word, as a debugger does; on a file that is pread,
and with --pid it is PTRACE_PEEKDATA, in the stop in which the other modes' capture is made.
Scan decodes mapped memory. Index reads a bitmap, which is built anew and not kept.
Without a snapshot it measures a generated one.`,
		examples: []string{"bench-modes", "bench-modes --class java.util.HashMap app.hprof", "bench-modes --sweep"},
		flags: []cli.Flag{
			&cli.StringFlag{Name: "class", Destination: &b.Class, Usage: "find the instances of `CLASS` (default: one with about 1,000)"},
			&cli.DurationFlag{Name: "budget", Destination: &b.Budget, DefaultText: "3s, or 500ms with --sweep", Usage: "stop a mode after this `TIME`, and extrapolate"},
			&cli.BoolFlag{Name: "sweep", Destination: &b.sweep, Usage: "show how each mode grows with the heap, and with how common the class is"},
		},
		run: b.run,
	}
}

func (b *bench) run(c *call) error {
	switch {
	case c.parsed.IsSet("budget") && b.Budget <= 0:
		return usagef("--budget takes a time above zero, such as 5s")
	case b.sweep && b.Class != "":
		return usagef("--sweep chooses its own classes, and takes no --class")
	case b.sweep:
		return b.runSweep(c)
	}
	compare := func(subject *modes.Subject) error {
		comparison, err := subject.Compare(c.ctx, b.Options)
		if err != nil {
			return err
		}
		return show(c, comparison, layOutComparison)
	}
	if !c.isLive() {
		return withSubject(c, compare)
	}
	if limit := cmp.Or(c.jvm.MaxPause, snapshot.DefaultMaxPause); cmp.Or(b.Budget, modes.DefaultBudget) >= limit {
		return usagef("the JVM is stopped for the whole --budget, so that must be less than --max-pause (%v)", limit)
	}
	c.jvm.Remote = true
	snap, err := c.openLive(b.measureRemote)
	if err != nil {
		return err
	}
	return modes.With(c.ctx, snap.Source(), c.options.IndexDir, compare)
}

// measureRemote times the remote mode on a JVM that is stopped.
func (b *bench) measureRemote(ctx context.Context, snap *snapshot.Snapshot) (err error) {
	if b.Class == "" {
		if b.Class, err = modes.TypicalClass(ctx, snap.Source()); err != nil {
			return err
		}
	}
	classes, err := snap.Catalog().SelectSet(b.Class, false)
	if err == nil {
		b.Remote, err = modes.MeasureRemote(ctx, snap.Source(), classes, cmp.Or(b.Budget, modes.DefaultBudget))
	}
	return err
}

func (b *bench) runSweep(c *call) error {
	var sweep modes.Sweep
	budget := cmp.Or(b.Budget, sweepBudget)
	err := withSubject(c, func(subject *modes.Subject) error { return sweep.AddShares(c.ctx, subject, budget) })
	if err != nil {
		return err
	}
	sizes := []int64{benchObjects / 16, benchObjects / 4, benchObjects, benchObjects * 4}
	if err := sweep.AddSizes(c.ctx, sizes, budget, c.options.IndexDir); err != nil {
		return err
	}
	return show(c, sweep, layOutSweep)
}

// withSubject calls use with the command's snapshot, or with a generated one.
func withSubject(c *call, use func(*modes.Subject) error) error {
	if c.arg(snapshotArg) == "" && c.replacedArg() == "" {
		progress.Noticef(c.ctx, "no snapshot given, so generating one of %s", render.Plural(benchObjects, "object"))
		return modes.Generated(c.ctx, benchObjects, c.options.IndexDir, use)
	}
	snap, err := c.snapshot()
	if err != nil {
		return err
	}
	return modes.With(c.ctx, snap.Source(), c.options.IndexDir, use)
}

func layOutComparison(p *render.Page, c modes.Comparison) {
	p.Linef("%s of %s among %s", render.Plural(c.Matches, "instance"), c.Class, render.Plural(c.Objects, "object"))
	p.Blank()
	p.Row("MODE", "TIME", "SPREAD", "RUNS", "READS", "BYTES READ", "VISITED", "MATCHES", "SPEED-UP")
	for _, row := range c.Rows {
		spread := "-"
		if row.Runs > 1 {
			spread = seconds(row.Fastest).String() + " to " + seconds(row.Slowest).String()
		}
		p.Row(row.Mode, timeOf(row), spread, row.Runs, row.Reads, row.BytesRead, row.Visited, row.Matches, factor(row.Speedup))
	}
	p.Blank()
	for _, row := range c.Rows {
		p.Row(row.Mode, timeOf(row), bar(row.Seconds, c.Rows))
	}
	p.Row(nil, nil, fmt.Sprintf("(%d blocks are a factor of ten)", blocksPerDecade))
	p.Blank()
	for _, row := range c.Rows {
		if row.Extrapolated {
			p.Linef("~ The time of %s is extrapolated. It was stopped at its budget, after %v of its work; its counts are for that part.",
				row.Mode, render.Share(row.Covered))
		}
	}
	p.Linef("The three modes found the same objects.")
	payback := "For so common a class it is no faster than a scan."
	if c.Index.BreakEven > 0 {
		payback = "It breaks even with scanning after " + render.Plural(c.Index.BreakEven, "query") + "."
	}
	p.Linef("The index took %v to build and has %v. %s", seconds(c.Index.BuildSeconds), c.Index.Size, payback)
}

func layOutSweep(p *render.Page, s modes.Sweep) {
	const modeCount = 3
	titles := map[modes.Axis]string{modes.BySize: "As the heap grows (generated heaps)", modes.ByShare: "As the class gets more common"}
	for _, axis := range []modes.Axis{modes.BySize, modes.ByShare} {
		p.Linef("%s", titles[axis])
		p.Row("OBJECTS", "INSTANCES", "REMOTE", "SCAN", "INDEX", "CLASS")
		for point := range slices.Chunk(s.Rows, modeCount) {
			if first := point[0]; first.Axis == axis {
				p.Row(first.Objects, first.Instances, timeOf(first.Row), timeOf(point[1].Row), timeOf(point[2].Row), first.Class)
			}
		}
		p.Blank()
	}
	if slices.ContainsFunc(s.Rows, func(row modes.SweepRow) bool { return row.Extrapolated }) {
		p.Linef("~ Extrapolated: the mode was stopped at its budget.")
	}
	p.Linef("At each point the three modes found the same objects.")
}

// seconds, estimate and factor are numbers, so their columns align to the right.
type (
	seconds  float64
	estimate seconds
	factor   float64
)

func (s seconds) String() string {
	const margin = 1.001 // gives the next prefix to what would round up to 1,000
	value, prefix := humanize.ComputeSI(float64(s) * margin)
	if value /= margin; s >= 1 {
		value, prefix = float64(s), ""
	}
	return threeDigits(value) + " " + prefix + "s"
}

func (e estimate) String() string { return "~" + seconds(e).String() }

func (f factor) String() string { return threeDigits(float64(f)) + "x" }

// threeDigits shows a number with three significant digits, or all those before the point.
func threeDigits(x float64) string {
	if x >= 99.95 {
		return render.Count(int64(math.Round(x)))
	}
	return fmt.Sprintf("%#.3g", x)
}

func timeOf(row modes.Row) any {
	if row.Extrapolated {
		return estimate(row.Seconds)
	}
	return seconds(row.Seconds)
}

const blocksPerDecade = 10

// bar draws a time on a logarithmic scale, on which the fastest of the rows has one block.
func bar(time float64, rows []modes.Row) string {
	fastest := slices.MinFunc(rows, func(a, b modes.Row) int { return cmp.Compare(a.Seconds, b.Seconds) })
	return strings.Repeat("█", 1+int(math.Round(blocksPerDecade*math.Log10(time/fastest.Seconds))))
}
