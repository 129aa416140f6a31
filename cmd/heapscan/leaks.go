package main

import (
	"fmt"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(leaksCommand) }

const (
	leakPins   = 3
	leakParts  = 2
	leakFrames = 8
)

func leaksCommand() *command {
	return &command{
		name: "leaks", group: groupOwners, args: snapshotArg, takes: lists | retains, screen: 8,
		summary: "Find the likely leaks, and explain each",
		about: `Lists the places where strongly held memory piles up, ranked by what a fix would
free: big owners, many small owners of one class, stale class loaders, thread
locals and finalizer backlogs. A suspect is called a leak only with evidence.`,
		examples: []string{"leaks app.hprof", "leaks app.hprof --fail-if 'leak or share > 0.5'"},
		run: func(c *call) error {
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			result, err := analysis.Leaks(c.ctx, snap, analysis.LeaksOptions{Page: c.page()})
			if err != nil {
				return err
			}
			return show(c, result, leaksText)
		},
	}
}

func leaksText(p *render.Page, result analysis.LeaksResult) {
	p.Linef("%v is held strongly, %v only softly and %v only weakly.", result.Strong, result.Soft, result.Weak)
	if thrower := result.OutOfMemory; thrower != nil {
		p.Blank()
		p.Linef("Thread %q threw OutOfMemoryError", thrower.Name)
		p.Indent(func() {
			for _, frame := range thrower.Frames[:min(len(thrower.Frames), leakFrames)] {
				p.Linef("at %v", frame)
			}
			if more := len(thrower.Frames) - leakFrames; more > 0 {
				p.Linef("... %s", render.Plural(more, "more frame"))
			}
		})
	}
	unproven := false
	for i, suspect := range result.Rows {
		p.Blank()
		suspectText(p, i+1, suspect)
		unproven = unproven || !suspect.Leak
	}
	p.More(result.Total-int64(len(result.Rows)), "suspect")
	if len(result.SoftHolders) > 0 {
		p.Blank()
		p.Linef("Held only softly, and freed when memory runs short:")
		p.Indent(func() {
			for _, soft := range result.SoftHolders {
				p.Row(soft.Retained, fmt.Sprintf("%s x %s @%v, by %s", render.Count(soft.Count), soft.Class, soft.Address, soft.Holder))
			}
		})
	}
	p.Blank()
	if result.Total == 0 {
		p.Linef("No suspect: nothing holds a notable part of the heap, and no loader is stale.")
	} else if unproven {
		p.Linef("Size alone does not make a leak. To see what grows, compare two snapshots with 'heapscan diff'.")
	}
}

func suspectText(p *render.Page, rank int, s analysis.Suspect) {
	verdict := string(s.Kind)
	if s.Leak {
		verdict = "LEAK, " + verdict
	}
	p.Linef("%d. %v (%.0f%%), %s: %s @%v", rank, s.Retained, 100*s.Share, verdict, s.Summary, s.Address)
	p.Indent(func() {
		if s.Evidence != "" {
			p.Row("because", s.Evidence)
		}
		if pinsText(p, s.Pins[:min(len(s.Pins), leakPins)]); len(s.Pins) > leakPins {
			p.Row("held by", "more: see 'heapscan paths'")
		}
		if s.Where != "" {
			p.Row("holds", s.Where)
		} else if c := s.Contents; c != nil {
			partsText(p, "classes", c.ByClass, c)
			partsText(p, "keys", c.ByKey, c)
			partsText(p, "sizes", c.BySize, c)
			partsText(p, "inside", c.Inside, c)
		}
	})
}

func partsText(p *render.Page, label string, parts []analysis.Part, contents *analysis.Contents) {
	var about string
	if contents.Sampled > 0 {
		about = "~"
	}
	var texts []string
	for _, part := range parts[:min(len(parts), leakParts)] {
		texts = append(texts, fmt.Sprintf("%s%s x %s (%s)", about, render.Count(part.Count), part.Name, render.Size(part.Retained)))
	}
	if len(texts) > 0 {
		p.Row(label, strings.Join(texts, "; "))
	}
}
