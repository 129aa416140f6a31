package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/snapshot"
)

// LeaksOptions adjusts [Leaks].
type LeaksOptions struct {
	Page
	HideValues bool // leave out keys, and the names of threads and loaders
}

// SuspectKind says what sort of accumulation a suspect is.
type SuspectKind string

// The kinds of suspect.
const (
	BigOwner         SuspectKind = "big owner"
	ManyOwners       SuspectKind = "many owners"
	StaleLoader      SuspectKind = "stale loader"
	ThreadLocalLeak  SuspectKind = "thread local"
	FinalizerBacklog SuspectKind = "finalizer backlog"
)

// Suspect is a place where strongly held memory piles up.
type Suspect struct {
	Kind SuspectKind `json:"kind"`
	// Leak is set only where the snapshot has evidence of one. Size alone is none.
	Leak     bool   `json:"leak"`
	Evidence string `json:"evidence,omitempty"`
	Summary  string `json:"summary"` // what piles up, in words

	// Address and Class are those of the owner, or of the largest of Count owners.
	Address  heap.Addr  `json:"address"`
	Class    string     `json:"class"`
	Count    int64      `json:"count"`
	Retained heap.Bytes `json:"retained"` // what a fix would free
	Share    float64    `json:"share"`    // of the strongly held heap, from 0 to 1

	Holder string `json:"holder"` // Path on one line
	Path   Path   `json:"path"`
	Pins   []Pin  `json:"pins"` // the first few of all that hold it

	// Where, if set, says where in the suspect its memory is. Contents is then about that place.
	Where    string    `json:"where,omitempty"`
	Contents *Contents `json:"contents,omitempty"`
}

// LeaksResult lists the suspects by what a fix would free.
type LeaksResult struct {
	Table[Suspect]
	Strong heap.Bytes `json:"strong"` // the strongly held heap
	// Soft is held only softly, and goes before the JVM runs out of memory. SoftHolders are its largest parts.
	Soft        heap.Bytes   `json:"soft"`
	SoftHolders []SoftHolder `json:"soft_holders"`
	Weak        heap.Bytes   `json:"weak"` // held only weakly, and no suspect

	OutOfMemory *Thrower `json:"out_of_memory,omitempty"`
}

// Thrower is the thread that threw an OutOfMemoryError.
type Thrower struct {
	Address heap.Addr    `json:"address"`
	Name    string       `json:"name"`
	Frames  []heap.Frame `json:"frames"`
}

const (
	// A pile is a suspect from 1/suspectShare of the strongly held heap. In a heap so
	// small that the JDK's own tables pass that, it also needs minSuspect or causeShare.
	suspectShare = 20
	minSuspect   = 1 << 20
	// causeShare is the part of an exhausted heap that makes a suspect its likely cause.
	causeShare = 0.25
)

// Leaks finds and explains the likely leaks. The answer is kept in the index.
func Leaks(ctx context.Context, snap *snapshot.Snapshot, options LeaksOptions) (LeaksResult, error) {
	return mapped.Guarded(func() (result LeaksResult, err error) {
		t, err := newTracer(ctx, snap, options.HideValues)
		if err != nil {
			return result, err
		}
		name := "leaks"
		if options.HideValues {
			name += "-hidden"
		}
		if snap.Options().LikeMAT {
			name += "-mat"
		}
		result, err = index.Remember(ctx, snap.Store(), name, func() (LeaksResult, error) { return t.findLeaks(ctx, snap) })
		result.Table = newTable(snap, result.Rows, options.Page)
		return result, err
	})
}

// leakSearch gathers the suspects. Those with a known cause come first, so that
// their memory is not reported a second time as a plain pile.
type leakSearch struct {
	pileSearch
	threads *threadReader
	result  LeaksResult
	loaders []*loader

	staleLoaders map[heap.Addr]bool
	classes      heap.ClassSet      // whose instances belong to a suspect
	nodes        map[heap.Addr]bool // objects that do
	loaderPins   roaring.Bitmap     // the objects on the paths that hold stale loaders
}

