package analysis

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// LoadersOptions adjusts [Loaders].
type LoadersOptions struct {
	Page
	Stale      bool // only the stale loaders
	HideValues bool // leave out labels, keys and the names of threads
}

// Verdict sums up a class loader.
type Verdict string

// The verdicts.
const (
	VerdictLeak        Verdict = "leak"        // stale, and strongly held
	VerdictSoft        Verdict = "soft only"   // goes when memory runs short
	VerdictCollectable Verdict = "collectable" // held weakly or not at all
	VerdictInUse       Verdict = "in use"
)

// LoaderRow is one class loader.
type LoaderRow struct {
	Address heap.Addr `json:"address"` // zero for the boot loader
	Class   string    `json:"class"`
	Label   string    `json:"label"` // its name, its web application or its first URL
	State   string    `json:"state"` // in its lifecycle, if it has one
	Parent  heap.Addr `json:"parent"`

	Classes    int   `json:"classes"`
	Duplicates int   `json:"duplicates"` // of its classes, how many another loader defines too
	Instances  int64 `json:"instances"`  // of its classes

	Reachability heap.Strength `json:"reachability"`
	// Stale means that the program is done with the loader. Evidence says how that shows.
	Stale    bool    `json:"stale"`
	Evidence string  `json:"evidence,omitempty"`
	Verdict  Verdict `json:"verdict"`

	Retained heap.Bytes `json:"retained"` // of the loader object alone
	// Freed is what would go with the loader, its classes and their instances. It
	// is zero for the JVM's own loaders, which never go.
	Freed heap.Bytes `json:"freed"`
	Pins  []Pin      `json:"pins"` // the first few, and none for the JVM's own loaders
	// PinCount is the number of all its pins.
	PinCount int `json:"pin_count"`
}

// maxListedPins is how many pins a row shows. [Paths] has them all.
const maxListedPins = 8

// Loaders lists the class loaders: leaks first, and then by what they keep alive.
func Loaders(ctx context.Context, snap *snapshot.Snapshot, options LoadersOptions) (Table[LoaderRow], error) {
	return mapped.Guarded(func() (none Table[LoaderRow], err error) {
		t, err := newTracer(ctx, snap, options.HideValues)
		if err != nil {
			return none, err
		}
		loaders, err := t.loaders(ctx)
		if err != nil {
			return none, err
		}
		loaders = slices.DeleteFunc(loaders, func(l *loader) bool { return options.Stale && !l.Stale })
		for _, l := range loaders {
			if err := l.weigh(ctx); err != nil {
				return none, err
			}
		}
		slices.SortStableFunc(loaders, func(a, b *loader) int {
			return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(max(b.Freed, b.Retained), max(a.Freed, a.Retained)))
		})
		from, to := options.bounds(len(loaders))
		rows := []LoaderRow{}
		for _, l := range loaders[from:to] {
			if err := l.listPins(ctx); err != nil {
				return none, err
			}
			rows = append(rows, l.LoaderRow)
		}
		return Table[LoaderRow]{rows, newSummary(snap, len(loaders))}, nil
	})
}

// loader is a row in the making.
type loader struct {
	LoaderRow
	t       *tracer
	node    heap.Node
	classes []heap.ClassID
	eternal bool // one of the JVM's own
	stopped bool // by its lifecycle
	pinning *pinning
}

// loaders returns every loader with its verdict, the boot loader first.
func (t *tracer) loaders(ctx context.Context) ([]*loader, error) {
	boot := &loader{t: t, node: heap.NoNode, eternal: true, LoaderRow: LoaderRow{Class: bootLoader}}
	loaders := []*loader{boot}
	for n := range roaring.Values(t.objects.Instances(t.jdk.Subtypes(t.jdk.Named("java.lang.ClassLoader")...))) {
		o := t.objects.Object(heap.Node(n))
		said, _ := t.jdk.Loader(o)
		loaders = append(loaders, &loader{
			t: t, node: heap.Node(n), eternal: t.permanent(o.Addr), stopped: said.Stopped,
			LoaderRow: LoaderRow{
				Address: o.Addr, Class: t.jdk.Class(o.Class).Name, Label: t.name(o), State: said.State, Parent: said.Parent,
				Reachability: t.Strength(heap.Node(n)), Retained: t.Retained(heap.Node(n)),
			},
		})
	}
	totals := t.objects.Totals()
	for _, l := range loaders {
		l.classes, l.Pins = t.classesOf()[l.Address], []Pin{}
		for _, id := range l.classes {
			l.Instances += totals[id].Count
			if class := t.jdk.Class(id); !class.IsArray() {
				l.Classes++
				l.Duplicates += min(1, len(t.jdk.Named(class.Name))-1)
			}
		}
	}
	return loaders, judgeLoaders(ctx, loaders)
}

func (l *loader) rank() int {
	switch {
	case l.Verdict == VerdictLeak:
		return 0
	case l.Stale:
		return 1
	default:
		return 2
	}
}

func (l *loader) weigh(ctx context.Context) error {
	if l.eternal {
		return nil
	}
	freed, err := l.t.RetainedBy(ctx, l.t.inseparable(l.node))
	l.Freed = freed.Size
	return err
}

func (l *loader) pins(ctx context.Context) (*pinning, error) {
	if l.pinning == nil {
		found, err := l.t.pinsAt(ctx, l.node, l.node)
		if err != nil {
			return nil, err
		}
		l.pinning = &found
	}
	return l.pinning, nil
}

func (l *loader) listPins(ctx context.Context) error {
	if l.eternal {
		return nil
	}
	found, err := l.pins(ctx)
	if err == nil {
		l.Pins, l.PinCount = found.page(Page{Limit: maxListedPins}), len(found.groups)
	}
	return err
}
