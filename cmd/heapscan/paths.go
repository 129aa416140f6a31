package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(pathsCommand) }

// screenfulOfPins is how many pins text shows by default, each with its path.
const screenfulOfPins = 5

func pathsCommand() *command {
	var selection analysis.Selection
	return &command{
		name: "paths", group: groupOwners, args: snapshotArg + " [ADDRESS]", takes: lists | retains,
		summary: "Say why an object, or the instances of a class, are still alive",
		about: `For an object, shows the shortest path from a GC root, then every other holder
that would keep it alive by itself, and what removing them all would free.
With --class, merges the shortest paths of all instances into one tree.`,
		examples: []string{"paths app.hprof 0x7f3a1c40", "paths app.hprof --class com.shop.Session"},
		flags: []cli.Flag{
			classFlag("merge the paths of the instances of `NAME`", &selection.Class),
			&cli.BoolFlag{Name: "exact", Destination: &selection.Exact, Usage: "with --class, leave out subclasses"},
		},
		run: func(c *call) error {
			addr, err := c.address("ADDRESS")
			if err != nil {
				return err
			}
			if (c.arg("ADDRESS") == "") == (selection.Class == "") {
				return usagef("paths needs either an ADDRESS or --class NAME")
			}
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			if selection.Class != "" {
				tree, err := analysis.ClassPaths(c.ctx, snap, analysis.ClassPathsOptions{Selection: selection, Page: c.page()})
				if err != nil {
					return err
				}
				return show(c, tree, branchesText)
			}
			c.command.screen = screenfulOfPins
			result, err := analysis.Paths(c.ctx, snap, analysis.PathsOptions{Address: addr, Page: c.page()})
			if err != nil {
				return err
			}
			return show(c, result, pathsText)
		},
	}
}

func pathsText(p *render.Page, result analysis.PathsResult) {
	p.Linef("%v retains %v; reachability: %v", result.Object, result.Retained, result.Reachability)
	for i, pin := range result.Rows {
		p.Blank()
		if pin.References > pin.Count {
			p.Linef("%d. %s, by %s", i+1, pin.Holder, render.Plural(pin.References, "reference"))
		} else {
			p.Linef("%d. %s", i+1, pin.Holder)
		}
		p.Indent(func() {
			pathText(p, pin.Path)
			for _, route := range pin.Routes[1:] {
				p.Linef("also %s", route)
			}
		})
	}
	p.More(result.Total-int64(len(result.Rows)), "pin")
	if result.Total == 0 {
		return
	}
	p.Blank()
	subject := "it"
	if result.Pinned.Address != result.Object.Address {
		subject = "its owner " + result.Pinned.String()
	}
	p.Linef("Cutting %s from %s would free %v.", subject, allOf(result.Total, "pin"), result.Freed)
}

func allOf(n int64, noun string) string {
	switch n {
	case 1:
		return "this " + noun
	case 2:
		return "both " + noun + "s"
	default:
		return "all " + render.Plural(n, noun)
	}
}

func pathText(p *render.Page, path analysis.Path) {
	for i, step := range path {
		via := step.Via
		switch {
		case i == 0:
			via = "(" + via + ")"
		case step.Repeat > 0:
			via += ", " + render.Plural(step.Repeat, "step")
		}
		if step.Strength != heap.Strong {
			via += " (" + step.Strength.String() + ")"
		}
		p.Row(step.Retained, fmt.Sprintf("%s -> %v", via, step.Ref()))
	}
}

func branchesText(p *render.Page, tree analysis.Table[analysis.BranchRow]) {
	p.Row("COUNT", "SHALLOW", "FIRST", "PATH")
	for _, row := range tree.Rows {
		target := row.Class
		if row.Class == heap.ClassClass && row.Name != "" {
			target = "class " + row.Name
		} else if row.Name != "" {
			target = fmt.Sprintf("%s %q", row.Class, row.Name)
		}
		if row.Repeats {
			target += " (repeats)"
		}
		p.Row(row.Count, row.Shallow, row.Address, strings.Repeat("  ", row.Depth)+row.Via+" -> "+target)
	}
	p.More(tree.Total-int64(len(tree.Rows)), "branch")
}
