package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(histogramCommand) }

func histogramCommand() *command {
	var options analysis.HistogramOptions
	return &command{
		name: "histogram", group: groupContents, args: snapshotArg, takes: lists | retains,
		summary: "Count objects and bytes by class, package or loader",
		about: `Says what fills the heap. Shallow sizes are those of the JVM's own histogram.
A row's retained size is what its objects keep alive, each byte counted once.`,
		examples: []string{
			"histogram app.hprof",
			"histogram --retained --by package app.hprof",
			`histogram app.hprof --fail-if 'class == "com.shop.Session" and count > 1000'`,
		},
		flags: []cli.Flag{
			choice("by", "one row for each `GROUP`", &options.By, "class", "package", "loader"),
			classFlag("only the classes that `NAME` selects, such as 'com.shop.*'", &options.Class),
			&cli.BoolFlag{Name: "retained", Destination: &options.Retained, Usage: "add retained sizes, and sort by them"},
			reachabilityFlag(&options.Reachability),
			choice("sort", "sort by this `KEY`", &options.Sort, "shallow", "retained", "count", "name"),
			modeFlag(&options.Mode),
		},
		run: func(c *call) error {
			options.Page = c.page()
			var catalog *heap.Catalog
			result, err := ask(c, options.OnePass(), options.Mode, func(ctx context.Context, snap *snapshot.Snapshot) (analysis.HistogramResult, error) {
				catalog = snap.Catalog()
				return analysis.Histogram(ctx, snap, options)
			})
			if err != nil {
				return err
			}
			return show(c, result, func(p *render.Page, result analysis.HistogramResult) {
				histogramText(p, result, options.By, func(class string) bool { return len(catalog.Named(class)) > 1 })
			})
		},
	}
}

// histogramText names a row's loader only where the class alone does not tell the row apart.
func histogramText(p *render.Page, result analysis.HistogramResult, by analysis.Grouping, repeats func(class string) bool) {
	retained := len(result.Rows) > 0 && result.Rows[0].Retained != nil
	row := func(count, shallow, share, retainedSize any, name string) {
		if retained {
			p.Row(count, shallow, share, retainedSize, name)
		} else {
			p.Row(count, shallow, share, name)
		}
	}
	row("COUNT", "SHALLOW", "SHARE", "RETAINED", strings.ToUpper(string(cmp.Or(by, analysis.ByClass))))
	for _, r := range result.Rows {
		name := r.Class
		if r.Label != "" {
			name += " " + strconv.Quote(r.Label)
		}
		switch {
		case r.Loader == 0:
		case by == analysis.ByLoader:
			name += " @" + r.Loader.String()
		case repeats(r.Class):
			name += " (loader " + r.Loader.String() + ")"
		}
		row(r.Count, r.Shallow, render.ShareOf(r.Shallow, result.Shallow), r.Retained, name)
	}
	row(result.Objects, result.Shallow, nil, nil, "(total)")
	p.More(result.Total-int64(len(result.Rows)), "row")
}
