package render

import (
	"reflect"

	"github.com/heapscan/heapscan/heap"
)

// The keys that a result may have for its rows, for their number before any
// limit, and for its warnings.
const (
	RowsKey     = "rows"
	TotalKey    = "total"
	WarningsKey = "warnings"
)

// Split takes the result of an analysis apart. One with no rows key, such as a
// single object, is its own only row.
func Split(result any) (rows reflect.Value, summary Summary) {
	v := reflect.Indirect(reflect.ValueOf(result))
	if rows = member(v, RowsKey); !rows.IsValid() {
		return reflect.Append(reflect.Zero(reflect.SliceOf(v.Type())), v), Summary{Warnings: Summarize(result, 1).Warnings}
	}
	return rows, Summarize(result, rows.Len())
}

// Summarize returns the summary of a result of which so many rows are shown.
func Summarize(result any, shown int) Summary {
	v, summary := reflect.Indirect(reflect.ValueOf(result)), Summary{Result: result}
	if warnings := member(v, WarningsKey); warnings.IsValid() {
		summary.Warnings = as[[]heap.Warning](warnings)
	}
	if total := member(v, TotalKey); total.CanInt() {
		summary.Omitted = max(0, total.Int()-int64(shown))
	}
	return summary
}

// Cut returns a result with at most limit rows.
func Cut[T any](result T, limit int) T {
	v := reflect.Indirect(reflect.ValueOf(&result).Elem())
	if rows := member(v, RowsKey); rows.IsValid() && rows.Len() > limit {
		rows.SetLen(limit)
	}
	return result
}

func member(v reflect.Value, name string) (value reflect.Value) {
	if key, ok := FindKey(v.Type(), name); ok {
		value, _ = key.Of(v)
	}
	return value
}
