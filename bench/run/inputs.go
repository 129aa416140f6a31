package main

import (
	"errors"
	"io"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The inputs, by their names in the data folder.
const (
	large      = "large.hprof"
	largeGzip  = "large.hprof.gz"
	largeCore  = "large.core"
	largeJDK8  = "large-jdk8.hprof" // one long segment
	largeZGC   = "large-zgc.hprof"  // in graph order
	medium     = "medium.hprof"
	mediumCore = "medium.core"
	tangle     = "tangle.hprof"
)

// heaps holds the arguments of bench/workload/capture for each input's stem.
var heaps = map[string][]string{
	"large":      {"service", "2048", "-XX:+UseG1GC"},
	"large-jdk8": {"service", "2048"},
	"large-zgc":  {"service", "2048", "-XX:+UseZGC", "-Xmx6g"},
	"medium":     {"service", "256", "-XX:+UseG1GC"},
	"tangle":     {"tangle", "256", "-XX:+UseG1GC"},
}

// makeInputs makes those that are missing. A failure costs only the rows that need the input.
func (b *bench) makeInputs(chosen []group) {
	needed := []string{large}
	for _, g := range chosen {
		needed = append(needed, g.inputs...)
	}
	slices.Sort(needed)
	kinds := map[string][]string{}
	for _, name := range slices.Compact(needed) {
		if _, err := os.Stat(filepath.Join(b.data, name)); err != nil {
			stem, _, _ := strings.Cut(name, ".")
			kinds[stem] = append(kinds[stem], filepath.Ext(name)[1:])
		}
	}
	for stem, missing := range kinds {
		log.Printf("making %s: %s", stem, strings.Join(missing, ", "))
		if err := b.capture(stem, missing); err != nil {
			log.Print(err)
		}
	}
}

// capture works in the scratch folder, so that an interrupted run leaves no half-made input.
func (b *bench) capture(stem string, kinds []string) error {
	command := []string{"env", "KINDS=" + strings.Join(kinds, " ")}
	if stem+".hprof" == largeJDK8 {
		if b.jdk8 == "" {
			return errors.New(largeJDK8 + " needs -jdk8")
		}
		command = append(command, "JAVA_HOME="+b.jdk8)
	}
	prefix := filepath.Join(b.work, stem)
	if _, err := b.output(slices.Concat(command, []string{"bench/workload/capture", prefix}, heaps[stem])...); err != nil {
		return err
	}
	made, err := filepath.Glob(prefix + ".*")
	for _, path := range made {
		err = errors.Join(err, os.Rename(path, filepath.Join(b.data, filepath.Base(path))))
	}
	return err
}

// input returns the path of an input, having read it into the page cache. If
// that fails, the command that gets the path says why.
func (b *bench) input(name string) string {
	path := filepath.Join(b.data, name)
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(io.Discard, file)
	}
	return path
}
