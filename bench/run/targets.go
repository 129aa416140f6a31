package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

// group is the rows of one target.
type group struct {
	name    string
	inputs  []string // beside the large dump
	measure func(*bench)
}

var targets = []group{
	{"T1", []string{largeJDK8, largeZGC}, (*bench).scans},
	{"T2", []string{largeCore}, (*bench).coreScans},
	{"T3", []string{medium}, (*bench).lookups},
	{"T4", []string{largeJDK8, largeZGC, largeCore}, (*bench).indexing},
	{"T5", []string{largeGzip}, (*bench).inflating},
	{"T6", []string{tangle, largeJDK8, largeZGC, largeCore}, (*bench).leaks},
	{"T7", nil, (*bench).memory},
	{"T8", nil, (*bench).questions},
	{"T9", nil, (*bench).pauses},
	{"T10", nil, (*bench).filtering},
	{"T11", []string{medium}, (*bench).scaling},
	{"generate", nil, (*bench).generating},
	{"export", []string{largeCore}, (*bench).exporting},
}

// Commands that several targets time.
const (
	needles    = "instances FILE --class Workload$Needle --limit 0"
	histogram  = "histogram FILE"
	buildIndex = "index FILE"
	buildGraph = "index FILE --graph"
	leaks      = "leaks FILE"
	where      = "instances FILE --class Workload$Line --where quantity>5 --count"
	waste      = "waste FILE"
	linePaths  = "paths FILE --class Workload$Line"
)

// quickQuestions are answered from the graph without a pass over the heap.
// ADDRESS is that of a needle.
var quickQuestions = []string{"inspect FILE ADDRESS", "paths FILE ADDRESS", "dominators FILE", "histogram FILE --retained", leaks}

// unsplit is how much longer a heap may take that cannot be split into chunks.
const unsplit = 2

// limited is an input with its limit, in units of Read.
type limited struct {
	input string
	limit float64
}

func (b *bench) scans() {
	for _, target := range []limited{{large, 2.5}, {largeJDK8, 2.5 * unsplit}, {largeZGC, 2.5}} {
		for _, args := range []string{needles, histogram} {
			b.printTime(code(args)+", no index", target.input, b.fresh(args, target.input), b.read, target.limit)
		}
	}
}

func (b *bench) coreScans() {
	jvmti := b.jvmti()
	b.printTime("JVMTI agent inside the JVM", "running JVM", jvmti.sample, b.read, noLimit)
	for _, args := range []string{needles, histogram} {
		b.printTime(code(args)+", no index", largeCore, b.fresh(args, largeCore), jvmti, 0.5)
	}
}

func (b *bench) lookups() {
	for _, input := range []string{medium, large} {
		indexed := b.prepare(buildIndex, input)
		for _, args := range []string{needles, histogram} {
			b.printTime(code(args)+", indexed", input, indexed(args), b.read, 0.12)
		}
	}
}

func (b *bench) indexing() {
	for _, target := range []limited{{large, 7}, {largeJDK8, 7 * unsplit}, {largeZGC, 7}, {largeCore, noLimit}} {
		s := b.fresh(buildIndex, target.input)
		b.printTime(code(buildIndex), target.input, s, b.read, target.limit)
		// The limit on size is for dumps in address order.
		b.printIndexSize("size of the object index", target.input, s, map[string]float64{large: 10, largeJDK8: 10}[target.input])
	}
}

func (b *bench) inflating() {
	zcat := reference{"zcat", b.median(nil, "zcat", b.input(largeGzip))}
	b.printTime("`zcat` to `/dev/null`", largeGzip, zcat.sample, b.read, noLimit)
	b.printTime("first "+code(histogram), largeGzip, b.fresh(histogram, largeGzip), zcat, 0.3)
}

func (b *bench) leaks() {
	for _, target := range []limited{{large, 57}, {tangle, 22}, {largeJDK8, 57 * unsplit}, {largeZGC, 57}, {largeCore, noLimit}} {
		b.printTime(code(leaks)+", from nothing", target.input, b.fresh(leaks, target.input), b.read, target.limit)
	}
}

func (b *bench) memory() {
	s := b.fresh(leaks, large)
	b.printPeak(code(leaks)+", from nothing", large, s, 1)
	b.printIndexSize("size of the whole index", large, s, 60)
}

