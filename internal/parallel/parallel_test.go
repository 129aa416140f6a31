package parallel

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/heapscan/heapscan/internal/mapped"
)

func TestOrderedCommitsInOrder(t *testing.T) {
	for _, n := range []int{0, 1, 3, 1000} {
		var got, want []int
		for i := range n {
			want = append(want, i*i)
		}
		err := Ordered(t.Context(), n,
			func(i int, square *int) error { *square = i * i; return nil },
			func(_ int, square *int) error { got = append(got, *square); return nil })
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%d items: %v, %v", n, got, err)
		}
	}
}

func TestOrderedStopsAtTheFirstError(t *testing.T) {
	failure := errors.New("failed")
	committed := 0
	err := Ordered(t.Context(), 1000,
		func(i int, _ *int) error {
			if i >= 7 {
				mapped.Abort(failure)
			}
			return nil
		},
		func(int, *int) error { committed++; return nil })
	if !errors.Is(err, failure) || committed != 7 {
		t.Errorf("committed %d, then %v; want 7, then the failure", committed, err)
	}
}

func TestForEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var calls atomic.Int64
	err := For(ctx, 1<<30, func(int) error { calls.Add(1); cancel(); return nil })
	if !errors.Is(err, context.Canceled) || calls.Load() > int64(Workers()) {
		t.Errorf("%d calls, then %v", calls.Load(), err)
	}
}
