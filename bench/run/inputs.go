package main

import (
	"errors"
	"fmt"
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
	blobs      = "blobs.hprof"
	huge       = "huge.hprof"
	lru        = "lru.hprof"
	list       = "list.hprof"
	islands    = "islands.hprof"
	virtual    = "virtual.hprof"
)

// recipe says how bench/workload/capture makes the inputs of one stem.
type recipe struct {
	args string
	env  []string
	jdk  int // the release, if it is not that of JAVA_HOME
}

const shapesSource = "SOURCE=bench/workload/Shapes.java"

var recipes = map[string]recipe{
	"large":      {args: "service 2048 -XX:+UseG1GC"},
	"large-jdk8": {args: "service 2048", jdk: 8},
	"large-zgc":  {args: "service 2048 -XX:+UseZGC -Xmx6g"},
	"medium":     {args: "service 256 -XX:+UseG1GC"},
	"tangle":     {args: "tangle 256 -XX:+UseG1GC"},
	"blobs":      {args: "blobs 1024 -XX:+UseG1GC"},
	"huge":       {args: "service 8192 -XX:+UseG1GC"},
	"lru":        {args: "lru 400 -XX:+UseG1GC", env: []string{shapesSource}},
	"list":       {args: "list 400 -XX:+UseG1GC", env: []string{shapesSource}},
	"islands":    {args: "islands 400 -XX:+UseG1GC", env: []string{shapesSource, "KINDS=all"}},
	"virtual":    {args: "virtual 400 -XX:+UseG1GC -Xmx2g", env: []string{shapesSource}, jdk: 25},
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
	r := recipes[stem]
	command := append([]string{"env", "KINDS=" + strings.Join(kinds, " ")}, r.env...)
	if r.jdk != 0 {
		home := *b.jdks[r.jdk]
		if home == "" {
			return fmt.Errorf("%s needs -jdk%d", stem, r.jdk)
		}
		command = append(command, "JAVA_HOME="+home)
	}
	prefix := filepath.Join(b.work, stem)
	if _, err := b.output(slices.Concat(command, []string{"bench/workload/capture", prefix}, strings.Fields(r.args))...); err != nil {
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
