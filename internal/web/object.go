package web

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
)

const (
	contentRows  = 50
	referrerRows = 15
)

// objectView is one object, or the classes of one name for the user to choose from.
type objectView struct {
	*analysis.Inspection
	Choices []analysis.Inspection

	Paths         *analysis.PathsResult // with the first pin alone
	ReferrerPager *pager
}

func (v *visit) object() error {
	q := v.Query
	options := analysis.InspectOptions{Target: q.Get("class"), Contents: q.rows(contentRows), TextLimit: v.textLimit()}
	var err error
	if q.Get("address") != "" {
		options.Target, err = q.address().String(), v.checkObject(q.address())
	} else if _, err = v.snap.Catalog().Select(options.Target); err == nil {
		options.Limit = pageRows
		_, err = need(v, v.objects())
	}
	if err != nil {
		return err
	}
	if v.hasGraph() {
		options.Referrers = &analysis.Page{Offset: q.number("referrers", 0, 0, maxOffset), Limit: q.rows(referrerRows).Limit}
	}
	v.command("inspect", "--referrers", options.Referrers != nil, "--offset", q.Get("offset"), argument(options.Target))
	result, err := analysis.Inspect(v.ctx, v.snap, options)
	if err != nil {
		return err
	}
	v.Result = result
	if len(result.Rows) != 1 {
		v.Title, v.View = options.Target, &objectView{Choices: result.Rows}
		return nil
	}
	o := &result.Rows[0]
	view := &objectView{Inspection: o}
	v.Title, v.View = o.Class+" "+o.Address.String(), view
	if c := o.Contents; c != nil {
		options.Contents.Limit *= perLine(o)
		v.Pager = q.pager("offset", options.Contents, int64(c.Length))
	}
	if o.Ownership != nil && options.Referrers != nil && v.isPage() {
		view.ReferrerPager = q.pager("referrers", *options.Referrers, int64(o.ReferrerCount))
		paths, err := analyze(v, analysis.Paths, analysis.PathsOptions{Address: o.Address, Page: analysis.Page{Limit: 1}})
		if v.note(err); err == nil {
			view.Paths = &paths
		}
	}
	return nil
}

// perLine returns how much of an object's contents one unit of the limit shows.
func perLine(o *analysis.Inspection) int {
	switch c := o.Contents; {
	case c.Kind == "text":
		return analysis.CharactersPerLine
	case c.Hex != "" || len(c.Elements) > 0:
		return analysis.ElementsPerLine
	default:
		return 1
	}
}

// held is a value, with the address and size of its object if it has one.
type held struct {
	Name     string
	Value    analysis.Value
	Address  heap.Addr
	Retained *heap.Bytes
}

// Held joins the instance fields, or the static ones, with their targets.
func (o *objectView) Held(static bool) []held {
	targets := map[string]analysis.FieldTarget{}
	for _, target := range o.Targets {
		if target.Static == static {
			targets[target.Name] = target
		}
	}
	fields := o.Fields
	if static {
		fields = o.Statics
	}
	rows := make([]held, len(fields))
	for i, field := range fields {
		rows[i] = held{field.Name, field.Value, targets[field.Name].Address, targets[field.Name].Retained}
	}
	return rows
}

// Lines returns the contents of a primitive array, a few elements to a line.
func (o *objectView) Lines() string {
	c := o.Contents
	var b strings.Builder
	at, digits := c.Offset, len(strconv.Itoa(c.Offset+c.Shown))
	for line := range slices.Chunk(c.Elements, analysis.ElementsPerLine) {
		fmt.Fprintf(&b, "%*d ", digits, at)
		for _, element := range line {
			b.WriteString(" " + analysis.Format(element))
		}
		b.WriteByte('\n')
		at += len(line)
	}
	data, _ := hex.DecodeString(c.Hex) // the analysis wrote it
	for line := range slices.Chunk(data, analysis.ElementsPerLine) {
		fmt.Fprintf(&b, "%*d  % -*x  ", digits, at, 3*analysis.ElementsPerLine-1, line)
		for _, c := range line {
			if c < ' ' || c > '~' {
				c = '.'
			}
			b.WriteByte(c)
		}
		b.WriteByte('\n')
		at += len(line)
	}
	return b.String()
}
