package main

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/render"
)

func init() { register(inspectCommand) }

func inspectCommand() *command {
	const target = "ADDRESS|CLASS"
	var referrers bool
	var offset uint
	return &command{
		name: "inspect", group: groupContents, args: snapshotArg + " " + target, takes: lists | retains, screen: 20,
		summary: "Show one object or class: fields, statics, contents, referrers",
		about: `Shows an object's fields, inherited and static ones too, and the contents of a
string, an array or a JDK collection. A class is shown once for each loader that
defines it. Retained sizes and reachability are added once the graph exists.

--limit and --offset page the contents and the referrers. The limit counts lines,
which hold 16 elements of a primitive array or 100 characters of a text.`,
		examples: []string{
			"inspect app.hprof 0x7f3a1c40",
			"inspect app.hprof com.shop.Cache",
			"inspect app.hprof 0x7f3a1c40 --referrers",
			"inspect app.hprof 0x7f3a1c40 --offset 1000 --limit 50",
		},
		flags: []cli.Flag{
			&cli.BoolFlag{Name: "referrers", Destination: &referrers, Usage: "list the objects that refer to it; builds the graph"},
			&cli.UintFlag{Name: "offset", Destination: &offset, Usage: "skip the first `N` entries, elements, characters or referrers"},
		},
		run: func(c *call) error {
			options := analysis.InspectOptions{Page: c.page(), Target: c.arg(target)}
			if strings.HasPrefix(options.Target, "0x") {
				if _, err := c.address(target); err != nil {
					return err
				}
			}
			snap, err := c.snapshot()
			if err != nil {
				return err
			}
			if options.Contents = (analysis.Page{Offset: int(min(offset, maxLimit)), Limit: c.limit()}); referrers {
				options.Referrers = &options.Contents
			}
			if c.format == render.Text {
				options.TextLimit = textLimit
			}
			result, err := analysis.Inspect(c.ctx, snap, options)
			if err != nil {
				return err
			}
			return show(c, result, func(p *render.Page, result analysis.Table[analysis.Inspection]) {
				for i, row := range result.Rows {
					if i > 0 {
						p.Blank()
					}
					inspectionText(p, row, options.Referrers)
				}
				p.More(result.Total-int64(len(result.Rows)), "class")
			})
		},
	}
}

func inspectionText(p *render.Page, o analysis.Inspection, referrers *analysis.Page) {
	if isReference(o.Value) {
		p.Linef("%v", o.Value)
	} else {
		p.Linef("%s %s @%v", o.Class, analysis.Format(o.Value), o.Address)
	}
	p.Indent(func() {
		p.Row("shallow", render.Size(o.Shallow))
		if o.Ownership != nil {
			ownershipRows(p, o.Ownership)
		}
		if o.Definition != nil {
			definitionRows(p, o.Definition)
		}
	})
	section := func(title string, present bool, body func()) {
		if present {
			p.Blank()
			p.Linef("%s", title)
			p.Indent(body)
		}
	}
	section("Instance fields", o.Definition != nil && len(o.Definition.Fields) > 0, func() {
		for _, field := range o.Definition.Fields {
			p.Row(field.Type, field.Name, onlyIf(field.Class != o.Definition.Name, "from "+field.Class))
		}
	})
	section("Statics", len(o.Statics) > 0 && o.Definition != nil, func() { fieldRows(p, o.Statics, o.Targets, true) })
	section("Fields"+onlyIf(o.Definition != nil, " of the class object"), len(o.Fields) > 0, func() { fieldRows(p, o.Fields, o.Targets, false) })
	section("Statics", len(o.Statics) > 0 && o.Definition == nil, func() { fieldRows(p, o.Statics, o.Targets, true) })
	if c := o.Contents; c != nil {
		title := fmt.Sprintf("Contents: %s of %s%s", c.Kind, render.Count(c.Length), onlyIf(c.Capacity > 0, ", capacity "+render.Count(c.Capacity)))
		section(title, true, func() { contentsText(p, c) })
	}
	section("Referrers", referrers != nil && o.Ownership != nil && o.ReferrerCount > 0, func() {
		for _, r := range o.Referrers {
			p.Linef("%s", referrerText(r))
		}
		p.More(int64(o.ReferrerCount-referrers.Offset-len(o.Referrers)), "referrer")
	})
}

