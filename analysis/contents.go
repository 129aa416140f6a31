package analysis

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
)

// Contents breaks down the entries of a collection or an array, or a group of objects.
// Each list has the heaviest few parts, and counts only memory that goes with the owner.
type Contents struct {
	Entries int64 `json:"entries"`
	// Sampled, if not zero, is the number of evenly spread entries from which the parts are estimated.
	Sampled int64  `json:"sampled,omitempty"`
	ByClass []Part `json:"by_class"`
	ByKey   []Part `json:"by_key"`  // of a map; numbers in keys are masked with *
	BySize  []Part `json:"by_size"` // in powers of two
	// Inside says where in the larger entries their memory is, as `.attributes["cart"]`.
	Inside []Part `json:"inside"`
}

// Part is the entries that have something in common.
type Part struct {
	Name     string     `json:"name"`
	Count    int64      `json:"count"`
	Retained heap.Bytes `json:"retained"`
}

const (
	maxSampledEntries = 20_000
	maxParts          = 4
	// minInspectedEntry is the size from which the inside of an entry is worth naming.
	minInspectedEntry = 1 << 10
)

type parts map[string]*Part

func (p parts) add(name string, size heap.Bytes) {
	if p[name] == nil {
		p[name] = &Part{Name: name}
	}
	p[name].Count++
	p[name].Retained += size
}

func (p parts) heaviest(scale float64) []Part {
	list := []Part{}
	for _, part := range p {
		list = append(list, Part{part.Name, int64(float64(part.Count)*scale + 0.5), heap.Bytes(float64(part.Retained) * scale)})
	}
	slices.SortFunc(list, func(a, b Part) int {
		return cmp.Or(cmp.Compare(b.Retained, a.Retained), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Name, b.Name))
	})
	return list[:min(len(list), maxParts)]
}

// contentsOf breaks down what n holds: its entries, its elements, or else the objects that it dominates.
func (t *tracer) contentsOf(n heap.Node) *Contents {
	o := t.objects.Object(n)
	if c, ok := t.jdk.Collection(o); ok {
		return t.contents(c.Size(), c.All(), n)
	}
	switch elem := t.jdk.Class(o.Class).Elem; {
	case elem == heap.Ref:
		return t.contents(int(o.Length), func(yield func(jdk.Entry) bool) {
			for i := 0; i < int(o.Length) && yield(jdk.Entry{Value: t.jdk.Element(o, i).Addr()}); {
				i++
			}
		}, n)
	case !t.HasChildren(n):
		return nil
	default:
		return t.contentsOfGroup(t.Children(n).Page(0, 0))
	}
}

func (t *tracer) contentsOfGroup(nodes []heap.Node) *Contents {
	return t.contents(len(nodes), func(yield func(jdk.Entry) bool) {
		for _, n := range nodes {
			if !yield(jdk.Entry{Value: t.objects.Object(n).Addr}) {
				return
			}
		}
	}, heap.NoNode)
}

// contents breaks entries down. Unless owner is [heap.NoNode], an entry that others hold too has no size.
func (t *tracer) contents(count int, entries iter.Seq[jdk.Entry], owner heap.Node) *Contents {
	byClass, byKey, bySize, inside := parts{}, parts{}, parts{}, parts{}
	var seen, sampled int
	for e := range entries {
		// Of a large collection, an entry is taken whenever the share taken so far falls short.
		if seen++; count > maxSampledEntries && sampled*count >= seen*maxSampledEntries {
			continue
		}
		sampled++
		value, key := t.objects.Node(e.Value), t.objects.Node(e.Key)
		size := t.ownedSize(value, e, owner) + t.ownedSize(key, e, owner)
		if value == heap.NoNode && key == heap.NoNode {
			continue
		}
		main := value
		if value == heap.NoNode || t.ownedSize(key, e, owner) > size/2 {
			main = key
		}
		byClass.add(t.jdk.Class(t.classOf(main)).Name, size)
		bySize.add(sizeClass(size), size)
		if key != heap.NoNode {
			byKey.add(t.keyPattern(e.Key), size)
		}
		if size >= minInspectedEntry {
			if where, bulk := t.bulkOf(main); where != "" {
				inside.add(where, bulk)
			}
		}
	}
	scale := float64(seen) / float64(max(sampled, 1))
	c := &Contents{
		Entries: int64(seen),
		ByClass: byClass.heaviest(scale), ByKey: byKey.heaviest(scale), BySize: bySize.heaviest(scale), Inside: inside.heaviest(scale),
	}
	if sampled < seen {
		c.Sampled = int64(sampled)
	}
	return c
}

// ownedSize returns what n retains if it goes with its entry or with owner, and otherwise zero.
func (t *tracer) ownedSize(n heap.Node, e jdk.Entry, owner heap.Node) heap.Bytes {
	if n == heap.NoNode {
		return 0
	}
	holder := t.Dominator(n)
	switch {
	case owner == heap.NoNode:
	case holder == heap.NoNode || t.Strength(n) != t.Strength(owner):
		return 0
	case holder != owner && holder != t.objects.Node(e.Node) && t.collectionOf(holder) == holder && t.kind(holder) != jdk.KindPart:
		return 0
	}
	return t.held(n)
}

func sizeClass(size heap.Bytes) string {
	if size == 0 {
		return "held elsewhere too"
	}
	low := uint64(1) << (bits.Len64(uint64(size)) - 1)
	return fmt.Sprintf("%s to %s", humanize.IBytes(low), humanize.IBytes(2*low))
}

func (t *tracer) keyPattern(key heap.Addr) string {
	o, _ := t.jdk.Find(key)
	if _, plain := t.jdk.Plain(o, 1); plain && !t.hideValues {
		return numbersMasked(t.jdk.Label(key))
	}
	return t.jdk.Class(o.Class).Name
}

// bulkOf follows the child that has most of n's memory for as long as there is
// one. It returns the way to the last that is no part of a collection, and its size.
func (t *tracer) bulkOf(n heap.Node) (string, heap.Bytes) {
	bulk := n
	for at, i := n, 0; i < lookAhead; i++ {
		child := t.largestChild(at)
		if child == heap.NoNode || t.held(child) < t.held(n)/2 || t.kind(at) == jdk.KindString {
			break
		}
		if !t.isPartOf(t.classOf(at), t.classOf(child)) {
			bulk = child
		}
		at = child
	}
	if bulk == n {
		return "", 0
	}
	return numbersMasked(t.steps(append([]heap.Node{n}, t.chain(n, bulk)...)).suffix()), t.held(bulk)
}
