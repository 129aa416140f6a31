package core

import (
	"cmp"
	"slices"
)

// Union sorts ranges and joins, in place, those that overlap or lie at most gap bytes apart.
func Union(ranges []Range, gap Addr) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	joined := ranges[:0]
	for _, r := range ranges {
		switch last := len(joined) - 1; {
		case r.End <= r.Start:
		case last >= 0 && r.Start-min(r.Start, gap) <= joined[last].End:
			joined[last].End = max(joined[last].End, r.End)
		default:
			joined = append(joined, r)
		}
	}
	return joined
}

// Without returns the parts of r that lie before and after hole, if there are any.
func (r Range) Without(hole Range) []Range {
	return Union([]Range{{r.Start, min(r.End, hole.Start)}, {max(r.Start, hole.End), r.End}}, 0)
}

// Pages returns r widened to whole pages.
func (r Range) Pages() Range {
	return Range{r.Start &^ (PageSize - 1), (r.End + PageSize - 1) &^ (PageSize - 1)}
}
