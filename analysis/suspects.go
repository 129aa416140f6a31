package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
)

func (s *leakSearch) addPiles(ctx context.Context) error {
	s.exploreChildren(s.Top(heap.Strong), s.result.Strong, 0)
	for _, p := range s.piles {
		suspect := Suspect{Kind: BigOwner, Retained: p.size, Count: int64(len(p.members))}
		if len(p.members) > 1 {
			suspect.Kind = ManyOwners
		}
		n := s.collectionOf(p.node)
		suspect.Summary, suspect.Contents = s.describePile(p, n)
		if suspect.Kind == BigOwner {
			suspect.Summary += s.fieldOf(n)
		}
		if p.members == nil && p.size < s.held(p.node) {
			suspect.Summary += ", apart from the suspects in it"
		}
		if err := s.addHeld(ctx, suspect, n); err != nil {
			return err
		}
	}
	return nil
}

// fieldOf names the instance field that n is in, if it has one.
func (t *tracer) fieldOf(n heap.Node) string {
	owner := t.Parent(n)
	if owner == heap.NoNode || t.kind(owner) == jdk.KindPart {
		return ""
	}
	if edge, _ := t.Edge(owner, n); edge.Via == index.ViaField {
		return ", " + t.jdk.Class(t.classOf(owner)).SimpleName() + "." + edge.Name
	}
	return ""
}

// describePile says what is in a pile whose owner is n.
func (t *tracer) describePile(p pile, n heap.Node) (string, *Contents) {
	ref := t.ref(n)
	switch isArray := t.jdk.Class(t.classOf(n)).IsArray(); {
	case len(p.members) > 1:
		return fmt.Sprintf("%s instances of %s with no one owner", humanize.Comma(int64(len(p.members))), ref.Class), t.contentsOfGroup(p.members, p.size)
	case p.linked:
		return fmt.Sprintf("%s objects linked from one %s", humanize.Comma(t.RetainedCount(n)), ref.Class), nil
	case ref.Length != nil && isArray:
		return fmt.Sprintf("one %s of length %s", ref.Class, humanize.Comma(int64(*ref.Length))), t.contentsOf(n)
	case ref.Length != nil:
		return fmt.Sprintf("%s entries in one %s", humanize.Comma(int64(*ref.Length)), ref.Class), t.contentsOf(n)
	case ref.Class == heap.ClassClass:
		return "the static fields of " + ref.Name, t.contentsOfGroup(p.rest, p.size)
	case ref.Name != "":
		return fmt.Sprintf("the objects under %s %q", ref.Class, ref.Name), t.contentsOfGroup(p.rest, p.size)
	default:
		return "the objects under one " + ref.Class, t.contentsOfGroup(p.rest, p.size)
	}
}

// locate says where most of a suspect's memory is, given the largest of its objects.
func (s *leakSearch) locate(suspect *Suspect, largest heap.Node) {
	const locatedShare = 4
	inner := pileSearch{tracer: s.tracer, threshold: max(s.held(largest)/locatedShare, 1), explained: func(heap.Object) bool { return false }}
	if inner.explore(largest, 0); len(inner.piles) == 0 {
		return
	}
	p := slices.MaxFunc(inner.piles, func(a, b pile) int { return cmp.Compare(a.size, b.size) })
	n := s.collectionOf(p.node)
	suspect.Where, suspect.Contents = s.describePile(p, n)
	if n != largest {
		suspect.Where += ", at " + s.path(s.chain(heap.NoNode, n)).Expression()
	}
}

// addStaleLoaders makes one suspect of all leaked loaders that are pinned alike.
func (s *leakSearch) addStaleLoaders(ctx context.Context) (err error) {
	if s.loaders, err = s.tracer.loaders(ctx); err != nil {
		return err
	}
	var series [][]*loader
	position := map[string]int{}
	for _, l := range s.loaders {
		if l.Verdict != VerdictLeak {
			continue
		}
		s.staleLoaders[l.Address], s.nodes[l.Address] = true, true
		for _, id := range l.classes {
			s.classes[id] = true
		}
		found, err := l.pins(ctx)
		if err != nil {
			return err
		}
		for _, h := range found.holders {
			for _, route := range h.routes {
				for _, n := range s.fromRoot(route) {
					s.loaderPins.Add(uint32(n))
				}
			}
		}
		key := l.Class + found.signature()
		if _, seen := position[key]; !seen {
			position[key], series = len(series), append(series, nil)
		}
		series[position[key]] = append(series[position[key]], l)
	}
	for _, alike := range series {
		if err := s.addLoaderSeries(ctx, alike); err != nil {
			return err
		}
	}
	return nil
}

// signature is equal for objects that the same holders pin in the same ways.
func (p *pinning) signature() string {
	var pins []string
	for _, g := range p.groups {
		pin := fmt.Sprint(numbersMasked(g.name), slices.Sorted(slices.Values(g.shapes)))
		if g.kind == PinStatic {
			pin += fmt.Sprint(g.origin)
		}
		pins = append(pins, numbersMasked(pin))
	}
	return fmt.Sprint(slices.Sorted(slices.Values(pins)))
}

func (s *leakSearch) addLoaderSeries(ctx context.Context, alike []*loader) error {
	all, first := roaring.New(), alike[0]
	for _, l := range alike {
		all.Or(l.pinning.own)
	}
	freed, err := s.RetainedBy(ctx, all)
	if err != nil {
		return err
	}
	suspect := Suspect{
		Kind: StaleLoader, Leak: true, Evidence: first.Evidence, Count: int64(len(alike)), Retained: freed.Size,
		Summary: fmt.Sprintf("a stale %s with %s", first.Class, english.Plural(first.Classes, "class", "")),
	}
	if len(alike) > 1 {
		suspect.Summary = fmt.Sprintf("%s stale loaders of type %s", humanize.Comma(suspect.Count), first.Class)
	}
	heaviest, err := largest(ctx, first.pinning.own, 1, s.held)
	if err != nil {
		return err
	}
	s.locate(&suspect, heaviest[0])
	s.add(suspect, first.node, first.pinning)
	return nil
}

