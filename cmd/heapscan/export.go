package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(exportCommand) }

func exportCommand() *command {
	var to, id string
	return &command{
		name: "export", group: groupOther, args: snapshotArg, takes: writes | retains,
		summary: "Write the heap for other tools: HPROF, pprof or Parquet",
		about: `hprof    a standard dump with roots and stacks, above all from a core
pprof    retained memory by owning path, for go tool pprof and flame graphs
parquet  a folder with the tables objects, references, classes and snapshots`,
		examples: []string{
			"export --to hprof -o app.hprof core.1234",
			"export --to pprof -o app.pb.gz app.hprof",
			"export --to parquet --snapshot-id web-7 -o fleet/web-7 app.hprof",
		},
		flags: []cli.Flag{
			choice("to", "write this `FORMAT`", &to, "hprof", "pprof", "parquet"),
			&cli.StringFlag{Name: "snapshot-id", Destination: &id, Usage: "mark each Parquet row with `ID` (default: a hash of the contents)"},
		},
		run: func(c *call) error {
			switch {
			case to == "":
				return usagef("export needs --to hprof, pprof or parquet")
			case to == "parquet":
				return exportTables(c, id)
			case id != "":
				return usagef("--snapshot-id goes with --to parquet")
			}
			return c.writeFile(func(f *os.File) error {
				snap, err := c.snapshot()
				if err != nil {
					return err
				}
				return exportFile(c, snap, to, f)
			})
		},
	}
}

func exportFile(c *call, snap *snapshot.Snapshot, to string, f *os.File) error {
	if to == "pprof" {
		return export.Pprof(c.ctx, snap, f)
	}
	warnings, err := export.HPROF(c.ctx, snap, f)
	c.warn(warnings...)
	return err
}

func exportTables(c *call, id string) error {
	names := []string{"objects.parquet", "references.parquet", "classes.parquet", "snapshots.parquet"}
	err := disk.WriteFiles(c.output, names, c.force, func(files []*os.File) error {
		snap, err := c.snapshot()
		if err != nil {
			return err
		}
		return export.Parquet(c.ctx, snap, id, export.Tables{Objects: files[0], References: files[1], Classes: files[2], Snapshots: files[3]})
	})
	if existing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; --force replaces it", existing.Path)
	}
	return err
}
