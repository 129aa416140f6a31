package modes

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/walker"
)

const (
	// A mode runs leastRuns times if its budget allows. A quick one goes on, up
	// to mostRuns times, until it has taken steadyTime.
	leastRuns  = 5
	mostRuns   = 101
	steadyTime = 100 * time.Millisecond

	// remoteChunkBytes lets a remote walk stop within milliseconds of its budget.
	remoteChunkBytes = 64 << 10
)

// Measurement is the runs of one mode. Only a first run is ever cut short.
type Measurement struct {
	report walker.Report   // of the first run
	times  []time.Duration // ascending
	found  digest
}

// digest sums up a sequence of objects, so that any two can be compared in flat memory.
type digest struct {
	count int64
	hash  uint64
}

func (d *digest) add(headers []heap.Header) {
	const odd = 0x9E3779B97F4A7C15
	d.count += int64(len(headers))
	for i := range headers {
		h := &headers[i]
		for _, word := range [...]uint64{uint64(h.Place), uint64(h.Addr), uint64(h.Size), uint64(h.Class)<<32 | uint64(h.Length)} {
			d.hash = bits.RotateLeft64((d.hash^word)*odd, 29)
		}
	}
}

// MeasureRemote times the remote mode alone, for about the budget. It lets a
// caller time a live process while that is stopped: see [Options.Remote].
func MeasureRemote(ctx context.Context, source heap.Source, classes heap.ClassSet, budget time.Duration) (*Measurement, error) {
	return measure(ctx, &Subject{source: source}, classes, walker.Remote, budget)
}

func measure(ctx context.Context, t walker.Target, classes heap.ClassSet, mode walker.Mode, budget time.Duration) (*Measurement, error) {
	task := progress.Start(ctx, "timing the "+mode.String()+" mode", leastRuns)
	defer task.End()
	ctx = progress.Listen(ctx, nil)

	m, err := runOnce(ctx, t, classes, mode, budget)
	for longer := 2 * budget; err == nil && m.report.Covered == 0; longer *= 2 {
		m, err = runOnce(ctx, t, classes, mode, longer) // nothing can be extrapolated from nothing
	}
	if err != nil {
		return nil, err
	}
	for spent := m.times[0]; m.wantsRun(spent, budget); {
		task.Add(1)
		again, err := runOnce(ctx, t, classes, mode, budget)
		switch {
		case err != nil:
			return nil, err
		case again.partial():
			budget = 0
		case again.found != m.found:
			return nil, fmt.Errorf("%w: two runs of the %s mode found different objects", ErrDisagree, mode)
		default:
			m.times, spent = append(m.times, again.times[0]), spent+again.times[0]
		}
	}
	slices.Sort(m.times)
	return m, nil
}

func (m *Measurement) wantsRun(spent, budget time.Duration) bool {
	runs := len(m.times)
	if m.partial() || budget-spent < spent/time.Duration(runs) {
		return false
	}
	return runs < leastRuns || runs < mostRuns && spent < steadyTime
}

func runOnce(ctx context.Context, t walker.Target, classes heap.ClassSet, mode walker.Mode, budget time.Duration) (*Measurement, error) {
	options := walker.Options{Mode: mode}
	if mode == walker.Remote {
		options.ChunkBytes = remoteChunkBytes
	}
	limited, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	var found digest
	start := time.Now()
	report, err := walker.Walk(limited, t, classes, options, func(headers []heap.Header) error {
		found.add(headers)
		return nil
	})
	elapsed := max(time.Since(start), 1)
	if errors.Is(err, context.DeadlineExceeded) {
		err = ctx.Err()
	}
	return &Measurement{report: report, times: []time.Duration{elapsed}, found: found}, err
}

func (m *Measurement) partial() bool { return m.report.Covered < 1 }

var errPastEnd = errors.New("past the part that was covered")

// check compares what a mode found with what the index lists in the part that the mode covered.
func (m *Measurement) check(ctx context.Context, t walker.Target, classes heap.ClassSet) error {
	var want digest
	_, err := walker.Walk(progress.Listen(ctx, nil), t, classes, walker.Options{Mode: walker.Index}, func(headers []heap.Header) error {
		past := slices.IndexFunc(headers, func(h heap.Header) bool { return h.Place >= m.report.End })
		if past < 0 || !m.partial() {
			want.add(headers)
			return nil
		}
		want.add(headers[:past])
		return errPastEnd
	})
	switch {
	case err != nil && !errors.Is(err, errPastEnd):
		return err
	case m.found.count != want.count:
		return fmt.Errorf("%w: the %s mode found %d objects where the index has %d", ErrDisagree, m.report.Mode, m.found.count, want.count)
	case m.found != want:
		return fmt.Errorf("%w: the %s mode and the index both have %d objects, but not the same ones", ErrDisagree, m.report.Mode, want.count)
	}
	return nil
}

func (m *Measurement) row() Row {
	last := len(m.times) - 1
	seconds := func(d time.Duration) float64 { return d.Seconds() / m.report.Covered }
	return Row{
		Mode:    m.report.Mode,
		Seconds: seconds((m.times[last/2] + m.times[(last+1)/2]) / 2),
		Fastest: seconds(m.times[0]), Slowest: seconds(m.times[last]), Runs: len(m.times),
		Extrapolated: m.partial(), Covered: m.report.Covered,
		Reads: m.report.Reads, BytesRead: heap.Bytes(m.report.BytesRead),
		Visited: m.report.Visited, Matches: m.report.Matches,
	}
}
