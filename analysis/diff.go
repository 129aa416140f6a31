package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/snapshot"
)

// DiffOptions adjusts [Diff].
type DiffOptions struct {
	Page
	By    Grouping // class or package
	Class string   // if set, only the classes that it selects in either snapshot
	// Reachability, if set, counts only the objects of that strength.
	Reachability *heap.Strength
	Sort         Order // by growth in shallow size or count, or by name
}

// DiffRow is the change in the objects of one class or package.
type DiffRow struct {
	// Class lacks the counters and addresses in the names of generated classes.
	Class string `json:"class"`
	Change
}

// Change compares the number and shallow size of some objects in two snapshots.
type Change struct {
	CountDelta    int64      `json:"count_delta"`
	ShallowDelta  heap.Bytes `json:"shallow_delta"`
	CountBefore   int64      `json:"count_before"`
	CountAfter    int64      `json:"count_after"`
	ShallowBefore heap.Bytes `json:"shallow_before"`
	ShallowAfter  heap.Bytes `json:"shallow_after"`
}

func (c *Change) add(row HistogramRow, after bool) {
	if after {
		c.CountAfter += row.Count
		c.ShallowAfter += row.Shallow
	} else {
		c.CountBefore += row.Count
		c.ShallowBefore += row.Shallow
	}
	c.CountDelta, c.ShallowDelta = c.CountAfter-c.CountBefore, c.ShallowAfter-c.ShallowBefore
}

// DiffResult is the rows that changed, with the totals of all that were compared.
type DiffResult struct {
	Table[DiffRow]
	Overall Change `json:"overall"`
}

// Diff says what grew, the largest growth first. Classes are matched by name,
// whatever their loaders, so the snapshots may be of different runs and formats.
// Without a reachability it builds no index.
func Diff(ctx context.Context, before, after *snapshot.Snapshot, options DiffOptions) (result DiffResult, err error) {
	err = cmp.Or(oneOf("the grouping", options.By, ByClass, ByPackage),
		oneOf("the order", options.Sort, OrderShallow, OrderCount, OrderName))
	if err != nil {
		return result, err
	}
	warnings := comparisonWarnings(before.Catalog().Info, after.Catalog().Info, options)
	changes := map[string]Change{}
	var unknown *heap.NoClassError // a class may be missing from one snapshot, but not from both
	for i, snap := range [...]*snapshot.Snapshot{before, after} {
		histogram, err := Histogram(ctx, snap, HistogramOptions{By: options.By, Class: options.Class, Reachability: options.Reachability})
		if err != nil && (unknown != nil || !errors.As(err, &unknown)) {
			return result, fmt.Errorf("%s: %w", snap.File().Name, err)
		}
		for _, row := range histogram.Rows {
			name := stableName(row.Class)
			change := changes[name]
			change.add(row, i == 1)
			changes[name] = change
			result.Overall.add(row, i == 1)
		}
		for _, warning := range newSummary(snap, 0, histogram.Warnings...).Warnings {
			warning.Message = snap.File().Name + ": " + warning.Message
			warnings = append(warnings, warning)
		}
	}
	rows := changedRows(changes, options.Sort)
	from, to := options.bounds(len(rows))
	result.Table = Table[DiffRow]{rows[from:to], Summary{int64(len(rows)), warnings}}
	return result, nil
}

func changedRows(changes map[string]Change, order Order) []DiffRow {
	rows := []DiffRow{}
	for name, change := range changes {
		if change.CountDelta != 0 || change.ShallowDelta != 0 {
			rows = append(rows, DiffRow{name, change})
		}
	}
	slices.SortFunc(rows, func(a, b DiffRow) int {
		byName, byCount := cmp.Compare(a.Class, b.Class), cmp.Compare(b.CountDelta, a.CountDelta)
		switch order {
		case OrderName:
			return byName
		case OrderCount:
			return cmp.Or(byCount, byName)
		default:
			return cmp.Or(cmp.Compare(b.ShallowDelta, a.ShallowDelta), byCount, byName)
		}
	})
	return rows
}

// comparisonWarnings names the differences that are not the program's doing.
func comparisonWarnings(before, after heap.Info, options DiffOptions) []heap.Warning {
	warnings := []heap.Warning{}
	if a, b := before.Layout, after.Layout; a.Header != b.Header || a.RefSize != b.RefSize || a.Alignment != b.Alignment {
		warnings = append(warnings, heap.Warnf("the two JVMs lay out objects differently, so sizes change even where counts do not"))
	}
	if options.Reachability == nil && (before.Format == "core" || after.Format == "core") {
		warnings = append(warnings, heap.Warnf("a core also holds garbage that was not yet collected; --reachability strong leaves it out"))
	}
	return warnings
}

// generatedNames matches the parts of a class's name that differ from run to
// run. Its groups hold what stays.
var generatedNames = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`/\w+`, // a hidden class's address
		`(\$\$Lambda)\$\d+`,
		`(jdk\.proxy)\d+`,
		`(\$Proxy|\.Generated\w+Accessor)\d+`,
		`(CGLIB)\$\$[0-9a-f]+`,
		`(\$(?:ByteBuddy|HibernateProxy|MockitoMock))\$\w+`,
		`(_\$\$_j(?:avassi|v)st)\w+`,
	}, "|"))
})

// stableName returns the name of a class as it is in every run of its program.
func stableName(name string) string {
	switch {
	case name == "jdk.internal.vm.FillerElement[]": // which HPROF writes so
		return "int[]"
	case strings.ContainsAny(name, "$0123456789"):
		return generatedNames().ReplaceAllString(name, "$1$2$3$4$5$6")
	default:
		return name
	}
}
