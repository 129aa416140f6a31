package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(diffCommand) }

func diffCommand() *command {
	var options analysis.DiffOptions
	return &command{
		name: "diff", group: groupContents, args: "BEFORE AFTER", takes: lists | opens,
		summary: "Show what grew between two snapshots",
		about: `Compares two snapshots by class, the largest growth first. They may be of
different runs and of different formats: classes are matched by name, without the
counters and addresses in the names of lambdas, proxies and other generated classes.`,
		examples: []string{
			"diff monday.hprof friday.hprof",
			"diff --reachability strong --by package before.hprof after.core",
			"diff before.hprof after.hprof --fail-if 'count_delta > 10000'",
		},
		flags: []cli.Flag{
			choice("by", "one row for each `GROUP`", &options.By, "class", "package"),
			classFlag("only the classes that `NAME` selects, such as 'com.shop.*'", &options.Class),
			reachabilityFlag(&options.Reachability),
			choice("sort", "sort by this `KEY`", &options.Sort, "shallow", "count", "name"),
		},
		run: func(c *call) error {
			if c.arg("BEFORE") == snapshot.Stdin && c.arg("AFTER") == snapshot.Stdin {
				return usagef("only one snapshot can come from standard input")
			}
			before, err := c.open(c.arg("BEFORE"))
			if err != nil {
				return err
			}
			after, err := c.open(c.arg("AFTER"))
			if err != nil {
				return err
			}
			options.Page = c.page()
			result, err := analysis.Diff(c.ctx, before, after, options)
			if err != nil {
				return err
			}
			return show(c, result, func(p *render.Page, result analysis.DiffResult) { diffText(p, result, options.By) })
		},
	}
}

func diffText(p *render.Page, result analysis.DiffResult, by analysis.Grouping) {
	row := func(change analysis.Change, name string) {
		p.Row(countDelta(change.CountDelta), sizeDelta(change.ShallowDelta), change.CountAfter, change.ShallowAfter, name)
	}
	p.Row("COUNT +/-", "SHALLOW +/-", "COUNT AFTER", "SHALLOW AFTER", strings.ToUpper(string(cmp.Or(by, analysis.ByClass))))
	for _, r := range result.Rows {
		row(r.Change, r.Class)
	}
	row(result.Overall, "in all")
	p.More(result.Total-int64(len(result.Rows)), "row")
}

// countDelta and sizeDelta are numbers that show their sign.
type (
	countDelta int64
	sizeDelta  heap.Bytes
)

func (d countDelta) String() string { return onlyIf(d > 0, "+") + render.Count(d) }
func (d sizeDelta) String() string  { return onlyIf(d > 0, "+") + render.Size(heap.Bytes(d)) }
