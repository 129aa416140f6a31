package main

import (
	"context"
	"embed"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

// completeRequest is how the scripts ask for candidates. The words after the
// program's name follow it, and the last is the one to complete.
const completeRequest = "__complete"

func init() { register(completionCommand) }

func completionCommand() *command {
	return &command{
		name: "completion", group: groupOther, args: "SHELL",
		summary: "Print a script that completes commands and flags in bash, zsh or fish",
		examples: []string{
			"completion bash > ~/.local/share/bash-completion/completions/heapscan",
			`completion zsh > "${fpath[1]}/_heapscan"`,
			"completion fish > ~/.config/fish/completions/heapscan.fish",
		},
		run: func(c *call) error {
			script, err := completionScripts.ReadFile("completion/" + c.arg("SHELL"))
			if err != nil {
				return usagef("the shell is %s, not %q", orList(shells), c.arg("SHELL"))
			}
			_, err = c.stdout.Write(script)
			return err
		},
	}
}

func (a *app) complete(w io.Writer, words []string) error {
	if len(words) == 0 {
		return nil
	}
	typed := words[len(words)-1]
	for _, candidate := range a.candidates(words[:len(words)-1], typed) {
		if strings.HasPrefix(candidate, typed) {
			if _, err := fmt.Fprintln(w, candidate); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *app) candidates(before []string, typed string) []string {
	if len(before) == 0 || before[0] == "help" {
		return append(a.names(), "help")
	}
	command := a.command(before[0])
	if command == nil {
		return nil
	}
	flags := newCall(context.Background(), command).flags()
	switch flag := findFlag(flags, before[len(before)-1]); {
	case flag != nil && flag.TakesValue():
		if generic, ok := flag.(*cli.GenericFlag); ok {
			if choice, ok := generic.Value.(*choiceValue); ok {
				return choice.words
			}
		}
	case strings.HasPrefix(typed, "-"):
		return append(spellings(flags...), "--help")
	case command.args == "SHELL":
		return shells
	}
	return nil
}
