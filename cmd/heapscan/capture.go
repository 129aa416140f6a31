package main

import (
	"os"
	"path/filepath"

	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(captureCommand) }

func captureCommand() *command {
	var jvm snapshot.JVM
	return &command{
		name: "capture", group: groupFiles, takes: writes,
		summary: "Write a small, self-contained core of a running JVM",
		about: `Stops the JVM, copies its used heap, metadata and stacks to an ELF core, and
resumes it. The JVM takes no part, so it need not answer jcmd, and no collection
is forced. The core opens on any machine, with no JDK. Linux only.`,
		examples: []string{"capture --pid 4242 -o app.core", "capture --pid 4242 --max-pause 1m -o app.core"},
		flags:    jvmFlags(&jvm, "the JVM's `PID` (required)"),
		run: func(c *call) error {
			if !c.isLive() {
				return usagef("capture needs --pid PID")
			}
			return c.writeFile(func(out *os.File) error { return snapshot.Capture(c.ctx, jvm, out, filepath.Dir(c.output)) })
		},
	}
}