func (b *bench) questions() {
	indexed := b.prepare(buildGraph, large)
	for _, args := range quickQuestions {
		b.printTime(code(args)+", indexed", large, indexed(args), b.read, 0.5)
	}
	b.pages()
	for _, args := range []string{waste, linePaths} {
		b.printTime(code(args)+", indexed", large, indexed(args), b.read, 20)
	}
}

func (b *bench) filtering() {
	b.printTime(code(where)+", indexed", large, b.prepare(buildIndex, large)(where), b.read, 10)
}

// scaling compares the large dump with one that has an eighth of the objects.
func (b *bench) scaling() {
	const limit = 10
	// A process smaller than this ends too soon, or is too much the Go runtime, for its peak to mean anything.
	const leastPeak = 32 << 20
	fromNothing := []string{needles, histogram, buildIndex, leaks}
	onceIndexed := append([]string{
		"info FILE", "classes FILE", "loaders FILE", "threads FILE", "diff FILE FILE", where, waste,
		"paths FILE --class Workload$Needle", "export FILE --to pprof -o OUT", "report FILE -o OUT",
	}, quickQuestions...)

	var works []string
	samples := map[string][]sample{}
	for _, input := range []string{medium, large} {
		works = nil
		for _, args := range fromNothing {
			works, samples[input] = append(works, code(args)+", from nothing"), append(samples[input], b.fresh(args, input))
		}
		indexed := b.prepare(buildGraph, input)
		for _, args := range onceIndexed {
			works, samples[input] = append(works, code(args)+", indexed"), append(samples[input], indexed(args))
		}
	}
	for i, work := range works {
		from, to := samples[medium][i], samples[large][i]
		err := cmp.Or(from.err, to.err)
		b.print(row{work, "medium, large", duration(from.seconds) + ", " + duration(to.seconds), to.seconds / from.seconds, "times", limit, err})
		if to.peak > leastPeak {
			growth := float64(to.peak) / float64(from.peak)
			b.print(row{"peak memory of " + work, "medium, large", size(from.peak) + ", " + size(to.peak), growth, "times", limit, err})
		}
	}
}

func (b *bench) generating() {
	for _, kind := range []string{"hprof", "core"} {
		args := "generate --kind " + kind + " --size 2GB -o OUT"
		b.printWrite(args, "", b.again(args, ""), 2)
	}
}

func (b *bench) exporting() {
	const allStrings = "instances FILE --class java.lang.String --fields --format ndjson"
	indexed := b.prepare(buildGraph, large)
	for _, args := range []string{allStrings, "export FILE --to pprof -o OUT"} {
		s := indexed(args)
		b.printTime(code(args), large, s, b.read, noLimit)
		b.printPeak(code(args), large, s, noLimit)
	}
	const parquet, hprof = "export FILE --to parquet -o OUT", "export FILE --to hprof -o OUT"
	b.printWrite(parquet, large, indexed(parquet), noLimit)
	b.printWrite(hprof, largeCore, b.prepare(buildIndex, largeCore)(hprof), noLimit)
}

// printWrite compares a command that left its output with a plain write of as many bytes.
func (b *bench) printWrite(args, input string, s sample, limit float64) {
	written, err := diskUse(b.outPath())
	s.err = cmp.Or(s.err, err)
	b.printTime(fmt.Sprintf("%s, %s", code(args), size(written)), input, s, b.plainWrite(written), limit)
	b.printPeak(code(args), input, s, noLimit)
}

// prepare makes a new index with the command build, and returns a function that times heapscan on it.
func (b *bench) prepare(build, input string) func(args string) sample {
	err := cmp.Or(b.dropIndex(), b.once(nil, b.heapscan(build, input)...).err, b.once(nil, "sync").err)
	needle, needleErr := b.needle(input)
	return func(args string) sample {
		if err := cmp.Or(err, needleErr); err != nil {
			return sample{err: err}
		}
		return b.again(strings.Replace(args, "ADDRESS", needle, 1), input)
	}
}

// needle returns the address of the first needle.
func (b *bench) needle(input string) (string, error) {
	var row struct{ Address string }
	line, err := b.output(b.heapscan("instances FILE --class Workload$Needle --limit 1 --format ndjson", input)...)
	err = cmp.Or(err, json.Unmarshal([]byte(line), &row))
	return row.Address, err
}
