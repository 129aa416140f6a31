package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(threadsCommand) }

// What text shows of a stack without --full.
const (
	topFrames    = 12      // and below those, the frames with a notable local
	fewFrames    = 3       // are not worth leaving out
	topLocals    = 3       // of a frame
	notableLocal = 1 << 10 // bytes retained
)

type threadsFlags struct {
	analysis.ThreadsOptions
	locals, full bool
}

func threadsCommand() *command {
	var f threadsFlags
	return &command{
		name: "threads", group: groupOwners, args: snapshotArg, takes: lists | retains, screen: 10,
		summary: "Show stacks, what each frame holds, and thread locals",
		about: `Lists the live threads, those that retain the most first. A thread that threw
OutOfMemoryError comes before all. Virtual threads with equal stacks share a row.

An object is listed under the outermost frame that holds it, with its retained
size if nothing outside the thread holds it too.`,
		examples: []string{"threads app.hprof", "threads --name exec- --full app.hprof", "threads --group all --sort count app.hprof", "threads --thread-locals app.hprof"},
		flags: []cli.Flag{
			&cli.StringFlag{Name: "name", Destination: &f.Name, Usage: "only threads whose name contains `TEXT`"},
			choice("group", "join `THREADS` that have equal stacks", &f.Group, "virtual", "all", "none"),
			choice("sort", "sort by this `KEY`", &f.Sort, "retained", "count", "name"),
			&cli.BoolFlag{Name: "full", Destination: &f.full, Usage: "as text too, show every frame and every local"},
			&cli.BoolFlag{Name: "thread-locals", Destination: &f.locals, Usage: "list thread locals instead, each across all threads"},
		},
		run: f.run,
	}
}

func (f *threadsFlags) run(c *call) error {
	if f.locals && (f.Group != "" || f.Sort != "" || f.full) {
		return usagef("--thread-locals does not go with --group, --sort or --full")
	}
	snap, err := c.snapshot()
	if err != nil {
		return err
	}
	if f.locals {
		result, err := analysis.ThreadLocals(c.ctx, snap, analysis.ThreadLocalsOptions{Page: c.page(), Name: f.Name})
		if err != nil {
			return err
		}
		return show(c, result, threadLocalsText)
	}
	if f.Page = c.page(); c.format == render.Text {
		f.TextLimit = textLimit
	}
	result, err := analysis.Threads(c.ctx, snap, f.ThreadsOptions)
	if err != nil {
		return err
	}
	return show(c, result, func(p *render.Page, result analysis.ThreadsResult) {
		p.Linef("%s%s", render.Plural(result.Threads, "thread"), onlyIf(result.Virtual > 0, ", "+render.Count(result.Virtual)+" of them virtual"))
		for _, row := range result.Rows {
			p.Blank()
			threadText(p, row, f.full)
		}
		if more := result.Total - int64(len(result.Rows)); more > 0 {
			p.Blank()
			p.More(more, "stack")
		}
	})
}

// onlyIf returns text if the condition holds, and otherwise nothing.
func onlyIf(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func threadText(p *render.Page, t analysis.ThreadRow, full bool) {
	title := fmt.Sprintf("%q #%d @%v", t.Name, t.ID, t.Address)
	if t.Count > 1 {
		title = render.Count(t.Count) + " threads like " + title
	}
	facts := []string{t.State, onlyIf(t.Virtual, "virtual"), onlyIf(t.Daemon && !t.Virtual, "daemon"), render.Size(t.Retained) + " retained"}
	p.Linef("%s: %s", title, strings.Join(slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }), ", "))
	p.Indent(func() {
		if t.OutOfMemory {
			p.Linef("threw OutOfMemoryError")
		}
		if t.ContextLoader != nil {
			p.Linef("context loader %v", t.ContextLoader)
		}
		if t.Blocker != nil {
			p.Linef("parked on %v", t.Blocker)
		}
		stackText(p, t, full)
	})
}

func stackText(p *render.Page, t analysis.ThreadRow, full bool) {
	skipped := 0
	noteSkipped := func() {
		if skipped > 0 {
			p.Linef("... %s (--full shows all)", render.Plural(skipped, "frame"))
		}
		skipped = 0
	}
	for i, frame := range t.Frames {
		if !full && i >= topFrames && len(t.Frames) > topFrames+fewFrames && frame.Retained < notableLocal {
			skipped++
			continue
		}
		noteSkipped()
		p.Linef("at %v%s", frame.Frame, onlyIf(t.Count > 1 && frame.Retained > 0, ", "+render.Size(frame.Retained)+" in all"))
		localsText(p, frame.Locals, full)
	}
	noteSkipped()
	if len(t.Locals) > 0 && (full || t.Locals[0].Retained >= notableLocal) {
		p.Linef("in no known frame")
		localsText(p, t.Locals, full)
	}
	if t.Note != "" {
		p.Linef("(%s)", t.Note)
	}
}

func localsText(p *render.Page, locals []analysis.Local, full bool) {
	p.Indent(func() {
		for i, local := range locals {
			switch {
			case !full && local.Retained < notableLocal:
				return
			case !full && i == topLocals:
				p.Linef("... %s", render.Plural(len(locals)-i, "more local"))
				return
			}
			p.Linef("holds %s%s", analysis.Format(local.Value), onlyIf(local.Retained > 0, ", "+render.Size(local.Retained)))
		}
	})
}

func threadLocalsText(p *render.Page, result analysis.Table[analysis.ThreadLocalRow]) {
	p.Row("RETAINED", "THREADS", "ENTRIES", "THREAD LOCAL", "LARGEST VALUE")
	for _, r := range result.Rows {
		p.Row(r.Retained, r.Threads, r.Entries, r.Name, fmt.Sprintf("%s @%v in %q", r.Class, r.Address, r.Thread))
	}
	p.More(result.Total-int64(len(result.Rows)), "row")
}
