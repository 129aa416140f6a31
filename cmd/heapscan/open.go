package main

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/snapshot"
)

// opener is the part of a call that opens snapshots.
type opener struct {
	options snapshot.Options
	jvm     snapshot.JVM
	opened  []*snapshot.Snapshot
}

func (c *call) snapshotFlags() (flags []cli.Flag) {
	if c.command.has(retains) {
		flags = append(flags, &cli.BoolFlag{
			Name: "like-mat", Destination: &c.options.LikeMAT,
			Usage: "count soft and weak references as strong, as Eclipse MAT does",
		})
	}
	if strings.Contains(c.command.args, snapshotArg) {
		flags = append(flags, jvmFlags(&c.jvm, "read the running JVM with this `PID`, in place of SNAPSHOT")...)
	}
	if c.command.has(opens) {
		flags = append(flags,
			&cli.PathFlag{
				Name: "index-dir", Destination: &c.options.IndexDir, EnvVars: []string{"HEAPSCAN_INDEX_DIR"},
				Usage: "keep indexes in `DIR`, not beside the snapshot",
			},
			&cli.IntFlag{Name: "dump", Destination: &c.options.Dump, Usage: "of several dumps in a file, read number `N` (default: the last)"},
			&cli.PathFlag{Name: "sysroot", Destination: &c.options.Sysroot, Usage: "look for a core's libraries under `DIR`"},
			&cli.PathFlag{Name: "java-home", Destination: &c.options.JavaHome, Usage: "look for a core's JVM in the JDK at `DIR`"})
	}
	return flags
}

// replacedArg names the argument for which a flag stands in, if any.
func (c *call) replacedArg() string {
	if c.isLive() {
		return snapshotArg
	}
	return ""
}

// snapshot opens the argument SNAPSHOT, or a capture of the JVM that stands in for it.
// It is closed when the command ends.
func (c *call) snapshot() (*snapshot.Snapshot, error) {
	if c.isLive() {
		return c.openLive(nil)
	}
	if c.parsed.IsSet("max-pause") {
		return nil, usagef("--max-pause goes with --pid")
	}
	return c.open(c.arg(snapshotArg))
}

// open opens the snapshot at path. It is closed when the command ends.
func (c *call) open(path string) (*snapshot.Snapshot, error) {
	if c.parsed.IsSet("dump") && c.options.Dump < 1 {
		return nil, usagef("--dump counts from 1")
	}
	if path == snapshot.Stdin && isTerminal(os.Stdin) {
		return nil, usagef("- reads a snapshot from standard input, which is a terminal")
	}
	snap, err := snapshot.Open(c.ctx, path, c.options)
	if err == nil {
		c.opened = append(c.opened, snap)
	}
	return snap, err
}

// noteSnapshotWarnings takes over the warnings of the snapshot. Where there are
// several, the analysis reports them, since it can say which one is meant.
func (c *call) noteSnapshotWarnings() {
	if len(c.opened) == 1 {
		c.warn(c.opened[0].Warnings()...)
	}
}

func (o *opener) closeSnapshots() (err error) {
	for _, snap := range slices.Backward(o.opened) {
		err = errors.Join(err, snap.Close())
	}
	o.opened = nil
	return err
}