func ownershipRows(p *render.Page, o *analysis.Ownership) {
	p.Row("retained", render.Size(o.Retained)+" in "+render.Plural(o.RetainedCount, "object"))
	p.Row("reachability", o.Reachability.String())
	if len(o.Roots) > 0 {
		p.Row("GC root", o.Roots)
	}
	if o.Dominator != nil {
		p.Row("dominator", o.Dominator)
	}
	p.Row("referrers", render.Count(o.ReferrerCount))
}

func definitionRows(p *render.Page, d *analysis.ClassDefinition) {
	if len(d.Supers) > 0 {
		p.Row("extends", d.Supers)
	}
	if len(d.Interfaces) > 0 {
		p.Row("implements", d.Interfaces)
	}
	if d.Loader != nil {
		p.Row("loader", d.Loader)
	} else {
		p.Row("loader", "boot")
	}
	instances := render.Count(d.Count) + onlyIf(d.InstanceSize > 0, " of "+render.Size(d.InstanceSize)) + ", " + render.Size(d.Shallow) + " shallow"
	if d.Retained != nil {
		instances += ", " + render.Size(*d.Retained) + " retained"
	}
	p.Row("instances", instances)
}

func fieldRows(p *render.Page, fields analysis.Fields, targets []analysis.FieldTarget, static bool) {
	byName := map[string]analysis.FieldTarget{}
	for _, target := range targets {
		if target.Static == static {
			byName[target.Name] = target
		}
	}
	for _, field := range fields {
		p.Row(field.Name, heldText(field.Value, byName[field.Name].Address, byName[field.Name].Retained))
	}
}

// heldText gives a string, a box or an enum constant its address too, so that it can be inspected in turn.
func heldText(value analysis.Value, addr heap.Addr, retained *heap.Bytes) string {
	if len(analysis.Format(value)) > textLimit {
		value = withoutPreview(value)
	}
	text := analysis.Format(value) + onlyIf(!isReference(value) && addr != 0, " @"+addr.String())
	if retained != nil {
		text += ", retains " + render.Size(*retained)
	}
	return text
}

func isReference(value analysis.Value) bool {
	_, is := value.(analysis.Ref)
	return is
}

func contentsText(p *render.Page, c *analysis.ContentPage) {
	for _, e := range c.Entries {
		key := "[" + analysis.Format(e.Key) + "]"
		if e.Stale {
			key = "[stale key]"
		}
		p.Row(key, heldText(e.Value, e.Address, e.Retained))
	}
	at := c.Offset
	for line := range slices.Chunk(c.Elements, analysis.ElementsPerLine) {
		p.Row(fmt.Sprintf("[%d]", at), line)
		at += len(line)
	}
	data, _ := hex.DecodeString(c.Hex) // the analysis wrote it
	for line := range slices.Chunk(data, analysis.ElementsPerLine) {
		p.Row(fmt.Sprintf("[%d]", at), fmt.Sprintf("% x", line), printableASCII(line))
		at += len(line)
	}
	for line := range strings.Lines(c.Text) {
		p.Linef("%s", strings.TrimSuffix(line, "\n"))
	}
	noun := cmp.Or(onlyIf(c.Kind == "text", "character"), onlyIf(c.Kind == "map", "entry"), "element")
	p.More(int64(c.Length-c.Offset-c.Shown), noun)
}

func printableASCII(data []byte) string {
	text := slices.Clone(data)
	for i, c := range text {
		if c < ' ' || c > '~' {
			text[i] = '.'
		}
	}
	return string(text)
}

func referrerText(r analysis.Referrer) string {
	var text string
	switch {
	case r.Collection != nil:
		text = fmt.Sprint(r.Entry, " of ", r.Collection)
	case r.Via == index.ViaField || r.Via == index.ViaElement:
		text = fmt.Sprint(onlyIf(r.Via == index.ViaField, "."), r.Name, " of ", r.Object)
	default:
		text = fmt.Sprint(r.Via.String(), onlyIf(r.Via == index.ViaLocal && r.Name != "", " in"), onlyIf(r.Name != "", " "+r.Name), " of ", r.Object)
	}
	return text + onlyIf(r.Strength != heap.Strong, ", a "+r.Strength.String()+" reference") +
		onlyIf(r.Reachability != heap.Strong, ", whose reachability is "+r.Reachability.String())
}
