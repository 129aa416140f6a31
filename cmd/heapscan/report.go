package main

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/internal/web"
)

func init() { register(reportCommand) }

func reportCommand() *command {
	var options web.ReportOptions
	return &command{
		name: "report", group: groupOther, args: snapshotArg, takes: writes | retains,
		summary: "Write one HTML file to pass on: suspects, chart, histogram, threads, waste",
		about: `The file is at most 2 MB and needs no other. It is made to be passed on, so it
holds the names of classes, fields and methods, but no strings or field values:
no map keys, no names of threads or class loaders, and no JVM arguments.`,
		examples: []string{"report -o report.html app.hprof", "report --values -o private.html app.hprof"},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "values", Destination: &options.Values, Usage: "include strings and field values, which may be secret"},
		},
		run: func(c *call) error {
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			return c.writeFile(func(f *os.File) error {
				warnings, err := web.WriteReport(c.ctx, f, snap, options)
				c.warn(warnings...)
				return err
			})
		},
	}
}
