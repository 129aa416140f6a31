package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/internal/script"
)

func init() { register(scriptCommand) }

func scriptCommand() *command {
	return &command{
		name: "script", group: groupOther, args: "FILE.star SNAPSHOT [ARGUMENT...]", takes: lists | retains,
		summary: "Ask your own question in Starlark",
		about: `Runs a script in Starlark, which reads like Python. It can follow fields, read JDK
collections, work with sets of objects and call the other commands. Each
emit(name=value, ...) makes one row, and print writes to standard error. It cannot
reach files or the network. Its arguments are in the list args; put -- before any
that begin with a dash. See docs/scripting.md and examples/.`,
		examples: []string{
			"script examples/largest-maps.star app.hprof",
			"script examples/system-properties.star app.core java.vm --format csv",
			"script examples/leak-gate.star app.hprof com.shop.Session=0 --fail-if over",
		},
		run: runScript,
	}
}

func runScript(c *call) error {
	path := c.arg("FILE.star")
	source, err := readScript(path)
	if err != nil {
		return err
	}
	compiled, err := script.Compile(path, source)
	if err != nil {
		return err
	}
	snap, err := c.snapshot()
	if err != nil {
		return err
	}
	printText := func(text string) {
		c.stdout.meter.clearBar()
		for line := range strings.SplitSeq(text, "\n") {
			fmt.Fprintln(os.Stderr, render.Clean(line))
		}
	}
	return stream(c, nil, func(emit func([]analysis.Fields) error) (analysis.Summary, error) {
		return compiled.Run(c.ctx, snap, script.Options{Args: c.rest, Emit: emit, Print: printText})
	})
}

// maxScriptBytes keeps a snapshot that was given in the script's place from being read.
const maxScriptBytes = 4 << 20

func readScript(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	source, err := io.ReadAll(io.LimitReader(f, maxScriptBytes+1))
	if len(source) > maxScriptBytes {
		return nil, usagef("%s is too large for a script; the script comes first, and then the snapshot", path)
	}
	return source, err
}
