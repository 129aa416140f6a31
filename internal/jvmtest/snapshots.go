package jvmtest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/heapscan/heapscan/heap"
)

// Jcmd sends a diagnostic command, and returns the JVM's answer.
func (vm *JVM) Jcmd(tb testing.TB, command ...string) string {
	tb.Helper()
	args := []string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", strconv.Itoa(vm.PID)}
	return Run(tb, vm.JDK.Tool("jcmd"), append(args, command...)...)
}

// Tally is one line of the JVM's class histogram.
type Tally struct {
	Count int64
	Bytes heap.Bytes
}

// Histogram returns GC.class_histogram, which collects garbage first unless the
// options include "-all". The first attach loads classes and the first
// collection clears references, so exact comparisons use the second call.
func (vm *JVM) Histogram(tb testing.TB, options ...string) map[string]Tally {
	tb.Helper()
	return ParseHistogram(tb, vm.Jcmd(tb, append([]string{"GC.class_histogram"}, options...)...))
}

// ParseHistogram reads the output of GC.class_histogram or jmap -histo. Its keys
// are spelled as [heap.Class.Name], and classes of one name are summed.
func ParseHistogram(tb testing.TB, text string) map[string]Tally {
	tb.Helper()
	tallies := map[string]Tally{}
	for _, line := range regexp.MustCompile(`(?m)^\s*\d+:\s+(\d+)\s+(\d+)\s+(\S+)`).FindAllStringSubmatch(text, -1) {
		name := heap.JavaName(line[3])
		sum := tallies[name]
		tallies[name] = Tally{sum.Count + number(tb, line[1]), sum.Bytes + heap.Bytes(number(tb, line[2]))}
	}
	if len(tallies) == 0 {
		tb.Fatalf("not a class histogram:\n%s", text)
	}
	return tallies
}

// HeapDump returns the path of a new temporary HPROF file. The options are
// those of GC.heap_dump, such as "-all" and "-gz=1".
func (vm *JVM) HeapDump(tb testing.TB, options ...string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), "heap.hprof")
	answer := vm.Jcmd(tb, slices.Concat([]string{"GC.heap_dump"}, options, []string{path})...)
	if _, err := os.Stat(path); err != nil {
		tb.Fatalf("%v\n%s", err, answer)
	}
	return path
}

// Core returns the path of a new temporary core file, which gdb's gcore writes.
// It takes a gigabyte or more, until the test ends.
func (vm *JVM) Core(tb testing.TB) string {
	tb.Helper()
	prefix, pid := filepath.Join(tb.TempDir(), "core"), strconv.Itoa(vm.PID)
	Run(tb, Need(tb, "gcore"), "-o", prefix, pid)
	return prefix + "." + pid
}
