package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/sagen"
)

func init() { register(generateCommand) }

// generation is the flags of the generate command.
type generation struct {
	spec     sagen.Spec
	output   sagen.Output
	size     string
	manifest string
}

func generateCommand() *command {
	g := &generation{spec: sagen.DefaultSpec()}
	spec := &g.spec
	return &command{
		name: "generate", group: groupFiles, takes: writes,
		summary: "Write a synthetic snapshot with known contents",
		about: `The heap is a graph of nodes of many classes, each with a string or an array.
The same flags always give the same bytes, and memory use does not grow with the size.`,
		examples: []string{
			"generate --size 2GB -o big.hprof",
			"generate --kind core --objects 5000000 --shape tangle --manifest truth.json -o tangle.core",
		},
		flags: []cli.Flag{
			textChoice("kind", "write this `KIND` of snapshot", &g.output.Kind, "hprof", "core"),
			&cli.StringFlag{Name: "size", Destination: &g.size, Usage: "make the file about `SIZE` before compression, such as 500MB or 2GiB"},
			&cli.Int64Flag{Name: "objects", Value: spec.Objects, Destination: &spec.Objects, Usage: "make exactly `N` objects"},
			&cli.IntFlag{Name: "classes", Value: spec.Classes, Destination: &spec.Classes, Usage: "spread the nodes over `N` classes"},
			&cli.Float64Flag{Name: "skew", Value: spec.Skew, Destination: &spec.Skew, Usage: "make classes uneven by Zipf's law with exponent `S`; 0 is even"},
			&cli.Int64Flag{Name: "needles", Value: spec.Needles, Destination: &spec.Needles, Usage: "make `N` nodes a " + sagen.NeedleClass},
			textChoice("shape", "link the nodes in this `SHAPE`", &spec.Shape, "tree", "list", "tangle"),
			textChoice("layout", "size objects by this `LAYOUT`", &spec.Layout, "compressed", "uncompressed", "wide", "compact"),
			choiceFunc("id-size", "give HPROF ids so many `BYTES`", func(word string) (err error) {
				g.output.IDSize, err = strconv.Atoi(word)
				return err
			}, "8", "4"),
			textChoice("compress", "compress by this `METHOD`", &g.output.Compression, "none", "gzip", "zstd"),
			&cli.Uint64Flag{Name: "seed", Value: spec.Seed, Destination: &spec.Seed, Usage: "derive all chance from the number `N`"},
			&cli.PathFlag{Name: "manifest", Destination: &g.manifest, Usage: "write each class's true count and size to `FILE`, as JSON"},
		},
		run: g.run,
	}
}

func (g *generation) run(c *call) error {
	if err := g.applySize(c); err != nil {
		return err
	}
	if err := cmp.Or(g.spec.Validate(), g.output.Validate(g.spec.Layout)); err != nil {
		return usageError{err}
	}
	described, err := sagen.Describe(g.spec)
	if err != nil {
		return err
	}
	write := func() error {
		return c.writeFile(func(f *os.File) error { return described.Write(c.ctx, f, g.output) })
	}
	if g.manifest == "" {
		return write()
	}
	if filepath.Clean(g.manifest) == filepath.Clean(c.output) {
		return usagef("--manifest and -o name the same file")
	}
	// The snapshot is written inside the manifest's making, so that neither appears if the other cannot.
	err = disk.WriteFile(g.manifest, c.force, func(f *os.File) error {
		encoder := json.NewEncoder(f)
		encoder.SetIndent("", "  ")
		if err := write(); err != nil {
			return err
		}
		return encoder.Encode(described.Manifest())
	})
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists; --force replaces it", g.manifest)
	}
	return err
}

// applySize turns --size into a number of objects.
func (g *generation) applySize(c *call) error {
	if !c.parsed.IsSet("size") {
		return nil
	}
	size, err := humanize.ParseBytes(g.size)
	if err != nil || size > math.MaxInt64 {
		return usagef("--size takes an amount such as 500MB or 2GiB, not %q", g.size)
	}
	if c.parsed.IsSet("objects") {
		return usagef("give either --size or --objects")
	}
	if g.spec.Objects, err = sagen.Fit(c.ctx, g.spec, g.output, int64(size)); err != nil && c.ctx.Err() == nil {
		return usageError{err}
	}
	if err == nil && g.output.Compression == sagen.Plain {
		err = disk.Require(filepath.Dir(c.output), int64(size))
	}
	return err
}
