// Heapscan answers questions about a JVM's heap from an HPROF dump or a HotSpot core dump.
//
// Each command has a file of its own, which registers it. A command reads its
// flags, makes one call into the library and shows the result.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitCondition   = 3 // a --fail-if condition held
	exitDamaged     = 4 // the answer comes from a damaged snapshot
	exitInterrupted = 130
)

// stopGrace is how long interrupted work has to tidy up. Only a read from or a
// write to a stalled pipe takes that long.
const stopGrace = 3 * time.Second

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	// A closed pipe becomes an error, so that the work ends in good order.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop() // a second signal ends the process at once
		time.Sleep(stopGrace)
		os.Exit(exitInterrupted)
	})
	os.Exit(run(ctx, os.Args[1:]))
}

// run carries out a command line, and returns the exit status.
func run(ctx context.Context, args []string) int {
	app := newApp()
	err := app.run(ctx, args)
	_, misused := errors.AsType[usageError](err)
	_, badOption := errors.AsType[*analysis.OptionError](err)
	switch {
	case err == nil:
		return app.status
	case ctx.Err() != nil:
		return exitInterrupted
	case misused || badOption:
		notify(err.Error())
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", app.helpTopic())
		return exitUsage
	default:
		notify(err.Error())
		return exitFailed
	}
}

// notify writes one line to standard error.
func notify(message string) { fmt.Fprintln(os.Stderr, "heapscan:", render.Clean(message)) }
