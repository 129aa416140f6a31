package main

import (
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(loadersCommand) }

func loadersCommand() *command {
	var options analysis.LoadersOptions
	return &command{
		name: "loaders", group: groupOwners, args: snapshotArg, takes: lists | retains, screen: 20,
		summary: "List class loaders: which are stale, what pins them, what they cost",
		about: `A loader is stale if its lifecycle says so, or if its classes are duplicates and
only an accident holds it. A stale loader that is strongly held is a leak.
FREED is what would go with a loader, its classes and their instances.`,
		examples: []string{"loaders app.hprof", `loaders app.hprof --fail-if 'verdict == "leak"'`},
		flags:    []cli.Flag{&cli.BoolFlag{Name: "stale", Destination: &options.Stale, Usage: "only the stale loaders"}},
		run: func(c *call) error {
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			options.Page = c.page()
			result, err := analysis.Loaders(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, result, loadersText)
		},
	}
}

func loadersText(p *render.Page, result analysis.Table[analysis.LoaderRow]) {
	p.Row("ADDRESS", "CLASSES", "FREED", "REACHABILITY", "VERDICT", "LOADER")
	for _, row := range result.Rows {
		name := row.Class
		if row.Label != "" {
			name += " " + strconv.Quote(row.Label)
		}
		var freed any
		if row.Freed > 0 {
			freed = row.Freed
		}
		p.Row(row.Address, row.Classes, freed, row.Reachability, row.Verdict, name)
	}
	p.More(result.Total-int64(len(result.Rows)), "loader")
	for _, row := range result.Rows {
		if row.Stale && row.Verdict != analysis.VerdictCollectable {
			p.Blank()
			p.Linef("%v is stale: %s", row.Address, row.Evidence)
			p.Indent(func() {
				pinsText(p, row.Pins)
				if more := row.PinCount - len(row.Pins); more > 0 {
					p.Linef("and by %s: see 'heapscan paths'", render.Plural(more, "more pin"))
				}
			})
		}
	}
}

// pinsText gives each pin a line.
func pinsText(p *render.Page, pins []analysis.Pin) {
	for _, pin := range pins {
		if pin.Count > 1 {
			p.Row("held by", pin.Holder+", as "+pin.Routes[0])
		} else {
			p.Row("held by", pin.Routes[0])
		}
	}
}
