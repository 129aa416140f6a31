// Run times heapscan beside its peers, and prints a Markdown table of each
// target with its ratio and limit. From the root of the repository, on Linux:
//
//	go run ./bench/run [flags] DATA
//
// DATA is a folder for the inputs, about 15 GB, with 8 GB to spare for indexes
// and outputs; -all doubles both. Inputs that it lacks are made with the JDK of JAVA_HOME or PATH,
// which should be 17, and with gdb's gcore.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

// bench is one run of the benchmarks.
type bench struct {
	ctx  context.Context
	data string          // holds the inputs
	work string          // holds the binary, the indexes and the outputs; removed at the end
	jdks map[int]*string // the homes of those that some inputs need, by release
	runs int

	read   reference // the time to read the large dump
	group  string    // the one being measured
	failed bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	b := &bench{}
	rows := flag.String("rows", "", "measure only these `groups`, such as T1,T6,export (default: the targets, generate and export)")
	all := flag.Bool("all", false, "also time the slow peers, hard shapes, an 11 GB dump and a cold cache")
	b.jdks = map[int]*string{
		8:  flag.String("jdk8", "", "the `home` of a JDK 8, to make "+largeJDK8),
		25: flag.String("jdk25", "", "the `home` of a JDK 25, to make "+virtual),
	}
	flag.IntVar(&b.runs, "runs", 5, "take the median of up to `N` runs; slow commands get three")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench/run [flags] DATA")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || b.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	chosen, err := chooseGroups(*rows, *all)
	if err == nil {
		err = b.run(flag.Arg(0), chosen)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func chooseGroups(rows string, all bool) (chosen []group, err error) {
	wanted := strings.FieldsFunc(rows, func(r rune) bool { return r == ',' })
	var names []string
	for i, g := range slices.Concat(targets, extras) {
		names = append(names, g.name)
		if slices.Contains(wanted, g.name) || all || rows == "" && i < len(targets) {
			chosen = append(chosen, g)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("no group %q; there are %s", name, strings.Join(names, ", "))
		}
	}
	return chosen, nil
}

func (b *bench) run(data string, chosen []group) (err error) {
	var stop func()
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if b.data, err = filepath.Abs(data); err != nil {
		return err
	}
	if err = os.MkdirAll(b.data, 0o700); err != nil {
		return err
	}
	if b.work, err = os.MkdirTemp(b.data, "work-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.work)
	if _, err = b.output("go", "build", "-o", b.binary(), "./cmd/heapscan"); err != nil {
		return err
	}
	b.makeInputs(chosen)

	read := b.median(nil, "dd", "bs=128k", "if="+b.input(large), "of=/dev/null")
	if read.err != nil {
		return read.err
	}
	b.read = reference{"Read", read}
	b.printHeader()
	for _, g := range chosen {
		b.group = g.name
		if g.measure(b); b.ctx.Err() != nil {
			return b.ctx.Err()
		}
	}
	if b.failed {
		return errors.New("some rows were not measured")
	}
	return nil
}
