package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/internal/render"
)

const overview = `heapscan answers questions about a JVM's heap, from an HPROF dump (plain, gzip,
zstd or zip), a HotSpot core dump or a running JVM. It needs no JVM itself.

Usage: heapscan COMMAND [flags] SNAPSHOT [arguments]`

const overviewEnd = `Examples:
  heapscan histogram app.hprof
  heapscan leaks app.hprof.gz
  heapscan instances --class HashMap --where 'size > 1000' app.core

Flags may come before or after the arguments, and - reads standard input.
Exit status: 0 done, 1 failed, 2 wrong usage, 3 a --fail-if condition held,
4 answered from a damaged snapshot.

Run 'heapscan COMMAND --help' for a command's flags and examples, and
'heapscan --version' for the version.`

func (a *app) writeHelp(w io.Writer) error {
	return render.WritePage(w, func(p *render.Page) {
		paragraphs(p, overview)
		for _, group := range groups {
			p.Linef("%s:", group)
			for _, c := range a.commands {
				if c.group == group {
					p.Linef("  %-12s %s", c.name, c.summary)
				}
			}
			p.Blank()
		}
		lines(p, overviewEnd)
	})
}

func (c *call) writeHelp(w io.Writer) error {
	return render.WritePage(w, func(p *render.Page) {
		paragraphs(p, "Usage: heapscan "+c.command.synopsis())
		paragraphs(p, cmp.Or(c.command.about, c.command.summary+"."))
		listFlags(p, "Flags:", c.command.flags)
		listFlags(p, "Output:", c.outputFlags())
		listFlags(p, "Snapshot:", c.snapshotFlags())
		p.Linef("Examples:")
		for _, example := range c.command.examples {
			p.Linef("  heapscan %s", example)
		}
	})
}

func lines(p *render.Page, text string) {
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		p.Linef("%s", line)
	}
}

func paragraphs(p *render.Page, text string) {
	lines(p, text)
	p.Blank()
}

func listFlags(p *render.Page, heading string, flags []cli.Flag) {
	if len(flags) == 0 {
		return
	}
	p.Linef("%s", heading)
	p.Indent(func() {
		for _, flag := range flags {
			p.Row(describeFlag(flag.(cli.DocGenerationFlag)))
		}
	})
	p.Blank()
}

// describeFlag takes the name of a flag's value from the backquotes in its usage.
func describeFlag(flag cli.DocGenerationFlag) (form, usage string) {
	form, usage = strings.Join(spellings(flag), ", "), flag.GetUsage()
	if parts := strings.Split(usage, "`"); len(parts) > 2 {
		form, usage = form+" "+parts[1], strings.Join(parts, "")
	} else if flag.TakesValue() {
		form += " VALUE"
	}
	if value := strings.Trim(flag.GetDefaultText(), `"`); flag.TakesValue() && strings.Trim(value, "0s") != "" {
		usage += " (default: " + value + ")"
	}
	for _, variable := range flag.GetEnvVars() {
		usage += " [$" + variable + "]"
	}
	return form, usage
}
