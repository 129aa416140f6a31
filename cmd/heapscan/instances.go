package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/internal/script"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(instancesCommand) }

// textLimit is how many characters of a string a table shows.
const textLimit = 100

type instancesFlags struct {
	analysis.InstancesOptions
	count                   bool
	where, columns, groupBy string // expressions
}

func instancesCommand() *command {
	var f instancesFlags
	return &command{
		name: "instances", group: groupContents, args: snapshotArg, takes: lists | retains,
		summary: "List, count, filter and group the instances of a class",
		about: `Lists every instance of a class and its subclasses, in snapshot order. NAME is a
full name, a simple name that only one class has, or a glob.

EXPR is Starlark, which reads like Python, with the object's fields as names.
Strings, boxes and enums are plain values, a dot follows a reference, and JDK
collections can be measured, indexed and iterated. self is the object, and
address(), class_name(), size() and retained() describe it or their argument.
An object is skipped where EXPR meets a null.`,
		examples: []string{
			"instances --class 'java.util.HashMap$Node' --count app.hprof",
			"instances --class com.shop.Order --fields app.hprof",
			`instances --class Line --where 'quantity > 5 and sku.startswith("SKU-1")' app.hprof`,
			"instances --class Order --select 'id, customer.name, items=len(lines)' --format csv app.hprof",
			"instances --class Order --group-by status app.hprof",
			"instances --class HashMap --sort retained --limit 10 app.hprof",
		},
		flags: []cli.Flag{
			classFlag("the class, by `NAME` (required)", &f.Class),
			&cli.BoolFlag{Name: "exact", Destination: &f.Exact, Usage: "leave out subclasses"},
			&cli.StringFlag{Name: "where", Destination: &f.where, Usage: "only objects for which `EXPR` holds"},
			reachabilityFlag(&f.Reachability),
			&cli.BoolFlag{Name: "count", Destination: &f.count, Usage: "print only the number of instances"},
			&cli.BoolFlag{Name: "fields", Destination: &f.Fields, Usage: "add each object's fields"},
			&cli.StringFlag{Name: "select", Destination: &f.columns, Usage: "add the columns `EXPR,...`, each of which may be NAME=EXPR"},
			&cli.StringFlag{Name: "group-by", Destination: &f.groupBy, Usage: "give count and size for each value of `EXPR`"},
			&cli.BoolFlag{Name: "retained", Destination: &f.Retained, Usage: "add retained sizes and reachability"},
			choice("sort", "largest first, by this `KEY`", &f.Sort, "shallow", "retained", "count"),
			modeFlag(&f.Mode),
		},
		run: f.run,
	}
}

func (f *instancesFlags) run(c *call) error {
	if err := cmp.Or(f.check(), c.checkExpressions("where", "group-by")); err != nil {
		return err
	}
	f.Page, f.Retained = c.page(), f.Retained || f.Sort == analysis.OrderRetained
	if c.format == render.Text {
		f.TextLimit = textLimit
	}
	switch {
	case f.count:
		return f.printCount(c)
	case c.isLive() && !f.hasExpressions() && f.OnePass():
		return stream(c, f.shownColumns(c.format), func(emit func([]analysis.InstanceRow) error) (analysis.Summary, error) {
			return analysis.LiveInstances(c.ctx, c.jvm, c.options, f.InstancesOptions, emit)
		})
	}
	snap, err := c.snapshot()
	if err != nil {
		return err
	}
	groupBy, err := f.compile(c.ctx, snap)
	switch {
	case err != nil:
		return err
	case groupBy != nil:
		return f.printGroups(c, snap, groupBy)
	}
	fields, err := f.fieldColumns(c, snap)
	if err != nil {
		return err
	}
	return stream(c, append(f.shownColumns(c.format), fields...), func(emit func([]analysis.InstanceRow) error) (analysis.Summary, error) {
		return analysis.Instances(c.ctx, snap, f.InstancesOptions, emit)
	})
}

func (f *instancesFlags) hasExpressions() bool { return f.where+f.columns+f.groupBy != "" }

func (f *instancesFlags) check() error {
	shapes := joinGiven(" and ", when(f.count, "--count"), when(f.Fields, "--fields"),
		when(f.columns != "", "--select"), when(f.groupBy != "", "--group-by"))
	switch {
	case f.Class == "":
		return usagef("instances needs --class NAME")
	case f.Sort == analysis.OrderCount && f.groupBy == "":
		return usagef("--sort count goes with --group-by")
	case strings.Contains(shapes, " "):
		return usagef("%s do not go together", shapes)
	default:
		return nil
	}
}

// compile sets the filter and the columns, and returns the expression of --group-by.
func (f *instancesFlags) compile(ctx context.Context, snap *snapshot.Snapshot) (groupBy analysis.Expr[analysis.Value], err error) {
	if !f.hasExpressions() {
		return nil, nil
	}
	compiler, err := script.NewCompiler(ctx, snap, f.Selection)
	if err == nil && f.where != "" {
		f.Where, err = compiler.Where(f.where)
	}
	if err == nil && f.columns != "" {
		f.Select, err = compiler.Select(f.columns)
	}
	if err == nil && f.groupBy != "" {
		groupBy, err = compiler.Value(f.groupBy)
	}
	return groupBy, err
}

func (f *instancesFlags) printGroups(c *call, snap *snapshot.Snapshot, by analysis.Expr[analysis.Value]) error {
	table, err := analysis.Groups(c.ctx, snap, analysis.GroupsOptions{
		Selection: f.Selection, Page: f.Page, By: by, Retained: f.Retained, Sort: f.Sort,
	})
	if err != nil {
		return err
	}
	return show(c, table, nil)
}

// printCount prints the bare number, which reads the same in every format.
func (f *instancesFlags) printCount(c *call) error {
	summary, err := ask(c, !f.hasExpressions() && f.Selection.OnePass(), f.Mode,
		func(ctx context.Context, snap *snapshot.Snapshot) (analysis.Summary, error) {
			if _, err := f.compile(ctx, snap); err != nil {
				return analysis.Summary{}, err
			}
			return analysis.CountInstances(ctx, snap, f.Selection)
		})
	if err != nil {
		return err
	}
	type row struct {
		Count int64 `json:"count"`
	}
	c.format = render.Text
	c.warn(summary.Warnings...)
	return show(c, row{summary.Total}, func(p *render.Page, r row) { p.Linef("%d", r.Count) })
}

// shownColumns returns the columns of text and CSV that every listing has.
func (f *instancesFlags) shownColumns(format render.Format) []string {
	sizes := []string{"shallow"}
	if f.Retained {
		sizes = append(sizes, "retained", "reachability")
	}
	if format == render.Text {
		return slices.Concat([]string{"address"}, sizes, []string{"class"})
	}
	return append([]string{"address", "class"}, sizes...)
}

// maxFieldColumns is the most fields that get a column each in CSV. More share one.
const maxFieldColumns = 256

// fieldColumns returns the columns for --select or --fields.
func (f *instancesFlags) fieldColumns(c *call, snap *snapshot.Snapshot) (columns []string, err error) {
	switch {
	case f.Select != nil:
		return []string{"fields.*"}, nil
	case !f.Fields:
		return nil, nil
	case c.format != render.CSV:
		return []string{"fields"}, nil
	}
	names, err := analysis.FieldNames(c.ctx, snap, f.Selection)
	if len(names) > maxFieldColumns {
		return []string{"fields"}, nil
	}
	for _, name := range names {
		columns = append(columns, "fields."+name)
	}
	return columns, err
}
