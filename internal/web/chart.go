package web

import (
	"slices"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

const (
	chartCells = 1500
	// The script lays the chart out again when it zooms, and reads these from the page.
	cellHeight  = 26
	chartLevels = 12   // shown below the cell that fills the width
	labelWidth  = 56   // the least pixels that have room for a label
	usualWidth  = 1200 // of the chart in pixels, until the script has measured it
	levelWidth  = 1.0  // the least percentage for which the chart grows by a level
)

// chart is an icicle chart: each cell lies under its dominator, and is as wide as what it retains.
type chart struct {
	Cells  []cell // each before its children
	Height int
	total  heap.Bytes
	least  heap.Bytes // a smaller row gets no cell
}

type cell struct {
	*analysis.BreakdownRow
	X, Width float64 // percentages of the heap
	Y        int
	Kind     string // a class of the style sheet
	Label    string
	Title    string
}

// Narrow reports whether the cell has no room for its label.
func (c cell) Narrow() bool { return c.Width/100*usualWidth < labelWidth }

// Layout returns the constants of the layout, for the script.
func (*chart) Layout() string {
	return string(render.AppendJSON(nil, map[string]float64{"row": cellHeight, "levels": chartLevels, "label": labelWidth, "level": levelWidth}))
}

// CellHeight returns the height of one level.
func (*chart) CellHeight() int { return cellHeight }

// newChart lays out the largest rows, at most limit of them.
func newChart(top []analysis.BreakdownRow, limit int) *chart {
	c := &chart{}
	for _, row := range top {
		c.total += row.Retained
	}
	if sizes := appendSizes(nil, top); len(sizes) > limit {
		slices.Sort(sizes)
		c.least = sizes[len(sizes)-1-limit] + 1
	}
	c.add(top, 0, 0)
	return c
}

func appendSizes(sizes []heap.Bytes, rows []analysis.BreakdownRow) []heap.Bytes {
	for i := range rows {
		sizes = appendSizes(append(sizes, rows[i].Retained), rows[i].Children)
	}
	return sizes
}

func (c *chart) add(rows []analysis.BreakdownRow, at heap.Bytes, level int) {
	percent := func(size heap.Bytes) float64 { return 100 * float64(render.ShareOf(size, c.total)) }
	for i := range rows {
		row := &rows[i]
		if row.Retained >= c.least {
			c.Cells = append(c.Cells, cell{
				BreakdownRow: row, X: percent(at), Width: percent(row.Retained), Y: level * cellHeight, Kind: cellKind(row),
				Label: cellLabel(row, simpleName),
				Title: cellLabel(row, clip) + " · " + render.Size(row.Retained) + " · " + render.ShareOf(row.Retained, c.total).String(),
			})
			if level == 0 || level < chartLevels && percent(row.Retained) >= levelWidth {
				c.Height = max(c.Height, (level+1)*cellHeight)
			}
			c.add(row.Children, at, level+1)
		}
		at += row.Retained
	}
}

var strengthLabels = [...]string{
	heap.Strong: "GC roots", heap.Soft: "Soft references", heap.Weak: "Weak references", heap.Unreachable: "No recorded path",
}

func cellLabel(row *analysis.BreakdownRow, shorten func(string) string) string {
	label := shorten(row.Class)
	switch {
	case row.Class == "":
		return strengthLabels[row.Reachability]
	case row.Class == heap.ClassClass && row.Name != "":
		label = "class " + shorten(row.Name)
	case row.Name != "":
		label += ` "` + clip(row.Name) + `"`
	case row.Count > 1:
		label += " ×" + render.Count(row.Count)
	}
	if row.Via != "" {
		label = clip(row.Via) + ": " + label
	}
	return label
}

func cellKind(row *analysis.BreakdownRow) string {
	element, _, _ := strings.Cut(row.Class, "[")
	switch {
	case row.Class == "":
		return "level"
	case row.Class == heap.ClassClass || strings.HasSuffix(row.Class, "Thread") || strings.HasSuffix(row.Class, "ClassLoader"):
		return "anchor"
	case slices.Contains([]string{"java.lang.String", "boolean", "byte", "char", "short", "int", "long", "float", "double"}, element):
		return "data"
	case slices.ContainsFunc([]string{"java.", "javax.", "jdk.", "sun.", "com.sun."}, func(p string) bool { return strings.HasPrefix(element, p) }):
		return "jdk"
	default:
		return "app"
	}
}
