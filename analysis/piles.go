package analysis

import (
	"maps"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

// A pile is a place where retained memory stops flowing down the dominator tree
// and spreads out: a collection, an array, a linked structure, many objects of
// one class, or an object with many small children. The search descends from the
// top into big children only, so it visits few objects of any heap.

type pile struct {
	node    heap.Node   // the owner, or the largest of the members
	members []heap.Node // set for many objects of one class
	rest    []heap.Node // an owner's children that are in no other pile
	size    heap.Bytes  // held strongly, and in no other pile
	linked  bool        // node heads a chain or a tree of its own class

	largest heap.Bytes // of the members
}

func (p *pile) add(member heap.Node, size heap.Bytes) {
	if p.members == nil || size > p.largest {
		p.node, p.largest = member, size
	}
	p.members, p.size = append(p.members, member), p.size+size
}

const (
	// minSiblings is how many big siblings of one class are a pile, rather than each hold one.
	minSiblings = 3
	// An entry is looked into if it has more than 1/dominantEntry of its collection.
	dominantEntry = 3
	// An object heads a linked structure if its class recurs linkedRepeats times in lookAhead steps.
	linkedRepeats, lookAhead = 4, 16
	maxPileDepth             = 100
)

type pileSearch struct {
	*tracer
	threshold heap.Bytes
	// explained reports whether an object's memory belongs to another suspect.
	explained func(heap.Object) bool
	// discount is memory inside an object that belongs to another suspect.
	discount map[heap.Node]heap.Bytes
	piles    []pile
}

// held returns the part of an object's retained size that is held as firmly as it is.
func (t *tracer) held(n heap.Node) heap.Bytes {
	if t.Strength(n) != heap.Strong {
		return t.Retained(n)
	}
	soft, weak := t.Loose(n)
	return t.Retained(n) - soft - weak
}

// explore finds the piles under n, and returns how much of its memory is accounted for.
func (s *pileSearch) explore(n heap.Node, depth int) heap.Bytes {
	o := s.objects.Object(n)
	if s.explained(o) {
		return s.held(n)
	}
	found := pile{node: n}
	var claimed heap.Bytes
	switch {
	case depth > maxPileDepth:
	case s.jdk.Kind(o.Class) == jdk.KindCollection || s.jdk.Class(o.Class).IsArray():
		for _, entry := range s.bigEntries(n, lookAhead) {
			if e := s.objects.Object(entry); s.explained(e) || s.jdk.Kind(e.Class) == jdk.KindClass ||
				s.held(entry) > s.held(n)/dominantEntry && s.HasChildren(entry) {
				claimed += s.explore(entry, depth+1)
			}
		}
	case s.isLinked(n, o.Class):
		found.linked = true
	default:
		claimed, found.rest = s.exploreChildren(s.Children(n), s.held(n), depth+1)
	}
	if found.size = s.held(n) - claimed; found.size < s.threshold {
		return claimed
	}
	s.piles = append(s.piles, found)
	return s.held(n)
}

// big returns the leading nodes of a list that pass the threshold.
func (s *pileSearch) big(list index.Nodes) (nodes []heap.Node) {
	for n := range list.All() {
		if s.Retained(n) < s.threshold {
			break
		}
		if s.Strength(n) == heap.Strong && s.held(n) >= s.threshold {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// bigEntries returns the big objects that a collection or an array holds, looking through its parts.
func (s *pileSearch) bigEntries(n heap.Node, depth int) (entries []heap.Node) {
	above := s.classOf(n)
	for _, child := range s.big(s.Children(n)) {
		if !s.isPartOf(above, s.classOf(child)) {
			entries = append(entries, child)
		} else if depth > 0 {
			entries = append(entries, s.bigEntries(child, depth-1)...)
		}
	}
	return entries
}

// isPartOf reports whether an object of a class is internal to the collection that its holder is, or is a part of.
func (t *tracer) isPartOf(holder, class heap.ClassID) bool {
	kind := t.jdk.Kind(class)
	return kind == jdk.KindPart || t.jdk.Kind(holder) == jdk.KindCollection &&
		(t.jdk.Class(class).Elem == heap.Ref || kind == jdk.KindCollection && t.jdk.IsWrapper(holder))
}

func (t *tracer) largestChild(n heap.Node) heap.Node {
	for child := range t.Children(n).All() {
		return child
	}
	return heap.NoNode
}

func (s *pileSearch) isLinked(n heap.Node, class heap.ClassID) bool {
	repeats := 0
	for range lookAhead {
		if n = s.largestChild(n); n == heap.NoNode {
			break
		}
		if s.classOf(n) == class && s.jdk.Kind(class) != jdk.KindClass {
			repeats++
		}
	}
	return repeats >= linkedRepeats
}

// exploreChildren looks into the big objects of a list one by one, and at the others class by class.
// It returns how much of their total is accounted for, and the objects that are in no pile.
func (s *pileSearch) exploreChildren(list index.Nodes, total heap.Bytes, depth int) (claimed heap.Bytes, rest []heap.Node) {
	big := s.big(list)
	siblings := map[heap.ClassID]int{}
	for _, n := range big {
		siblings[s.classOf(n)]++
	}
	big = slices.DeleteFunc(big, func(n heap.Node) bool {
		kind := s.kind(n)
		return siblings[s.classOf(n)] >= minSiblings && kind != jdk.KindClass && kind != jdk.KindCollection && kind != jdk.KindThread
	})
	for _, n := range big {
		claimed += s.explore(n, depth)
	}
	if total-claimed < s.threshold {
		return claimed, nil
	}
	groups := map[heap.ClassID]*pile{}
	inOrder := list.Page(0, 0)
	slices.Sort(inOrder) // which keeps the reads close together
	for _, n := range inOrder {
		if s.Strength(n) != heap.Strong || slices.Contains(big, n) {
			continue
		}
		o := s.objects.Object(n)
		if s.explained(o) {
			claimed += s.held(n)
			continue
		}
		group := groups[o.Class]
		if group == nil {
			group = &pile{}
			groups[o.Class] = group
		}
		group.add(n, s.held(n)-s.discount[n])
		claimed += s.discount[n]
	}
	for _, class := range slices.Sorted(maps.Keys(groups)) {
		// Classes are many in every JVM, and have nothing in common.
		if group := groups[class]; group.size >= s.threshold && s.jdk.Kind(class) != jdk.KindClass {
			s.piles, claimed = append(s.piles, *group), claimed+group.size
		} else {
			rest = append(rest, group.members...)
		}
	}
	return claimed, rest
}

// maxTableReferrers bounds the search for the collection that an array belongs to.
const maxTableReferrers = 16

// collectionOf returns the collection whose table n is, or else n. The table is
// not dominated by its collection while a frame holds it too, as when it grows.
func (t *tracer) collectionOf(n heap.Node) heap.Node {
	array := t.objects.Object(n)
	if !t.jdk.Class(array.Class).IsArray() {
		return n
	}
	for _, referrer := range t.Referrers(n).Page(0, maxTableReferrers) {
		if c, ok := t.jdk.Collection(t.objects.Object(referrer)); ok {
			if table, ok := c.Table(); ok && table.Addr == array.Addr {
				return referrer
			}
		}
	}
	return n
}
