package analysis

import (
	"slices"
	"strconv"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

// Ownership is what the graph knows of an object.
type Ownership struct {
	Retained      heap.Bytes      `json:"retained"`
	RetainedCount int64           `json:"retained_count"` // of objects, itself included
	Reachability  heap.Strength   `json:"reachability"`
	Dominator     *Ref            `json:"dominator,omitempty"`
	Roots         []heap.RootKind `json:"roots,omitempty"` // the kinds of GC root that it is
	// ReferrerCount leaves out the instances of a class, although each refers to it.
	ReferrerCount int        `json:"referrer_count"`
	Referrers     []Referrer `json:"referrers,omitempty"` // the one nearest to a root first
}

// Referrer is an object that refers to another.
type Referrer struct {
	Object Ref       `json:"object"`
	Via    index.Via `json:"via"`
	// Name is the field, the element as "[3]", or the method of which it is a local.
	Name         string        `json:"name,omitempty"`
	Strength     heap.Strength `json:"strength"`     // of the reference
	Reachability heap.Strength `json:"reachability"` // of the referrer
	Retained     heap.Bytes    `json:"retained"`     // of the referrer

	// Collection is the one that the referrer is a part of, and Entry the place in it, as `["key"]`.
	Collection *Ref   `json:"collection,omitempty"`
	Entry      string `json:"entry,omitempty"`
}

func (in *inspector) ownership(n heap.Node) *Ownership {
	g := in.graph
	referrers := g.Referrers(n)
	o := &Ownership{Retained: g.Retained(n), RetainedCount: g.RetainedCount(n), Reachability: g.Strength(n), ReferrerCount: referrers.Len()}
	if dominator := g.Dominator(n); dominator != heap.NoNode {
		o.Dominator = new(in.ref(in.objects.Object(dominator), false))
	}
	for _, root := range g.RootsOf(n) {
		o.Roots = append(o.Roots, root.Kind)
	}
	o.Roots = slices.Compact(o.Roots)
	if page := in.options.Referrers; page != nil {
		for _, from := range referrers.Page(page.Offset, page.Limit) {
			o.Referrers = append(o.Referrers, in.referrer(from, n))
		}
	}
	return o
}

func (in *inspector) referrer(from, to heap.Node) Referrer {
	g := in.graph
	edge, _ := g.Edge(from, to)
	r := Referrer{
		Object: in.ref(in.objects.Object(from), false), Via: edge.Via, Name: edge.Name,
		Strength: edge.Strength, Reachability: g.Strength(from), Retained: g.Retained(from),
	}
	switch edge.Via {
	case index.ViaElement:
		r.Name = "[" + strconv.Itoa(edge.Index) + "]"
	case index.ViaLocal:
		if root := g.Root(edge.Index); root.Frame >= 0 {
			frame := g.Frames()[g.Thread(root.Thread).Frames[root.Frame]]
			r.Name = frame.Class + "." + frame.Method
		}
	}
	r.Collection, r.Entry = in.enclosing(from, to)
	return r
}

// maxPartsClimbed bounds the search for a collection from one of its nodes, which in a linked list can be millions away.
const maxPartsClimbed = 1000

// enclosing returns the collection whose part holds the object to, with the label of its entry.
func (in *inspector) enclosing(part, to heap.Node) (collection *Ref, entry string) {
	upward := []heap.Object{in.objects.Object(to)}
	for n := part; n != heap.NoNode && len(upward) < maxPartsClimbed; n = in.graph.Parent(n) {
		o := in.objects.Object(n)
		upward = append(upward, o)
		if in.jdk.Kind(o.Class) == jdk.KindPart || n == part && in.jdk.Class(o.Class).IsArray() {
			continue
		}
		// The search goes on through the wrappers, so that a set is named in place of its map.
		step, ok := in.jdk.Step(len(upward), func(i int) heap.Object { return upward[len(upward)-1-i] })
		if !ok || step.Hops != len(upward)-1 {
			break
		}
		collection, entry = new(in.ref(o, false)), in.jdk.StepLabel(step)
	}
	return collection, entry
}
