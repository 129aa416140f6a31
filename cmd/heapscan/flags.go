package main

import (
	"encoding"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/walker"
)

// flags returns the command's own flags and then the common ones that it takes.
func (c *call) flags() []cli.Flag {
	return slices.Concat(c.command.flags, c.outputFlags(), c.snapshotFlags())
}

func (c *call) outputFlags() (flags []cli.Flag) {
	if c.command.has(writes) {
		flags = append(flags,
			&cli.PathFlag{Name: "output", Aliases: []string{"o"}, Destination: &c.output, Usage: "write to `PATH`"},
			&cli.BoolFlag{Name: "force", Destination: &c.force, Usage: "replace the output if it exists"})
	}
	if c.command.has(formats) {
		flags = append(flags,
			textChoice("format", "print in this `FORMAT`", &c.format, render.FormatNames...),
			&cli.StringFlag{Name: "fail-if", Destination: &c.failIf, Usage: "exit with status 3 if `EXPR` holds for any row"})
	}
	if c.command.has(limits) {
		flags = append(flags, &cli.UintFlag{
			Name: "limit", Destination: &c.limitFlag,
			Usage: fmt.Sprintf("show `N` rows, or all for 0 (default: %d as text, otherwise all)", c.screen()),
		})
	}
	return flags
}

// choiceValue is the value of a flag that takes one of a few words.
type choiceValue struct {
	words []string
	set   func(string) error
}

func (v *choiceValue) String() string { return "" }

func (v *choiceValue) Set(word string) error {
	if !slices.Contains(v.words, word) {
		return fmt.Errorf("it takes %s", orList(v.words))
	}
	return v.set(word)
}

// choice returns a flag that takes one of words. Help and completion list them.
func choice[S ~string](name, usage string, dest *S, words ...string) cli.Flag {
	return choiceFunc(name, usage, func(word string) error { *dest = S(word); return nil }, words...)
}

// textChoice is [choice] for a type that parses its own names.
func textChoice(name, usage string, dest encoding.TextUnmarshaler, words ...string) cli.Flag {
	return choiceFunc(name, usage, func(word string) error { return dest.UnmarshalText([]byte(word)) }, words...)
}

func choiceFunc(name, usage string, set func(string) error, words ...string) cli.Flag {
	return &cli.GenericFlag{Name: name, Usage: usage + ": " + orList(words), Value: &choiceValue{words, set}}
}

func orList(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// findFlag returns the flag spelled so, with one dash or two, or nil.
func findFlag(flags []cli.Flag, spelled string) cli.DocGenerationFlag {
	name, dashed := strings.CutPrefix(spelled, "-")
	for _, flag := range flags {
		if dashed && slices.Contains(flag.Names(), strings.TrimPrefix(name, "-")) {
			return flag.(cli.DocGenerationFlag)
		}
	}
	return nil
}

// spellings returns every name of the flags, with its dashes.
func spellings(flags ...cli.Flag) (names []string) {
	for _, flag := range flags {
		for _, name := range slices.Backward(flag.Names()) {
			names = append(names, "--"[:min(2, len(name))]+name)
		}
	}
	return names
}

func classFlag(usage string, dest *string) cli.Flag {
	return &cli.StringFlag{Name: "class", Destination: dest, Usage: usage}
}

func modeFlag(dest *walker.Mode) cli.Flag {
	return textChoice("mode", "how to walk the heap, as a `MODE`", dest, "auto", "remote", "scan", "index")
}

func reachabilityFlag(dest **heap.Strength) cli.Flag {
	return choiceFunc("reachability", "only objects of this `STRENGTH`", func(word string) error {
		*dest = new(heap.Strength)
		return (*dest).UnmarshalText([]byte(word))
	}, "strong", "soft", "weak", "none")
}
