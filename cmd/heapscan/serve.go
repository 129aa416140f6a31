package main

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/internal/web"
	"github.com/heapscan/heapscan/snapshot"
)

func init() { register(serveCommand) }

const loopback = "127.0.0.1"

func serveCommand() *command {
	var listen string
	return &command{
		name: "serve", group: groupOther, args: snapshotArg, takes: retains,
		summary: "Explore the heap in a browser",
		about: `Prints a URL, and serves the snapshot there until it is interrupted. The histogram
is ready at once, and the other pages show their progress.

The URL holds a random token. Whoever has it can read the whole heap, passwords
included. To reach another machine, prefer an SSH tunnel to a wider --listen.`,
		examples: []string{"serve app.hprof", "serve --listen :7070 app.hprof"},
		flags: []cli.Flag{&cli.StringFlag{
			Name: "listen", Destination: &listen, Value: ":0", DefaultText: "a free port of " + loopback,
			Usage: "listen at `[HOST]:PORT`; without a host, on loopback",
		}},
		run: func(c *call) error { return serve(c, listen) },
	}
}

func serve(c *call, listen string) error {
	host, port, err := net.SplitHostPort(listen)
	if err != nil {
		return usagef("--listen takes [HOST]:PORT, such as :7070, not %q", listen)
	}
	host = cmp.Or(host, loopback)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return err
	}
	defer listener.Close()
	snap, err := c.snapshot()
	if err != nil {
		return err
	}
	c.stdout.meter.stop()
	server := web.NewServer(c.ctx, snap, web.Options{Snapshot: c.snapshotWords(), Host: host})
	defer server.Close()

	bound := listener.Addr().(*net.TCPAddr)
	if !bound.IP.IsLoopback() {
		notify("warning: other machines can connect, and the token and the heap's contents travel unencrypted")
	}
	if bound.IP.IsUnspecified() {
		host = loopback
	}
	if _, err := fmt.Fprintf(c.stdout, "http://%s%s\n", net.JoinHostPort(host, strconv.Itoa(bound.Port)), server.Path()); err != nil {
		return err
	}
	notify("open this URL in a browser; Ctrl-C stops the server")
	return server.Serve(listener)
}

// snapshotWords returns the arguments with which another command opens the same snapshot.
func (c *call) snapshotWords() (words []string) {
	if c.options.IndexDir != os.Getenv("HEAPSCAN_INDEX_DIR") {
		words = append(words, "--index-dir", c.options.IndexDir)
	}
	for _, name := range []string{"dump", "sysroot", "java-home", "pid"} {
		if c.parsed.IsSet(name) {
			words = append(words, "--"+name, fmt.Sprint(c.parsed.Value(name)))
		}
	}
	switch path := c.arg(snapshotArg); {
	case c.isLive():
		return words
	case path != snapshot.Stdin && strings.HasPrefix(path, "-"):
		return append(words, "./"+path)
	default:
		return append(words, path)
	}
}
