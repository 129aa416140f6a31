package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/internal/script"
)

// screenful is how many rows text shows by default.
const screenful = 30

// call is one run of a command: its arguments, its common flags and what it has opened.
type call struct {
	ctx     context.Context
	command *command
	parsed  *cli.Context // for IsSet
	named   map[string]string
	rest    []string // the arguments that the dots in [command.args] stand for
	stdout  *stdout

	format    render.Format
	limitFlag uint
	failIf    string
	output    string
	force     bool
	opener

	warnings []heap.Warning
	held     bool // the --fail-if condition
}

func newCall(ctx context.Context, command *command) *call {
	meter := newMeter()
	return &call{ctx: progress.Listen(ctx, meter.listen), command: command, stdout: &stdout{meter: meter}}
}

// start checks the arguments and runs the command.
func (c *call) start(parsed *cli.Context, args []string) (err error) {
	c.parsed = parsed
	if c.named, c.rest, err = c.command.bind(args, c.replacedArg()); err != nil {
		return err
	}
	if err := cmp.Or(c.checkExpressions("fail-if"), c.checkOutput()); err != nil {
		return err
	}
	if err = c.attempt(); errors.Is(err, index.ErrDamaged) && !c.stdout.used {
		progress.Noticef(c.ctx, "%v; starting again", err)
		c.warnings = nil
		err = c.attempt()
	}
	c.stdout.meter.stop()
	if errors.Is(err, errPipeClosed) {
		err = nil
	}
	if c.ctx.Err() == nil {
		for _, warning := range c.warnings {
			notify("warning: " + warning.Message)
		}
	}
	return err
}

// checkExpressions finds a syntax error in the named flags before any long work is
// done. An empty one, as from an unset shell variable, would pass for no condition at all.
func (c *call) checkExpressions(flags ...string) error {
	for _, name := range flags {
		if !c.parsed.IsSet(name) {
			continue
		}
		source := c.parsed.String(name)
		if strings.TrimSpace(source) == "" {
			return usagef("--%s needs an expression", name)
		}
		if err := script.CheckSyntax(source); err != nil {
			return usageError{err}
		}
	}
	return nil
}

func (c *call) attempt() error {
	err := c.command.run(c)
	c.noteSnapshotWarnings()
	return cmp.Or(err, c.closeSnapshots())
}

func (c *call) status() int {
	switch {
	case c.held:
		return exitCondition
	case slices.ContainsFunc(c.warnings, func(w heap.Warning) bool { return w.Damage }):
		return exitDamaged
	default:
		return exitDone
	}
}

// arg returns the argument that [command.args] calls name, or "" for an optional one that is absent.
func (c *call) arg(name string) string { return c.named[name] }

// address reads the argument called name as an address. An absent one is zero.
func (c *call) address(name string) (heap.Addr, error) {
	text, given := c.named[name]
	addr, err := heap.ParseAddr(text)
	if given && err != nil {
		return 0, usageError{err}
	}
	return addr, nil
}

// warn adds warnings to those shown when the command ends. One that means damage sets the exit status.
func (c *call) warn(warnings ...heap.Warning) {
	for _, warning := range warnings {
		if !slices.Contains(c.warnings, warning) {
			c.warnings = append(c.warnings, warning)
		}
	}
}

func (c *call) screen() int { return cmp.Or(c.command.screen, screenful) }

// limit returns how many rows to show, or zero for all.
func (c *call) limit() int {
	if c.format == render.Text && c.command.has(limits) && !c.parsed.IsSet("limit") {
		return c.screen()
	}
	return int(min(c.limitFlag, maxLimit))
}

// maxLimit keeps sums of limits from overflowing. No result has more rows.
const maxLimit = 1 << 40

// page returns the rows to ask an analysis for. With --fail-if that is all of
// them, and [show] applies the limit.
func (c *call) page() analysis.Page {
	if c.failIf != "" {
		return analysis.Page{}
	}
	return analysis.Page{Limit: c.limit()}
}

// checkOutput refuses a missing or existing output before any work is done.
func (c *call) checkOutput() error {
	if !c.command.has(writes) {
		return nil
	}
	if c.output == "" {
		return usagef("%s needs -o PATH", c.command.name)
	}
	existing, err := os.Stat(c.output)
	if err != nil {
		return nil
	}
	for _, arg := range c.named {
		if input, err := os.Stat(arg); err == nil && os.SameFile(input, existing) {
			return fmt.Errorf("%s is the input, and is never replaced", c.output)
		}
	}
	if !c.force && !existing.IsDir() {
		return c.refuseOutput()
	}
	return nil
}

func (c *call) refuseOutput() error { return fmt.Errorf("%s exists; --force replaces it", c.output) }

// writeFile makes the file that -o names, whole or not at all.
func (c *call) writeFile(write func(*os.File) error) error {
	err := disk.WriteFile(c.output, c.force, write)
	if errors.Is(err, fs.ErrExist) && !c.force {
		return c.refuseOutput()
	}
	return err
}
