package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/urfave/cli/v2"
)

// version is stamped into a release by the linker.
var version string

// app is one run of the program.
type app struct {
	commands []*command
	chosen   *command // nil until the command line names one
	status   int      // the exit status, unless there is an error
}

func newApp() *app {
	a := &app{}
	for _, define := range definitions {
		a.commands = append(a.commands, define())
	}
	slices.SortFunc(a.commands, func(x, y *command) int { return cmp.Compare(x.name, y.name) })
	return a
}

func (a *app) run(ctx context.Context, args []string) (err error) {
	args = a.commandFirst(args)
	switch {
	case len(args) == 0:
		a.status = exitUsage
		return a.writeHelp(os.Stderr)
	case isHelp(args[0]) || args[0] == "help":
		if len(args) == 1 {
			return a.writeHelp(os.Stdout)
		}
		args = []string{args[1], "--help"}
	case args[0] == "--version" || args[0] == "version":
		_, err := fmt.Println("heapscan", versionName())
		return err
	case args[0] == completeRequest:
		return a.complete(os.Stdout, args[1:])
	}
	if a.chosen = a.command(args[0]); a.chosen == nil {
		return usagef("unknown command %q%s", args[0], didYouMean(args[0], a.names()))
	}
	c := newCall(ctx, a.chosen)
	err = c.parseAndRun(args[1:])
	a.status = c.status()
	return err
}

func (a *app) command(name string) *command {
	if i := slices.Index(a.names(), name); i >= 0 {
		return a.commands[i]
	}
	return nil
}

func (a *app) names() (names []string) {
	for _, c := range a.commands {
		names = append(names, c.name)
	}
	return names
}

// commandFirst moves the command in front of any flags that precede it.
func (a *app) commandFirst(args []string) []string {
	i := slices.IndexFunc(args, func(arg string) bool { return a.command(arg) != nil })
	if i <= 0 || !strings.HasPrefix(args[0], "-") {
		return args
	}
	return slices.Concat(args[i:i+1], args[:i], args[i+1:])
}

func (a *app) helpTopic() string {
	if a.chosen == nil {
		return "heapscan"
	}
	return "heapscan " + a.chosen.name
}

func isHelp(arg string) bool { return arg == "-h" || arg == "--help" || arg == "-help" }

// parseAndRun sets the flags, wherever they stand among the arguments, and runs the command.
func (c *call) parseAndRun(args []string) error {
	if end := slices.Index(append(slices.Clip(args), "--"), "--"); slices.ContainsFunc(args[:end], isHelp) {
		return c.writeHelp(os.Stdout)
	}
	flags, positional, err := separate(args, c.flags())
	if err != nil {
		return err
	}
	parser := &cli.App{
		Name: c.command.name, Flags: c.flags(), HideHelp: true, DisableSliceFlagSeparator: true,
		ExitErrHandler: func(*cli.Context, error) {},
		OnUsageError: func(_ *cli.Context, err error, _ bool) error {
			return usagef("%s", strings.Replace(err.Error(), "for flag -", "for --", 1))
		},
		Action: func(parsed *cli.Context) error { return c.start(parsed, positional) },
	}
	return parser.RunContext(c.ctx, append([]string{c.command.name}, flags...))
}

// separate splits a command line into flags with their values, and arguments.
// All that follows "--" is arguments.
func separate(args []string, known []cli.Flag) (flags, positional []string, err error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return flags, append(positional, args[i+1:]...), nil
		}
		if arg == "-" || !strings.HasPrefix(arg, "-") {
			positional = append(positional, arg)
			continue
		}
		spelled, _, hasValue := strings.Cut(arg, "=")
		flag := findFlag(known, spelled)
		if flag == nil {
			return nil, nil, usagef("unknown flag %s%s", spelled, didYouMean(spelled, spellings(known...)))
		}
		if flags = append(flags, arg); flag.TakesValue() && !hasValue {
			if i++; i == len(args) {
				return nil, nil, usagef("%s needs a value", spelled)
			}
			flags = append(flags, args[i])
		}
	}
	return flags, positional, nil
}

// didYouMean suggests the nearest name, if one is near.
func didYouMean(typed string, names []string) string {
	best, least := "", len(strings.TrimLeft(typed, "-"))/4+2
	for _, name := range names {
		distance := levenshtein.ComputeDistance(typed, name)
		if strings.HasPrefix(name, typed) {
			distance = 0
		}
		if distance < least {
			best, least = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}

func versionName() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
