package web

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"html/template"
	"io"
	"math/bits"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/snapshot"
)

// MaxReportBytes bounds the size of a report.
const MaxReportBytes = 2_000_000

// The lengths of a report's lists, unless it would be too large.
const (
	reportSuspects = 20
	reportClasses  = 200
	reportThreads  = 100
	reportFrames   = 128 // of a thread
	reportWaste    = 50
)

// ReportOptions adjusts [WriteReport].
type ReportOptions struct {
	// Values includes text and numbers from objects: keys, examples, locals, the
	// names of threads and loaders, and the JVM's arguments.
	Values bool
}

// report is what the report's template takes.
type report struct {
	overviewView
	Threads  analysis.ThreadsResult
	Waste    wasteView
	Warnings []heap.Warning
	Values   bool
	File     string

	Policy string
	Style  template.CSS
	Script template.JS

	tree     []analysis.BreakdownRow
	commands commandLine
}

// WriteReport writes one page that needs no other file, and returns its warnings. It builds the graph.
func WriteReport(ctx context.Context, w io.Writer, snap *snapshot.Snapshot, options ReportOptions) ([]heap.Warning, error) {
	r := &report{
		Values: options.Values, File: fileName(snap), Style: template.CSS(styleSheet), Script: template.JS(pageScript),
		Policy:   basePolicy + "; form-action 'none'; style-src " + hashSource(styleSheet) + "; script-src " + hashSource(pageScript),
		commands: commandLine{[]string{fileName(snap)}, snap.Options().LikeMAT},
	}
	if err := r.gather(ctx, snap); err != nil {
		return nil, err
	}
	if !options.Values {
		if err := r.hideValues(ctx, snap); err != nil {
			return nil, err
		}
	}
	page, err := r.fit()
	if err == nil {
		_, err = w.Write(page)
	}
	return r.Warnings, err
}

// fit halves the lists until the page is small enough. Every name is clipped and
// every other list has a fixed bound, so that happens before they are empty.
func (r *report) fit() (page boundedPage, err error) {
	for halvings := range bits.Len(chartCells) + 1 {
		r.shorten(halvings)
		page = page[:0]
		if err = reportPages().ExecuteTemplate(&page, "report.html", r); !errors.Is(err, errTooLarge) {
			break
		}
	}
	return page, err
}

var errTooLarge = errors.New("the report is larger than its limit")

// boundedPage is a buffer of at most [MaxReportBytes].
type boundedPage []byte

func (p *boundedPage) Write(b []byte) (int, error) {
	if len(*p)+len(b) > MaxReportBytes {
		return 0, errTooLarge
	}
	*p = append(*p, b...)
	return len(b), nil
}

// hashSource returns what lets a content security policy allow one inline script or style sheet.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// Command returns the command line that gives a part of the report in full.
func (r *report) Command(name string, flags ...any) string { return r.commands.of(name, flags...) }

func (r *report) gather(ctx context.Context, snap *snapshot.Snapshot) error {
	leaks, err := analysis.Leaks(ctx, snap, analysis.LeaksOptions{Page: analysis.Page{Limit: reportSuspects}, HideValues: !r.Values})
	if err != nil {
		return err
	}
	info, err := analysis.Info(ctx, snap, analysis.InfoOptions{Reachable: true})
	if err != nil {
		return err
	}
	tree, err := analysis.Breakdown(ctx, snap)
	if err != nil {
		return err
	}
	r.Leaks, r.Info, r.tree = &leaks, &info.Rows[0], tree.Rows
	r.Info.File.Name, r.Info.Index = r.File, nil // the reader has no use for this machine's paths
	if r.Histogram, err = largestClasses(ctx, snap, reportClasses, true); err != nil {
		return err
	}
	r.Threads, err = analysis.Threads(ctx, snap, analysis.ThreadsOptions{
		Page: analysis.Page{Limit: reportThreads}, Group: analysis.GroupAll, TextLimit: textLimit,
	})
	if err != nil {
		return err
	}
	r.Waste.WasteResult, err = analysis.Waste(ctx, snap, analysis.WasteOptions{Page: analysis.Page{Limit: reportWaste}, TextLimit: textLimit})
	r.Warnings = joinWarnings(leaks.Warnings, r.Histogram.Warnings, r.Threads.Warnings, r.Waste.Warnings)
	return err
}

// shorten cuts each list to its full length, halved so many times.
func (r *report) shorten(halvings int) {
	r.Chart = newChart(r.tree, chartCells>>halvings)
	cut(&r.Leaks.Rows, reportSuspects>>halvings)
	cut(&r.Histogram.Rows, reportClasses>>halvings)
	cut(&r.Waste.Rows, reportWaste>>halvings)
	cut(&r.Waste.Buffers, reportWaste>>halvings)
	cut(&r.Threads.Rows, reportThreads>>halvings)
	for i := range r.Threads.Rows {
		if thread := &r.Threads.Rows[i]; cut(&thread.Frames, reportFrames>>halvings) {
			thread.Note = "the report leaves out the outer frames"
		}
	}
	r.Waste.Unkept = r.Waste.Total - int64(len(r.Waste.Rows))
}

// cut reports whether a list was longer than limit.
func cut[T any](list *[]T, limit int) bool {
	longer := len(*list) > limit
	*list = (*list)[:min(len(*list), limit)]
	return longer
}

// hideValues removes what was read from strings and fields. It works on the
// data, so that no template can show them by mistake. The leaks come without them.
func (r *report) hideValues(ctx context.Context, snap *snapshot.Snapshot) error {
	r.Info.Arguments = nil
	hideNames(r.tree)
	r.Waste.Repeated = nil
	for i := range r.Waste.Rows {
		row := &r.Waste.Rows[i]
		row.Example = analysis.Ref{Address: row.Address, Class: row.Class}
	}
	for i := range r.Threads.Rows {
		thread := &r.Threads.Rows[i]
		thread.Name, thread.ID = "", 0
		thread.ContextLoader, thread.Blocker = bare(thread.ContextLoader), bare(thread.Blocker)
		lists := [][]analysis.Local{thread.Locals}
		for _, frame := range thread.Frames {
			lists = append(lists, frame.Locals)
		}
		for _, locals := range lists {
			for i := range locals {
				object, err := snap.Object(ctx, locals[i].Address)
				if err != nil {
					return err
				}
				locals[i].Value = analysis.Ref{Address: object.Addr, Class: object.Class}
			}
		}
	}
	return nil
}

// hideNames keeps the names of classes, which are no heap strings.
func hideNames(rows []analysis.BreakdownRow) {
	for i := range rows {
		if hideNames(rows[i].Children); rows[i].Class != heap.ClassClass {
			rows[i].Name = ""
		}
	}
}

func bare(ref *analysis.Ref) *analysis.Ref {
	if ref == nil {
		return nil
	}
	return &analysis.Ref{Address: ref.Address, Class: ref.Class}
}