const (
	finalizerClass = "java.lang.ref.Finalizer"
	// minBacklog is how many waiting objects are worth a mention, however small they are.
	minBacklog = 10_000
)

func (s *leakSearch) addFinalizers(ctx context.Context) error {
	class := s.jdk.BootClass(finalizerClass)
	if class == heap.NoClass {
		return nil
	}
	// Those that the snapshot's own collection found are not in the queue yet, and are no backlog.
	enqueued := s.enqueuedMark()
	waiting, err := filter(ctx, s.objects.InstancesOf(class), func(n heap.Node) (bool, error) {
		o := s.objects.Object(n)
		return s.jdk.Get(o, "queue") == enqueued && s.jdk.Get(o, "referent").Addr() != 0, nil
	})
	if err != nil || waiting.IsEmpty() {
		return err
	}
	var referents []heap.Node
	garbage := roaring.New()
	for n := range roaring.Values(waiting) {
		referent := s.objects.Node(s.jdk.Get(s.objects.Object(heap.Node(n)), "referent").Addr())
		if referent != heap.NoNode && (s.Strength(referent) != heap.Strong || s.Parent(referent) == heap.Node(n)) {
			referents = append(referents, referent)
			garbage.Add(uint32(referent))
		}
	}
	freed, err := s.RetainedBy(ctx, garbage)
	if err != nil || len(referents) == 0 || len(referents) < minBacklog && freed.Size < s.threshold {
		return err
	}
	s.classes[class] = true
	suspect := Suspect{
		Kind: FinalizerBacklog, Count: int64(len(referents)), Retained: freed.Size + heap.Bytes(len(referents))*s.jdk.Class(class).Size,
		Summary:  humanize.Comma(int64(len(referents))) + " objects that wait to be finalized",
		Contents: s.contentsOfGroup(referents, freed.Size),
	}
	if freed.Size >= s.threshold {
		suspect.Leak, suspect.Evidence = true, "they are garbage, and the finalizer thread has not kept up"
	}
	return s.addHeld(ctx, suspect, slices.MinFunc(referents, s.Larger))
}

// enqueuedMark returns what a Reference has in place of its queue while it is in that queue.
func (t *tracer) enqueuedMark() heap.Value {
	if queue := t.jdk.BootClass("java.lang.ref.ReferenceQueue"); queue != heap.NoClass {
		return t.jdk.Class(queue).Static("ENQUEUED")
	}
	return heap.RefTo(1) // equals no field
}

func (s *leakSearch) addThreadLocals(ctx context.Context) error {
	groups, err := s.threads.groupLocals(ctx, "")
	for i := 0; i < len(groups) && err == nil; i++ {
		// A thread local that pins a stale loader has been reported as that.
		if group := groups[i]; !group.entries.Intersects(&s.loaderPins) {
			err = s.addThreadLocal(ctx, group)
		}
	}
	return err
}

func (s *leakSearch) addThreadLocal(ctx context.Context, group *localGroup) error {
	var size heap.Bytes
	for entry := range roaring.Values(group.entries) {
		size += s.held(heap.Node(entry))
	}
	if size < s.threshold {
		return nil
	}
	var values []heap.Node
	for n := range roaring.Values(group.entries) {
		entry := heap.Node(n)
		values = append(values, s.objects.Node(s.jdk.Get(s.objects.Object(entry), "value").Addr()))
		// An entry is in the table of a map of a thread.
		if chain := s.chain(heap.NoNode, entry); len(chain) >= 4 {
			locals, thread := chain[len(chain)-3], chain[len(chain)-4]
			s.nodes[s.objects.Object(locals).Addr] = true
			s.discount[thread] = min(s.discount[thread]+s.held(entry), s.held(thread))
		}
	}
	row := group.row
	suspect := Suspect{
		Kind: ThreadLocalLeak, Retained: size, Count: row.Entries, Contents: s.contentsOfGroup(values, size),
		Summary: fmt.Sprintf("%s in %s", row.Name, english.Plural(int(row.Threads), "thread", "")),
	}
	if row.Stale {
		suspect.Leak, suspect.Evidence = true, "their ThreadLocal is garbage, so nothing can read or remove them"
		suspect.Summary = fmt.Sprintf("%s stale values in %s", humanize.Comma(row.Entries), english.Plural(int(row.Threads), "thread", ""))
	}
	largest := s.objects.Node(row.Address)
	if row.Entries == row.Threads && s.HasChildren(largest) {
		s.locate(&suspect, largest)
	}
	return s.addHeld(ctx, suspect, largest)
}

// thrower returns the thread whose OutOfMemoryError made the JVM write the snapshot, or nil.
func (s *leakSearch) thrower(ctx context.Context) (*Thrower, error) {
	threads, err := s.threads.live(ctx, "", true)
	if err != nil || len(threads) == 0 {
		return nil, err
	}
	thrower := &Thrower{Address: threads[0].stack.Addr, Frames: []heap.Frame{}}
	if !s.hideValues {
		thrower.Name = threads[0].Name
	}
	for _, frame := range threads[0].stack.Frames {
		thrower.Frames = append(thrower.Frames, s.Frames()[frame])
	}
	return thrower, nil
}
