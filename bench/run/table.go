package main

import (
	"cmp"
	"fmt"
	"log"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dustin/go-humanize"
)

// noLimit marks a row that is measured but has no target.
const noLimit = 0

// reference is a time that others are measured in.
type reference struct {
	name string
	sample
}

// row is one line of the table.
type row struct {
	work, input string
	measured    string
	ratio       float64
	unit        string
	limit       float64
	err         error
}

func (b *bench) printHeader() {
	fmt.Printf("%d cores, %s/%s, %s. Read is `dd bs=128k` of %s to `/dev/null`: %s.\n\n",
		runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version(), large, duration(b.read.seconds))
	fmt.Println("| | Work | Input | Measured | Ratio | Limit | |\n|---|---|---|--:|--:|--:|---|")
}

func (b *bench) print(r row) {
	ratio, limit, verdict := fmt.Sprintf("%.2f %s", r.ratio, r.unit), "", ""
	if r.limit != noLimit {
		limit, verdict = fmt.Sprintf("%g %s", r.limit, r.unit), "met"
	}
	switch {
	case r.err != nil:
		log.Print(r.err)
		b.failed, r.measured, ratio, verdict = true, "", "", "**not measured**"
	case r.limit != noLimit && r.ratio > r.limit:
		verdict = "**missed**"
	}
	fmt.Printf("| %s |\n", strings.Join([]string{b.group, r.work, r.input, r.measured, ratio, limit, verdict}, " | "))
}

// printTime prints a time as a multiple of a reference.
func (b *bench) printTime(work, input string, s sample, base reference, limit float64) {
	b.print(row{work, input, duration(s.seconds), s.seconds / base.seconds, base.name, limit, cmp.Or(s.err, base.err)})
}

func (b *bench) printPeak(work, input string, s sample, limitGiB float64) {
	b.print(row{"peak memory of " + work, input, size(s.peak), float64(s.peak) / (1 << 30), "GiB", limitGiB, s.err})
}

// printIndexSize prints the size of the index that the run s left.
func (b *bench) printIndexSize(work, input string, s sample, limitPercent float64) {
	index, err := diskUse(b.indexDir())
	file, fileErr := diskUse(filepath.Join(b.data, input))
	b.print(row{work, input, size(index), 100 * float64(index) / float64(file), "% of the file", limitPercent, cmp.Or(s.err, err, fileErr)})
}

// code shows heapscan's arguments without the placeholders of [bench.heapscan].
func code(args string) string {
	return "`" + strings.NewReplacer(" FILE", "", " -o OUT", "").Replace(args) + "`"
}

func duration(seconds float64) string {
	if seconds < 0.1 {
		return fmt.Sprintf("%.1f ms", 1000*seconds)
	}
	return fmt.Sprintf("%.2f s", seconds)
}

func size(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
