package main

import (
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(dominatorsCommand) }

// Unless a depth is given, text opens the rows that retain much of the heap.
const (
	dominatorsDepth    = 4
	dominatorsMinShare = 0.1
	dominatorsWidth    = 5
)

func dominatorsCommand() *command {
	var options analysis.DominatorsOptions
	var by string
	var depth, width uint
	return &command{
		name: "dominators", group: groupOwners, args: snapshotArg + " [ADDRESS]", takes: lists | retains, screen: 10,
		summary: "Show the biggest owners as a tree, at the top or under one object",
		about: `An object dominates another if every path to that one passes through it. Its
retained size is what would be freed if it went. What several owners share
stands beside them, and not under any of them.

Without --depth there is one level, except that text opens each object that
retains a tenth of the heap.`,
		examples: []string{
			"dominators app.hprof",
			"dominators --by class --depth 3 app.hprof 0x7f3a1c40",
			"dominators --reachability soft app.hprof",
		},
		flags: []cli.Flag{
			&cli.UintFlag{Name: "depth", Destination: &depth, Usage: "show `N` levels of the tree"},
			&cli.UintFlag{Name: "width", Destination: &width, Value: dominatorsWidth, Usage: "below the first level, show `N` children of a row, or all for 0"},
			choice("by", "one row for each `GROUP` of siblings", &by, "object", "class"),
			reachabilityFlag(&options.Reachability),
		},
		run: func(c *call) (err error) {
			if options.Under, err = c.address("ADDRESS"); err != nil {
				return err
			}
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			options.Page, options.ByClass = c.page(), by == "class"
			options.Depth, options.Width = int(min(depth, maxLimit)), int(min(width, maxLimit))
			if depth == 0 && !options.ByClass && c.format == render.Text {
				options.Depth, options.MinShare = dominatorsDepth, dominatorsMinShare
			}
			result, err := analysis.Dominators(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, result, dominatorsText)
		},
	}
}

func dominatorsText(p *render.Page, result analysis.DominatorsResult) {
	if result.Dominator != 0 {
		p.Linef("Dominated by %v", result.Dominator)
	}
	p.Row("RETAINED", "SHARE", "OBJECTS", "SHALLOW", "ADDRESS", "OBJECT")
	var write func(rows []analysis.DominatorRow, indent string, above heap.Strength)
	write = func(rows []analysis.DominatorRow, indent string, above heap.Strength) {
		for _, r := range rows {
			var address any
			if r.Count == 1 {
				address = r.Address
			}
			p.Row(r.Retained, render.ShareOf(r.Retained, result.Heap), r.Objects, r.Shallow, address, indent+dominatorLabel(&r, above))
			write(r.Children, indent+"  ", r.Reachability)
			if r.More > 0 {
				p.Row(nil, nil, nil, nil, nil, indent+"  and "+render.Count(r.More)+" more")
			}
		}
	}
	if under := result.Under; under != nil {
		write([]analysis.DominatorRow{*under}, "", heap.Strong)
		write(result.Rows, "  ", under.Reachability)
	} else {
		write(result.Rows, "", heap.Strong)
	}
	p.More(result.Total-int64(len(result.Rows)), "row")
}

// dominatorLabel names a row. It gives the reachability only where that differs from the one above.
func dominatorLabel(r *analysis.DominatorRow, above heap.Strength) string {
	var words []string
	if r.Count > 1 {
		words = append(words, render.Count(r.Count), "x", r.Class)
	} else {
		words = objectWords(r)
		if r.Reachability != above {
			words = append(words, "(reachability "+r.Reachability.String()+")")
		}
	}
	if r.Soft > 0 && (r.Count > 1 || r.Reachability != heap.Soft) {
		words = append(words, "("+render.Size(r.Soft)+" soft)")
	}
	if r.Weak > 0 && (r.Count > 1 || r.Reachability != heap.Weak) {
		words = append(words, "("+render.Size(r.Weak)+" weak)")
	}
	return strings.Join(words, " ")
}

func objectWords(r *analysis.DominatorRow) (words []string) {
	if r.Via != "" {
		words = append(words, r.Via+":")
	}
	base, dimensions, isArray := strings.Cut(r.Class, "[]")
	switch {
	case r.Class == heap.ClassClass && r.Name != "":
		return append(words, "class", r.Name)
	case r.Name+r.Text != "":
		return append(words, r.Class, strconv.Quote(r.Name+r.Text))
	case r.Length == nil:
		return append(words, r.Class)
	case isArray:
		return append(words, base+"["+strconv.Itoa(*r.Length)+"]"+dimensions)
	default:
		return append(words, r.Class, "of", render.Count(*r.Length))
	}
}
