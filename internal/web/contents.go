package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/script"
	"github.com/heapscan/heapscan/snapshot"
)

// The pages that say what is in the heap.

const (
	// filterSteps bounds the work of a filter on one object.
	filterSteps  = 1_000_000
	keptListings = 4
	// keptWaste is how many findings can be paged through. A heap can have millions.
	keptWaste = 2000
)

func (v *visit) info() error {
	v.Title = "Snapshot"
	if _, err := need(v, v.objects()); err != nil {
		return err
	}
	options := analysis.InfoOptions{Reachable: v.hasGraph()}
	v.command("info", "--reachable", options.Reachable)
	result, err := analysis.Info(v.ctx, v.snap, options)
	if err == nil {
		v.Result, v.View = result, &result.Rows[0]
	}
	return err
}

// histogramView is a histogram with what its table needs to know.
type histogramView struct {
	analysis.HistogramResult
	Options analysis.HistogramOptions
	Query   *query // nil where the columns cannot be sorted
	catalog *heap.Catalog
}

// Repeats reports whether several loaders define a row's class.
func (h *histogramView) Repeats(row analysis.HistogramRow) bool {
	return row.Address != 0 && len(h.catalog.Named(row.Class)) > 1
}

// Link returns the page that says more about a row, or "" if there is none.
func (h *histogramView) Link(row analysis.HistogramRow) string {
	switch {
	case h.Options.By == analysis.ByLoader && row.Loader == 0:
		return ""
	case h.Options.By == analysis.ByLoader:
		return link("object", "address", row.Loader)
	case h.Options.By == analysis.ByPackage && *row.Package == "":
		return link("histogram")
	case h.Options.By == analysis.ByPackage:
		return link("histogram", "q", row.Class)
	case h.Repeats(row):
		return link("instances", "class", row.Address, "exact", 1)
	default:
		return link("instances", "class", row.Class, "exact", 1)
	}
}

func (v *visit) histogram() (err error) {
	q := v.Query
	view := &histogramView{Query: q, catalog: v.snap.Catalog(), Options: analysis.HistogramOptions{
		Page:  q.rows(pageRows),
		By:    analysis.Grouping(q.choice("by", "class", "package", "loader")),
		Sort:  cmp.Or(analysis.Order(q.choice("sort", "shallow", "retained", "count", "name")), analysis.OrderShallow),
		Class: searchPattern(v.snap.Catalog(), strings.TrimSpace(q.Get("q"))),
	}}
	options := &view.Options
	v.Title, v.View = "Histogram", view
	if options.Retained = v.hasGraph(); options.Sort == analysis.OrderRetained {
		err = v.needGraph()
	} else if options.By == analysis.ByLoader {
		_, err = need(v, v.objects())
	}
	v.command("histogram", "--by", options.By, "--class", options.Class, "--retained", options.Retained, "--sort", options.Sort)
	if err != nil {
		return err
	}
	view.HistogramResult, err = analysis.Histogram(v.ctx, v.snap, *options)
	if is[*heap.NoClassError](err) { // a search that finds nothing is no error
		err = nil
	}
	if err == nil {
		v.Result, v.Pager = view.HistogramResult, q.pager("offset", options.Page, view.Total)
	}
	return err
}

// searchPattern returns a glob for the class names that contain text. If none
// does, it tries the capitals that most of the names have there.
func searchPattern(catalog *heap.Catalog, text string) string {
	if text == "" || strings.ContainsAny(text, "*?") {
		return text
	}
	spellings, lower := map[string]int{text: 0}, strings.ToLower(text)
	for i := range catalog.Classes {
		name := catalog.Classes[i].Name
		if strings.Contains(name, text) {
			return "*" + text + "*"
		}
		if at := strings.Index(strings.ToLower(name), lower); at >= 0 && at+len(text) <= len(name) {
			spellings[name[at:at+len(text)]]++
		}
	}
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(spellings)), func(a, b string) int { return spellings[a] - spellings[b] })
	return "*" + commonest + "*"
}

// find leads to the object at an address, or else to the classes whose names contain a text.
func (v *visit) find() error {
	text := strings.TrimSpace(v.Query.Get("q"))
	if v.redirect = link("histogram", "q", text); strings.HasPrefix(strings.TrimPrefix(text, "@"), "0x") {
		v.redirect = link("object", "address", strings.TrimPrefix(text, "@"))
	}
	return nil
}

type instancesView struct {
	analysis.Table[analysis.InstanceRow]
	Options analysis.InstancesOptions
	Name    string   // of the class, or the pattern that selects several
	Fields  []string // the names that a filter can use, if the class is one
	Mixed   bool     // the rows are not all of the class Name
}

