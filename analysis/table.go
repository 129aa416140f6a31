package analysis

import (
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/snapshot"
)

// Page selects a run of an answer's rows.
type Page struct {
	Offset int // rows to skip
	Limit  int // rows to return; zero is all
}

// bounds returns the range that the page covers in an answer of total rows.
func (p Page) bounds(total int) (from, to int) {
	from = min(max(p.Offset, 0), total)
	if p.Limit <= 0 {
		return from, total
	}
	return from, from + min(p.Limit, total-from)
}

// Summary is what every answer says beside its rows.
type Summary struct {
	Total    int64          `json:"total"` // rows in the whole answer, whatever the page
	Warnings []heap.Warning `json:"warnings"`
}

// Damaged reports whether the answer is partial because the snapshot is damaged.
func (s Summary) Damaged() bool {
	return slices.ContainsFunc(s.Warnings, func(w heap.Warning) bool { return w.Damage })
}

// Table is an answer in rows.
type Table[R any] struct {
	Rows []R `json:"rows"`
	Summary
}

// newSummary joins the snapshot's warnings with more. Call it after the work, which may add to them.
func newSummary(snap *snapshot.Snapshot, total int, more ...heap.Warning) Summary {
	warnings := []heap.Warning{}
	for _, warning := range append(snap.Warnings(), more...) {
		if !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	return Summary{Total: int64(total), Warnings: warnings}
}

// newTable cuts a page out of all the rows of an answer.
func newTable[R any](snap *snapshot.Snapshot, rows []R, page Page, more ...heap.Warning) Table[R] {
	from, to := page.bounds(len(rows))
	return Table[R]{Rows: append([]R{}, rows[from:to]...), Summary: newSummary(snap, len(rows), more...)}
}
