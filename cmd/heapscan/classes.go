package main

import (
	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
)

func init() { register(classesCommand) }

func classesCommand() *command {
	var options analysis.ClassesOptions
	var methods bool
	return &command{
		name: "classes", group: groupContents, args: snapshotArg, takes: lists,
		summary: "List classes and duplicates; from a core, redefinitions and methods",
		about: `Lists the loaded classes by name, with or without instances. A name that several
loaders define has a row for each. Only a core or a running JVM records which
classes an agent redefined, and how each method is compiled.`,
		examples: []string{
			"classes --duplicates app.hprof",
			"classes --redefined app.core",
			"classes --methods --class com.shop.Checkout app.core",
		},
		flags: []cli.Flag{
			classFlag("only the classes that `NAME` selects, such as 'com.shop.*'", &options.Class),
			&cli.BoolFlag{Name: "duplicates", Destination: &options.Duplicates, Usage: "only names that several loaders define"},
			&cli.BoolFlag{Name: "redefined", Destination: &options.Redefined, Usage: "only classes that an agent redefined or retransformed"},
			&cli.BoolFlag{Name: "methods", Destination: &methods, Usage: "list methods, each with the state of its compiled code"},
		},
		run: func(c *call) error {
			if methods && (options.Duplicates || options.Redefined) {
				return usagef("--methods goes with --class, not with --duplicates or --redefined")
			}
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			if options.Page = c.page(); methods {
				table, err := analysis.Methods(c.ctx, snap, analysis.MethodsOptions{Page: options.Page, Class: options.Class})
				if err != nil {
					return err
				}
				return show(c, table, nil)
			}
			table, err := analysis.Classes(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, table, nil)
		},
	}
}
