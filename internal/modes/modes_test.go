package modes_test

import (
	"errors"
	"math"
	"os"
	"testing"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/modes"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/walker"
)

func compare(t *testing.T, objects int64, options modes.Options) (c modes.Comparison) {
	t.Helper()
	err := modes.Generated(t.Context(), objects, t.TempDir(), func(s *modes.Subject) (err error) {
		c, err = s.Compare(t.Context(), options)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestCompare(t *testing.T) {
	const objects = 10_000
	c := compare(t, objects, modes.Options{Budget: time.Minute})
	if c.Class != sagen.NeedleClass || c.Objects != objects || c.Index.Size == 0 || c.Index.BuildSeconds == 0 {
		t.Errorf("got %+v", c)
	}
	for i, want := range []struct {
		mode    walker.Mode
		visited int64
	}{{walker.Remote, objects}, {walker.Scan, objects}, {walker.Index, 1000}} {
		row := c.Rows[i]
		if row.Mode != want.mode || row.Visited != want.visited || row.Matches != 1000 || row.Extrapolated || row.Runs < 5 ||
			row.Fastest > row.Seconds || row.Seconds > row.Slowest || (row.Reads > objects) != (want.mode == walker.Remote) {
			t.Errorf("got %+v, want %+v", row, want)
		}
	}
}

func TestBudgetStopsAMode(t *testing.T) {
	c := compare(t, 500_000, modes.Options{Class: "Node", Budget: time.Nanosecond})
	remote := c.Rows[0]
	if !remote.Extrapolated || remote.Covered <= 0 || remote.Matches >= c.Matches || remote.Runs != 1 || math.IsInf(remote.Seconds, 0) {
		t.Errorf("got %+v", remote)
	}
}

func TestDisagreementFails(t *testing.T) {
	sourceOf := func(addresses ...heap.Addr) heap.Source {
		b := sagen.NewBuilder()
		for _, addr := range addresses {
			b.Lookup("Thing").New().At(addr)
		}
		source, err := hprof.Open(t.Context(), b.Bytes(), hprof.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return source
	}
	for _, c := range []struct {
		other heap.Source
		want  error
	}{
		{sourceOf(0x100, 0x200), nil},
		{sourceOf(0x100), modes.ErrDisagree},
		{sourceOf(0x100, 0x300), modes.ErrDisagree},
	} {
		catalog := c.other.Catalog()
		remote, err := modes.MeasureRemote(t.Context(), c.other, catalog.Exactly(catalog.BootClass("Thing")), time.Millisecond)
		if err != nil {
			t.Fatal(err)
		}
		err = modes.With(t.Context(), sourceOf(0x100, 0x200), t.TempDir(), func(s *modes.Subject) error {
			_, err := s.Compare(t.Context(), modes.Options{Class: "Thing", Remote: remote, Budget: time.Millisecond})
			return err
		})
		if !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func TestSweep(t *testing.T) {
	const budget = 5 * time.Millisecond
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var sweep modes.Sweep
	err := errors.Join(
		sweep.AddSizes(t.Context(), []int64{10_000, 40_000}, budget, ""),
		modes.Generated(t.Context(), 40_000, "", func(s *modes.Subject) error { return sweep.AddShares(t.Context(), s, budget) }))
	if err != nil || len(sweep.Rows) != 3*(2+3) {
		t.Fatalf("error %v, %d rows", err, len(sweep.Rows))
	}
	size, rare, common, all := sweep.Rows[3], sweep.Rows[6], sweep.Rows[9], sweep.Rows[12]
	if size.Axis != modes.BySize || size.Objects != 40_000 || size.Instances != 1000 {
		t.Errorf("the second size is %+v", size)
	}
	if rare.Axis != modes.ByShare || rare.Instances >= common.Instances || all.Instances != 40_000 {
		t.Errorf("the shares are %+v", sweep.Rows[6:])
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
