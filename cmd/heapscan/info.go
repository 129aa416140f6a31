package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(infoCommand) }

func infoCommand() *command {
	var options analysis.InfoOptions
	return &command{
		name: "info", group: groupContents, args: snapshotArg, takes: formats | retains,
		summary: "Say what a snapshot is: JVM, layout, collector, totals and damage",
		examples: []string{
			"info app.hprof",
			"info --reachable app.hprof",
			"info app.core --fail-if 'shallow > 2 << 30'",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "reachable", Destination: &options.Reachable, Usage: "also say how much of the heap is reachable"},
		},
		run: func(c *call) error {
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			table, err := analysis.Info(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, table, infoText)
		},
	}
}

func infoText(p *render.Page, table analysis.Table[analysis.InfoRow]) {
	info := &table.Rows[0]
	// fact leaves out what the snapshot does not say.
	fact := func(label string, parts ...string) {
		if text := joinGiven(", ", parts...); text != "" {
			p.Row(label, text)
		}
	}
	file := info.File
	fact("File", file.Name, when(file.Size > 0, render.Size(file.Size)),
		when(file.Compression != "", file.Compression+" of "+render.Size(file.PlainSize)))
	fact("Format", info.Format, info.Producer, when(info.Dumps > 1, fmt.Sprintf("dump %d of %d", info.Dump, info.Dumps)))
	fact("Taken", when(!info.Taken.IsZero(), render.Brief(info.Taken)))
	fact("JVM", joinGiven(" ", info.VM, info.Version))
	fact("Arguments", strings.Join(info.Arguments, " "))
	fact("Process", when(info.PID != 0, fmt.Sprint(info.PID)), when(info.Signal != "", "ended by "+info.Signal))
	fact("Collector", info.Collector, when(info.Collecting, "in the middle of a collection"))
	for _, space := range info.Spaces {
		fact("", fmt.Sprintf("%s: %s of %s used", space.Name, render.Size(space.Used), render.Size(space.Capacity)))
	}
	layout := info.Layout
	fact("Layout", fmt.Sprintf("%d-byte headers, %d-byte references, %d-byte alignment%s",
		layout.Header, layout.RefSize, layout.Alignment, when(layout.Guessed, " (inferred)")))
	fact("Classes", render.Count(info.Classes)+" from "+render.Plural(info.Loaders, "loader"))
	fact("Heap", render.Size(info.Shallow)+" in "+render.Plural(info.Objects, "object"))
	for _, reach := range info.Reachability {
		fact("", fmt.Sprintf("%s (%v) in %s %s", render.Size(reach.Shallow), render.ShareOf(reach.Shallow, info.Shallow),
			render.Plural(reach.Objects, "object"), reachWords[reach.Strength]))
	}
	fact("Estimated", estimatedText(info))
	fact("Damage", when(info.Damaged, "yes: the warnings say what is missing"), when(!info.Damaged, "none found"))
	for _, folder := range info.Index {
		fact("Index", folder.Path, render.Size(folder.Size))
	}
	p.Blank()
	lines(p, joinGiven("\n", sizeNotes[info.Format], when(info.Reachability == nil, "--reachable says how much of the heap is alive.")))
}

var reachWords = [...]string{
	heap.Strong:      "strongly reachable",
	heap.Soft:        "held only through soft references",
	heap.Weak:        "held only through weak, final or phantom references",
	heap.Unreachable: "with no recorded path from a root",
}

// sizeNotes says, for each format, why the file and the heap differ in size.
var sizeNotes = map[string]string{
	"hprof": "The heap's size is that of the objects in the JVM. The file's differs, because\na dump stores headers and references in another form.",
	"core":  "The heap's size is that of the objects in the JVM, dead ones included. The file's\ndiffers, because a core also holds free space and the JVM's own memory.",
}

func estimatedText(info *analysis.InfoRow) string {
	const named = 3
	names := info.Estimated
	if len(names) == 0 {
		return ""
	}
	text := "the sizes of " + strings.Join(names[:min(named, len(names))], ", ")
	if len(names) > named {
		text += " and " + render.Plural(len(names)-named, "more class")
	}
	return text + " (" + render.Size(info.EstimatedShallow) + ")"
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func joinGiven(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}
