// Package modes measures the three ways of package walker on one heap, and
// checks that they find the same objects.
//
// Every figure is measured. A mode that passes its budget is stopped; its time
// is then scaled up by the share that it covered, and marked as extrapolated.
package modes

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/walker"
)

// ErrDisagree means that the modes found different objects, which is a bug in heapscan.
var ErrDisagree = errors.New("the modes disagree")

// DefaultBudget is the time that a mode gets if [Options.Budget] is zero.
const DefaultBudget = 3 * time.Second

// Options adjusts [Subject.Compare].
type Options struct {
	// Class selects the classes, with their subclasses. If empty, it is the class
	// with the closest to a thousand instances.
	Class string
	// Budget is the time for all the runs of one mode.
	Budget time.Duration
	// Remote, if set, stands in for the runs of the remote mode. It must be of
	// the same classes in the same heap, such as the live process of which the
	// subject is a capture.
	Remote *Measurement
}

// Comparison is the three modes on one question.
type Comparison struct {
	Rows     []Row          `json:"rows"` // remote, scan, index
	Class    string         `json:"class"`
	Objects  int64          `json:"objects"`   // in the heap
	Matches  int64          `json:"instances"` // of the class
	Index    IndexCost      `json:"index"`
	Warnings []heap.Warning `json:"warnings"`
}

// Row is the cost of one mode. In an extrapolated row the times are for the
// whole heap, and the counts for the part that was covered.
type Row struct {
	Mode         walker.Mode `json:"mode"`
	Seconds      float64     `json:"seconds"` // the median of the runs
	Fastest      float64     `json:"seconds_min"`
	Slowest      float64     `json:"seconds_max"`
	Runs         int         `json:"runs"`
	Extrapolated bool        `json:"extrapolated"`
	Covered      float64     `json:"covered"` // from 0 to 1
	Reads        int64       `json:"reads"`   // system calls
	BytesRead    heap.Bytes  `json:"bytes_read"`
	Visited      int64       `json:"visited"`
	Matches      int64       `json:"matches"`
	Speedup      float64     `json:"speedup"` // over the remote mode
}

// IndexCost is the price of the index mode.
type IndexCost struct {
	BuildSeconds float64    `json:"build_seconds"`
	Size         heap.Bytes `json:"size"`
	// BreakEven is the number of such queries from which building the index and
	// using it beats scanning each time. It is zero if scanning is always as fast.
	BreakEven int64 `json:"break_even_queries"`
}

// Compare times each mode. It fails with [ErrDisagree] unless they find the
// same objects, each in the part that it covered.
func (s *Subject) Compare(ctx context.Context, options Options) (Comparison, error) {
	name := options.Class
	if name == "" {
		name = s.classWithAbout(typicalMatches)
	}
	classes, err := s.source.Catalog().SelectSet(name, false)
	if err != nil {
		return Comparison{}, err
	}
	c := Comparison{Class: name, Objects: int64(s.objects.Len()), Index: s.cost, Warnings: s.objects.Warnings()}
	for id := range classes.IDs() {
		c.Matches += s.totals[id].Count
	}
	for _, mode := range []walker.Mode{walker.Remote, walker.Scan, walker.Index} {
		m := options.Remote
		if m == nil || mode != walker.Remote {
			if m, err = measure(ctx, s, classes, mode, cmp.Or(options.Budget, DefaultBudget)); err != nil {
				return Comparison{}, err
			}
		}
		if err := m.check(ctx, s, classes); err != nil {
			return Comparison{}, err
		}
		c.Rows = append(c.Rows, m.row())
	}
	for i := range c.Rows {
		c.Rows[i].Speedup = c.Rows[0].Seconds / c.Rows[i].Seconds
	}
	if saved := c.Rows[1].Seconds - c.Rows[2].Seconds; saved > 0 {
		c.Index.BreakEven = int64(math.Ceil(c.Index.BuildSeconds / saved))
	}
	return c, nil
}
