package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(wasteCommand) }

// exampleLimit is how many characters of an example text shows.
const exampleLimit = 40

func wasteCommand() *command {
	var options analysis.WasteOptions
	var kinds []string
	for _, kind := range analysis.WasteKinds() {
		kinds = append(kinds, string(kind))
	}
	return &command{
		name: "waste", group: groupContents, args: snapshotArg, takes: lists, screen: 15,
		summary: "Find duplicates, empty and sparse collections, and boxes",
		about: `Finds memory that reachable objects take needlessly, with the bytes to be saved
and the field that holds them. After a field, [*] means inside its collection or
array, and {key} means as a key of its map or an element of its set.

It also lists direct buffers, whose memory is outside the heap.`,
		examples: []string{
			"waste app.hprof",
			"waste --kind duplicate-strings --by value app.hprof",
			"waste app.hprof --fail-if 'wasted > 50 * 1024 * 1024'",
		},
		flags: []cli.Flag{
			choice("kind", "only this `KIND`", &options.Kind, kinds...),
			choice("by", "one row for each `GROUP`", &options.By, "field", "value"),
		},
		run: func(c *call) error {
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			if options.Page = c.page(); c.format == render.Text {
				options.TextLimit = exampleLimit
			}
			result, err := analysis.Waste(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, result, func(p *render.Page, result analysis.WasteResult) { wasteText(p, result, options) })
		},
	}
}

func wasteText(p *render.Page, result analysis.WasteResult, options analysis.WasteOptions) {
	p.Linef("%v of the %v that is reachable could be saved (%v).", result.Wasted, result.Reachable, render.ShareOf(result.Wasted, result.Reachable))
	p.Blank()
	p.Row("WASTED", "COUNT", "KIND")
	for _, total := range result.Kinds {
		p.Row(total.Wasted, total.Count, strings.ReplaceAll(string(total.Kind), "-", " "))
	}
	if options.By == analysis.WasteByValue {
		repeatedText(p, result.Rows)
	} else if len(result.Rows) > 0 {
		p.Blank()
		p.Row("WASTED", "COUNT", "WHAT", "HELD BY", "EXAMPLE")
		for _, r := range result.Rows {
			adjective, _, _ := strings.Cut(string(r.Kind), "-")
			p.Row(r.Wasted, r.Count, adjective+" "+r.Class[strings.LastIndexByte(r.Class, '.')+1:], r.Field, wasteExample(r))
		}
	}
	p.More(result.Total-int64(len(result.Rows)), "row")
	repeatedText(p, result.Repeated)

	if len(result.Buffers) > 0 && options.Kind == "" {
		p.Blank()
		p.Row("CAPACITY", "COUNT", "DIRECT BUFFERS", "HELD BY")
		for _, r := range result.Buffers {
			p.Row(r.Capacity, r.Count, r.Memory, r.Field)
		}
	}
}

func repeatedText(p *render.Page, rows []analysis.WasteRow) {
	if len(rows) > 0 {
		p.Blank()
		p.Row("WASTED", "COPIES", "REPEATED VALUE", "ONE IS HELD BY")
	}
	for _, r := range rows {
		p.Row(r.Wasted, r.Count+1, analysis.Format(withoutPreview(r.Example)), r.Field)
	}
}

// wasteExample leaves out the class, which the row has already.
func wasteExample(r analysis.WasteRow) string {
	if isReference(r.Example) {
		return r.Address.String()
	}
	return analysis.Format(r.Example)
}

func withoutPreview(value analysis.Value) analysis.Value {
	if ref, ok := value.(analysis.Ref); ok {
		ref.Preview = nil
		return ref
	}
	return value
}
