package main

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// group is a heading of the list of commands.
type group string

const (
	groupContents group = "What is in the heap"
	groupOwners   group = "Who holds it"
	groupOther    group = "Other views"
	groupFiles    group = "Snapshots and indexes"
)

var groups = []group{groupContents, groupOwners, groupOther, groupFiles}

// snapshotArg is the argument that [call.snapshot] opens.
const snapshotArg = "SNAPSHOT"

// feature is a set of common flags.
type feature uint8

const (
	// opens adds the flags that say how to open a snapshot. An argument called SNAPSHOT implies it.
	opens feature = 1 << iota
	// formats adds --format and --fail-if, for [show].
	formats
	// limits adds --limit, for [call.page].
	limits
	// writes adds -o and --force, for [call.writeFile].
	writes
	// retains adds --like-mat, for a command that may use the graph.
	retains

	// lists is what a command with many rows takes.
	lists = formats | limits
)

// command describes one command.
type command struct {
	name    string
	group   group
	summary string // one line, for the list of commands
	// args names the arguments, as "SNAPSHOT [ADDRESS]". Brackets mark an optional
	// one, and dots any number of them. Their count is checked before run.
	args     string
	about    string   // paragraphs for the help, wrapped by hand
	examples []string // each without the program's name
	takes    feature
	screen   int        // the rows that text shows by default; zero for screenful
	flags    []cli.Flag // its own; see also [choice]

	// run may be called a second time, after a damaged index was removed.
	run func(*call) error
}

var definitions []func() *command

// register adds a command. Each command's file calls it from init.
func register(define func() *command) { definitions = append(definitions, define) }

func (c *command) has(f feature) bool {
	return c.takes&f != 0 || f == opens && strings.Contains(c.args, snapshotArg)
}

// bind gives each argument its name. One of the names may be left out, because a flag stands in for it.
func (c *command) bind(given []string, without string) (named map[string]string, rest []string, err error) {
	named = map[string]string{}
	for _, spec := range strings.Fields(c.args) {
		name := strings.Trim(spec, "[]")
		switch {
		case name == without:
		case strings.HasSuffix(name, "..."):
			return named, slices.Clone(given), nil
		case len(given) > 0:
			named[name], given = given[0], given[1:]
		case name == spec:
			return nil, nil, usagef("%s needs %s", c.name, strings.ReplaceAll(name, "|", " or "))
		}
	}
	if len(given) > 0 {
		return nil, nil, usagef("unexpected argument %q: the form is 'heapscan %s'", given[0], c.synopsis())
	}
	return named, nil, nil
}

func (c *command) synopsis() string { return strings.TrimSpace(c.name + " [flags] " + c.args) }
