package main

import (
	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(indexCommand) }

func indexCommand() *command {
	var options analysis.PrepareOptions
	var remove bool
	return &command{
		name: "index", group: groupFiles, args: snapshotArg, takes: formats | retains,
		summary: "Build or delete a snapshot's index",
		about: `Builds the index ahead of the questions, so that each is answered at once. Other
commands build what they need by themselves. The index is a cache: a folder
SNAPSHOT.heapscan beside the snapshot, or in --index-dir.`,
		examples: []string{"index app.hprof", "index --graph app.hprof", "index --remove app.hprof"},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "graph", Destination: &options.Graph, Usage: "also build referrers, dominators and retained sizes"},
			&cli.BoolFlag{Name: "remove", Destination: &remove, Usage: "delete the index"},
		},
		run: func(c *call) error {
			switch path := c.arg(snapshotArg); {
			case path == snapshot.Stdin || path == "":
				return usagef("only a snapshot in a file can keep an index")
			case remove && options.Graph:
				return usagef("--remove deletes the whole index, and does not go with --graph")
			case remove:
				return removeIndex(c, path)
			}
			c.options.Keep = true
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			table, err := analysis.Prepare(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, table, indexText("the index is in", "no index could be kept"))
		},
	}
}

func removeIndex(c *call, path string) error {
	removed, err := index.Remove(path, c.options.IndexDir)
	if err != nil {
		return err
	}
	table := analysis.Table[analysis.IndexRow]{Rows: removed, Summary: analysis.Summary{Total: int64(len(removed))}}
	return show(c, table, indexText("removed", "there is no index to remove"))
}

func indexText(some, none string) func(*render.Page, analysis.Table[analysis.IndexRow]) {
	return func(p *render.Page, table analysis.Table[analysis.IndexRow]) {
		for _, folder := range table.Rows {
			p.Linef("%s %s (%v)", some, folder.Path, folder.Size)
		}
		if len(table.Rows) == 0 {
			p.Linef("%s", none)
		}
	}
}