func (t *tracer) findLeaks(ctx context.Context, snap *snapshot.Snapshot) (LeaksResult, error) {
	threads, err := newThreadReader(ctx, snap, 0)
	if err != nil {
		return LeaksResult{}, err
	}
	s := &leakSearch{threads: threads, staleLoaders: map[heap.Addr]bool{}, classes: t.jdk.Exactly(), nodes: map[heap.Addr]bool{}}
	s.result = LeaksResult{Strong: t.Total(heap.Strong).Size, Soft: t.Total(heap.Soft).Size, Weak: t.Total(heap.Weak).Size}
	threshold := max(s.result.Strong/suspectShare, min(minSuspect, heap.Bytes(causeShare*float64(s.result.Strong))), 1)
	s.pileSearch = pileSearch{tracer: t, threshold: threshold, explained: s.belongsToSuspect, discount: map[heap.Node]heap.Bytes{}}
	steps := []func(context.Context) error{s.addStaleLoaders, s.addFinalizers, s.addThreadLocals, s.addPiles, s.addSoft}
	task := progress.Start(ctx, "looking for leaks", int64(len(steps)))
	defer task.End()
	for _, step := range steps {
		if err := cmp.Or(step(ctx), ctx.Err()); err != nil {
			return LeaksResult{}, err
		}
		task.Add(1)
	}
	if s.result.OutOfMemory, err = s.thrower(ctx); err != nil {
		return LeaksResult{}, err
	}
	for i := range s.result.Rows {
		suspect := &s.result.Rows[i]
		suspect.Share = min(1, float64(suspect.Retained)/float64(max(s.result.Strong, 1)))
		if s.result.OutOfMemory != nil && suspect.Share >= causeShare && !suspect.Leak {
			suspect.Leak = true
			suspect.Evidence = fmt.Sprintf("the JVM ran out of memory while this held %.0f%% of it", 100*suspect.Share)
		}
	}
	slices.SortStableFunc(s.result.Rows, func(a, b Suspect) int { return cmp.Compare(b.Retained, a.Retained) })
	return s.result, nil
}

func (s *leakSearch) belongsToSuspect(o heap.Object) bool {
	if s.classes[o.Class] || len(s.nodes) > 0 && s.nodes[o.Addr] {
		return true
	}
	return len(s.staleLoaders) > 0 && s.jdk.Kind(o.Class) == jdk.KindClass && s.definedByStale(o)
}

func (s *leakSearch) definedByStale(class heap.Object) bool {
	id := s.jdk.ClassAt(class.Addr)
	return id != heap.NoClass && s.staleLoaders[s.jdk.Class(id).Loader]
}

// add completes a suspect with the object n and what holds it.
func (s *leakSearch) add(suspect Suspect, n heap.Node, found *pinning) {
	o := s.objects.Object(n)
	suspect.Address, suspect.Class, suspect.Count = o.Addr, s.jdk.Class(o.Class).Name, max(suspect.Count, 1)
	if kind := s.jdk.Kind(o.Class); kind == jdk.KindClass || kind == jdk.KindThread {
		found.groups = found.groups[:min(len(found.groups), 1)] // the JVM's own books on them are no news
	}
	// A frame that happens to be working on a static structure is not its holder, so static fields come first.
	slices.SortStableFunc(found.groups, func(a, b pinGroup) int { return cmp.Compare(pinRank(a.kind), pinRank(b.kind)) })
	if suspect.Pins = found.page(Page{Limit: maxListedPins}); len(suspect.Pins) > 0 {
		suspect.Path = suspect.Pins[0].Path
	} else {
		suspect.Path = s.path(s.chain(heap.NoNode, n))
	}
	suspect.Holder = suspect.Path.Expression()
	s.result.Rows = append(s.result.Rows, suspect)
}

func pinRank(kind PinKind) int { return slices.Index([]PinKind{PinStatic, PinThread, PinRoot}, kind) }

// addHeld is add for an object whose pins are not known yet.
func (s *leakSearch) addHeld(ctx context.Context, suspect Suspect, n heap.Node) error {
	found, err := s.findPins(ctx, n)
	if err == nil {
		s.add(suspect, n, &found)
	}
	return err
}
