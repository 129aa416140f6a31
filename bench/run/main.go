// Run times heapscan beside its peers, and prints a Markdown table of each
// target with its ratio and limit. From the root of the repository, on Linux:
//
//	go run ./bench/run [flags] DATA
//
// DATA is a folder for the inputs, about 17 GB, with 8 GB to spare for indexes
// and outputs. Inputs that it lacks are made with the JDK of JAVA_HOME or PATH,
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
	data string // holds the inputs
	work string // holds the binary, the indexes and the outputs; removed at the end
	jdk8 string
	runs int

	read   reference // the time to read the large dump
	group  string    // the one being measured
	failed bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	b := &bench{}
	rows := flag.String("rows", "", "measure only these `groups`, such as T1,T6,export (default: all but slow-peers)")
	slow := flag.Bool("slow-peers", false, "also time VisualVM and the Serviceability Agent, which takes minutes")
	flag.StringVar(&b.jdk8, "jdk8", "", "the `home` of a JDK 8, to make large-jdk8.hprof")
	flag.IntVar(&b.runs, "runs", 5, "take the median of up to `N` runs; slow commands get fewer")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench/run [flags] DATA")
		flag.PrintDefaults()
	}
	flag.Parse()
	if flag.NArg() != 1 || b.runs < 1 {
		flag.Usage()
		os.Exit(2)
	}
	chosen, err := chooseGroups(*rows, *slow)
	if err == nil {
		err = b.run(flag.Arg(0), chosen)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func chooseGroups(list string, slow bool) (chosen []group, err error) {
	wanted := strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
		if slices.Contains(wanted, g.name) || g.name == slowPeers && slow || g.name != slowPeers && list == "" {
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
