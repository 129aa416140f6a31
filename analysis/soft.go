package analysis

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
)

// SoftHolder is memory that only soft references hold: a class loader, or the referents of one class.
type SoftHolder struct {
	Address  heap.Addr  `json:"address"` // of the largest
	Class    string     `json:"class"`
	Count    int64      `json:"count"`
	Retained heap.Bytes `json:"retained"`
	Holder   string     `json:"holder"` // as by [Path.Expression]
}

const (
	maxSoftHolders = 5
	// Soft memory is listed from 1/softShare of the strongly held heap.
	softShare = 100
)

// softGroup is objects that are shown as one [SoftHolder].
type softGroup struct {
	set     *roaring.Bitmap
	largest heap.Node
	count   int64
	size    heap.Bytes // a lower bound on what they retain together
}

func (s *leakSearch) addSoft(ctx context.Context) error {
	if s.result.Soft < s.result.Strong/softShare {
		return nil
	}
	groups, inLoader := s.softLoaders()
	groups = append(groups, s.softReferents(inLoader)...)
	slices.SortStableFunc(groups, func(a, b *softGroup) int { return cmp.Compare(b.size, a.size) })
	for _, group := range groups[:min(len(groups), 2*maxSoftHolders)] {
		freed, err := s.RetainedBy(ctx, group.set)
		if err != nil {
			return err
		}
		if ref := s.ref(group.largest); freed.Size >= s.result.Strong/softShare {
			holder := s.path(s.chain(heap.NoNode, group.largest)).Expression()
			s.result.SoftHolders = append(s.result.SoftHolders, SoftHolder{ref.Address, ref.Class, group.count, freed.Size, holder})
		}
	}
	holders := s.result.SoftHolders
	slices.SortStableFunc(holders, func(a, b SoftHolder) int { return cmp.Compare(b.Retained, a.Retained) })
	s.result.SoftHolders = holders[:min(len(holders), maxSoftHolders)]
	return nil
}

// softLoaders returns the softly held loaders, and the classes that they define.
func (s *leakSearch) softLoaders() (groups []*softGroup, classes heap.ClassSet) {
	classes = s.jdk.Exactly()
	for _, l := range s.loaders {
		if l.Verdict != VerdictSoft {
			continue
		}
		group := &softGroup{set: s.inseparable(l.node), largest: l.node, count: 1}
		for n := range roaring.Values(group.set) {
			group.size = max(group.size, s.Retained(heap.Node(n)))
		}
		for _, id := range l.classes {
			classes[id] = true
		}
		groups = append(groups, group)
	}
	return groups, classes
}

// softReferents groups the softly held referents by class, but for the given classes.
func (s *leakSearch) softReferents(but heap.ClassSet) (groups []*softGroup) {
	byClass := map[heap.ClassID]*softGroup{}
	for reference := range roaring.Values(s.objects.Instances(s.jdk.Subtypes(s.jdk.Named("java.lang.ref.SoftReference")...))) {
		n := s.objects.Node(s.jdk.Get(s.objects.Object(heap.Node(reference)), "referent").Addr())
		if n == heap.NoNode || s.Strength(n) != heap.Soft || but[s.classOf(n)] {
			continue
		}
		group := byClass[s.classOf(n)]
		if group == nil {
			group = &softGroup{set: roaring.New(), largest: n}
			byClass[s.classOf(n)] = group
		}
		if group.set.CheckedAdd(uint32(n)) {
			group.count, group.size = group.count+1, group.size+s.Retained(n)
		}
		if s.Larger(n, group.largest) < 0 {
			group.largest = n
		}
	}
	for _, class := range slices.Sorted(maps.Keys(byClass)) {
		groups = append(groups, byClass[class])
	}
	return groups
}
