package core_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/core"
)

func TestUnionAndWithoutAgreeWithSets(t *testing.T) {
	const space = 32
	anyRange := rapid.Custom(func(t *rapid.T) core.Range {
		start := rapid.IntRange(0, space).Draw(t, "start")
		return core.Range{Start: core.Addr(start), End: core.Addr(rapid.IntRange(start, space).Draw(t, "end"))}
	})
	set := func(ranges ...core.Range) (bits uint64) {
		for _, r := range ranges {
			bits |= 1<<r.End - 1<<r.Start
		}
		return bits
	}
	rapid.Check(t, func(t *rapid.T) {
		ranges := rapid.SliceOf(anyRange).Draw(t, "ranges")
		want := set(ranges...)
		joined := core.Union(ranges, 0)
		if set(joined...) != want {
			t.Errorf("Union = %v", joined)
		}
		for i := 1; i < len(joined); i++ {
			if joined[i].Start <= joined[i-1].End {
				t.Errorf("%v and %v are not joined", joined[i-1], joined[i])
			}
		}
		r, hole := anyRange.Draw(t, "r"), anyRange.Draw(t, "hole")
		if got := r.Without(hole); set(got...) != set(r)&^set(hole) {
			t.Errorf("Without = %v", got)
		}
	})
}