func (v *visit) instances() (err error) {
	q := v.Query
	view := &instancesView{Options: analysis.InstancesOptions{
		Selection: analysis.Selection{Class: q.Get("class"), Exact: q.flag("exact")},
		Page:      q.rows(pageRows), Sort: analysis.Order(q.choice("sort", "shallow", "retained")),
		Fields: true, TextLimit: v.textLimit(),
	}}
	options, where := &view.Options, strings.TrimSpace(q.Get("where"))
	v.Tab = "histogram"
	if view.Name, view.Fields, err = describeClass(v.snap.Catalog(), options.Class); err != nil {
		return err
	}
	v.Title, v.View = "Instances of "+view.Name, view
	if options.Retained = v.hasGraph(); options.Sort == analysis.OrderRetained {
		err = v.needGraph()
	} else {
		_, err = need(v, v.objects())
	}
	v.command("instances", "--class", options.Class, "--exact", options.Exact, "--where", where,
		"--fields", true, "--retained", options.Retained, "--sort", options.Sort)
	if err = cmp.Or(q.err, err); err != nil {
		return err
	}
	listing, err := v.listing(options.Selection, where)
	if err != nil {
		return err
	}
	if view.Table, err = listing.Instances(v.ctx, *options); err != nil {
		return err
	}
	view.Mixed = slices.ContainsFunc(view.Rows, func(row analysis.InstanceRow) bool { return row.Class != view.Name })
	v.Result, v.Pager = view.Table, q.pager("offset", options.Page, view.Total)
	return nil
}

// describeClass returns the full name and the fields of the class that a user means, or name itself if that is several.
func describeClass(catalog *heap.Catalog, name string) (full string, fields []string, err error) {
	ids, err := catalog.Select(name)
	if err != nil {
		return "", nil, err
	}
	if full = catalog.Class(ids[0]).Name; len(ids) > len(catalog.Named(full)) {
		return name, nil, nil
	}
	for _, field := range catalog.Fields(ids[0]) {
		if !strings.HasPrefix(field.Name, "<") {
			fields = append(fields, field.Name)
		}
	}
	return full, fields, nil
}

// listing is no job, since a filter must stop with its request. One that ran to its end is kept.
func (v *visit) listing(selection analysis.Selection, where string) (*analysis.Listing, error) {
	key := fmt.Sprintf("%q %t %q", selection.Class, selection.Exact, where)
	if kept, ok := v.listings.get(key); ok {
		return kept, nil
	}
	if where != "" {
		compiler, err := script.NewCompiler(v.ctx, v.snap, selection)
		if err != nil {
			return nil, err
		}
		compiler.MaxSteps = filterSteps
		if selection.Where, err = compiler.Where(where); err != nil {
			return nil, err
		}
	}
	listing, err := analysis.NewListing(v.ctx, v.snap, selection)
	if err == nil {
		v.listings.put(key, listing)
	}
	return listing, err
}

type wasteView struct {
	analysis.WasteResult
	Options analysis.WasteOptions
	Unkept  int64 // findings that only the command lists
}

func (v *visit) waste() error {
	q := v.Query
	var kinds []string
	for _, kind := range analysis.WasteKinds() {
		kinds = append(kinds, string(kind))
	}
	page, options := q.rows(pageRows), analysis.WasteOptions{
		Page: analysis.Page{Limit: keptWaste},
		Kind: analysis.WasteKind(q.choice("kind", kinds...)), By: analysis.WasteGrouping(q.choice("by", "field", "value")),
	}
	v.Title = "Waste"
	v.command("waste", "--kind", options.Kind, "--by", options.By)
	if q.err != nil {
		return q.err
	}
	result, err := need(v, job[analysis.WasteResult]{fmt.Sprintf("%#v", options), true,
		after(v.Server, v.graph(), func(ctx context.Context) (analysis.WasteResult, error) { return analysis.Waste(ctx, v.snap, options) })})
	if err != nil {
		return err
	}
	kept := len(result.Rows)
	result.Rows = result.Rows[min(page.Offset, kept):min(page.Offset+page.Limit, kept)]
	v.Result, v.View, v.Pager = result, &wasteView{result, options, result.Total - int64(kept)}, q.pager("offset", page, int64(kept))
	return nil
}

// largestClasses returns the top of the histogram by shallow size.
func largestClasses(ctx context.Context, snap *snapshot.Snapshot, rows int, retained bool) (_ *histogramView, err error) {
	view := &histogramView{catalog: snap.Catalog(), Options: analysis.HistogramOptions{
		Page: analysis.Page{Limit: rows}, Retained: retained, Sort: analysis.OrderShallow,
	}}
	view.HistogramResult, err = analysis.Histogram(ctx, snap, view.Options)
	return view, err
}
