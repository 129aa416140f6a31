package web

import (
	"context"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
)

// The pages that say who holds the heap.

// The rows on a page, where that is not [pageRows].
const (
	overviewClasses = 15
	pinRows         = 10
	branchRows      = 200
	dominatorRows   = 25
	loaderRows      = 50
	threadRows      = 50
)

// overviewView has the parts that are ready.
type overviewView struct {
	Info      *analysis.InfoRow
	Chart     *chart
	Leaks     *analysis.LeaksResult
	Histogram *histogramView
}

func (s *Server) leaks() job[analysis.LeaksResult] {
	return job[analysis.LeaksResult]{"leaks", true, after(s, s.graph(), func(ctx context.Context) (analysis.LeaksResult, error) {
		return analysis.Leaks(ctx, s.snap, analysis.LeaksOptions{})
	})}
}

func (s *Server) chart() job[*chart] {
	return job[*chart]{"chart", true, after(s, s.leaks(), func(ctx context.Context) (*chart, error) {
		tree, err := analysis.Breakdown(ctx, s.snap)
		return newChart(tree.Rows, chartCells), err
	})}
}

func (v *visit) overview() error {
	view := &overviewView{}
	v.Title, v.View = "Overview", view
	v.command("leaks")
	leaks, err := need(v, v.leaks())
	if err == nil {
		v.Result, view.Leaks = leaks, &leaks
	}
	if !v.isPage() {
		return err
	}
	glance, cancel := context.WithTimeoutCause(v.eager, chartPatience, errPending)
	defer cancel()
	view.Chart, err = v.chart().wait(glance, v.jobs)
	v.note(err)
	if v.snap.Indexed() != nil {
		info, err := analysis.Info(v.ctx, v.snap, analysis.InfoOptions{})
		if err != nil {
			return err
		}
		view.Info = &info.Rows[0]
	}
	view.Histogram, err = largestClasses(v.ctx, v.snap, overviewClasses, v.hasGraph())
	return err
}

type pathsView struct {
	Pins     *analysis.PathsResult
	Branches *analysis.Table[analysis.BranchRow]
	Class    string
	catalog  *heap.Catalog
}

// Defines reports whether a name is that of a class, and not of a primitive type.
func (p pathsView) Defines(name string) bool { return len(p.catalog.Named(name)) > 0 }

func (v *visit) paths() error {
	q := v.Query
	if q.Get("address") == "" {
		return v.classPaths()
	}
	options := analysis.PathsOptions{Address: q.address(), Page: q.rows(pinRows)}
	v.Title = "Paths to " + options.Address.String()
	v.command("paths", options.Address)
	if err := v.checkObject(options.Address); err != nil {
		return err
	}
	result, err := analyze(v, analysis.Paths, options)
	if err == nil {
		v.Result, v.View, v.Pager = result, pathsView{Pins: &result}, q.pager("offset", options.Page, result.Total)
	}
	return err
}

func (v *visit) classPaths() error {
	q := v.Query
	options := analysis.ClassPathsOptions{
		Selection: analysis.Selection{Class: q.Get("class"), Exact: q.flag("exact")},
		Page:      analysis.Page{Limit: q.rows(branchRows).Limit},
	}
	name, _, err := describeClass(v.snap.Catalog(), options.Class)
	if err != nil {
		return err
	}
	v.Title, v.Tab = "Paths to "+name, "histogram"
	v.command("paths", "--class", options.Class, "--exact", options.Exact)
	result, err := analyze(v, analysis.ClassPaths, options)
	if err == nil {
		v.Result, v.View = result, pathsView{Branches: &result, Class: name, catalog: v.snap.Catalog()}
	}
	return err
}

func (v *visit) dominators() error {
	q := v.Query
	by := q.choice("by", "object", "class")
	options := analysis.DominatorsOptions{Under: q.address(), ByClass: by == "class", Page: q.rows(dominatorRows)}
	v.Title = "Dominators"
	if v.command("dominators", "--by", by); options.Under != 0 {
		v.command("dominators", "--by", by, options.Under)
		if err := v.checkObject(options.Under); err != nil {
			return err
		}
	}
	result, err := analyze(v, analysis.Dominators, options)
	if err == nil {
		v.Result, v.View, v.Pager = result, result, q.pager("offset", options.Page, result.Total)
	}
	return err
}

func (v *visit) loaders() error {
	options := analysis.LoadersOptions{Stale: v.Query.flag("stale"), Page: v.Query.rows(loaderRows)}
	v.Title = "Class loaders"
	v.command("loaders", "--stale", options.Stale)
	result, err := analyze(v, analysis.Loaders, options)
	if err == nil {
		v.Result, v.View, v.Pager = result, result, v.Query.pager("offset", options.Page, result.Total)
	}
	return err
}

type threadsView struct {
	Stacks *analysis.ThreadsResult
	Locals *analysis.Table[analysis.ThreadLocalRow]
}

func (v *visit) threads() error {
	q, view := v.Query, &threadsView{}
	v.Title, v.View = "Threads", view
	page, name := q.rows(threadRows), strings.TrimSpace(q.Get("name"))
	if q.flag("locals") {
		v.command("threads", "--thread-locals", true, "--name", name)
		result, err := analyze(v, analysis.ThreadLocals, analysis.ThreadLocalsOptions{Page: page, Name: name})
		if err == nil {
			v.Result, view.Locals, v.Pager = result, &result, q.pager("offset", page, result.Total)
		}
		return err
	}
	options := analysis.ThreadsOptions{
		Page: page, Name: name, TextLimit: v.textLimit(),
		Group: analysis.ThreadGrouping(q.choice("group", "virtual", "all", "none")),
		Sort:  analysis.Order(q.choice("sort", "retained", "count", "name")),
	}
	v.command("threads", "--name", name, "--group", options.Group, "--sort", options.Sort)
	result, err := analyze(v, analysis.Threads, options)
	if err == nil {
		v.Result, view.Stacks, v.Pager = result, &result, q.pager("offset", page, result.Total)
	}
	return err
}
