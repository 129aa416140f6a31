package analysis

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// ThreadLocalsOptions adjusts [ThreadLocals].
type ThreadLocalsOptions struct {
	Page
	Name string // if set, only in threads whose name contains it
}

// ThreadLocalRow is one thread local in all threads. Thread locals that are no
// static field's share a row by the field that holds them, and stale entries by their value's class.
type ThreadLocalRow struct {
	// Name is the field, as "static shop.Shop.CONTEXT", or [StaleKey].
	Name string    `json:"name"`
	Key  heap.Addr `json:"key"` // a ThreadLocal of the row; zero if it was collected
	// Stale is set if nothing can read the values any more. They stay until their thread tidies its map.
	Stale   bool  `json:"stale"`
	Threads int64 `json:"threads"`
	Entries int64 `json:"entries"`
	// Retained is what removing all the entries would free, which can be far more than each retains.
	Retained heap.Bytes `json:"retained"`

	// The largest value, with its thread.
	Address heap.Addr `json:"address"`
	Class   string    `json:"class"`
	Thread  string    `json:"thread"`
}

// StaleKey is the name of thread locals whose ThreadLocal is garbage.
const StaleKey = "(stale)"

// ThreadLocals groups the values of thread locals across threads, those that
// retain the most first. It builds the graph.
func ThreadLocals(ctx context.Context, snap *snapshot.Snapshot, options ThreadLocalsOptions) (Table[ThreadLocalRow], error) {
	return mapped.Guarded(func() (none Table[ThreadLocalRow], err error) {
		r, err := newThreadReader(ctx, snap, 0)
		if err != nil {
			return none, err
		}
		groups, err := r.groupLocals(ctx, options.Name)
		if err != nil {
			return none, err
		}
		rows := make([]ThreadLocalRow, len(groups))
		for i, group := range groups {
			freed, err := r.graph.RetainedBy(ctx, group.entries)
			if err != nil {
				return none, err
			}
			rows[i] = group.row
			rows[i].Retained = freed.Size
		}
		slices.SortStableFunc(rows, func(a, b ThreadLocalRow) int {
			return cmp.Or(cmp.Compare(b.Retained, a.Retained), cmp.Compare(a.Name, b.Name))
		})
		return newTable(snap, rows, options.Page), nil
	})
}

// groupLocals groups the thread locals of the threads whose name contains name.
func (r *threadReader) groupLocals(ctx context.Context, name string) ([]*localGroup, error) {
	threads, err := r.live(ctx, name, false)
	groups := localGroups{threadReader: r, keepers: newKeeperFinder(r.graph, r.jdk, nil), byName: map[localName]*localGroup{}, byKey: map[heap.Addr]*localGroup{}}
	for i := 0; i < len(threads) && err == nil; i++ {
		groups.addThread(threads[i])
		err = ctx.Err()
	}
	return groups.all, err
}

// localName tells the rows apart. Each loader's copy of a class has rows of its own.
type localName struct {
	static heap.Addr    // the key, if a static field holds it
	keeper keeper       // otherwise what does
	value  heap.ClassID // for stale entries
	stale  bool
}

type localGroup struct {
	row        ThreadLocalRow
	entries    *roaring.Bitmap
	largest    heap.Bytes
	lastThread *liveThread
}

type localGroups struct {
	*threadReader
	keepers *keeperFinder
	all     []*localGroup
	byName  map[localName]*localGroup
	byKey   map[heap.Addr]*localGroup // of live keys
}

func (g *localGroups) addThread(t *liveThread) {
	for _, locals := range t.Locals {
		if collection, ok := g.jdk.CollectionAt(locals); ok {
			for entry := range collection.All() {
				g.add(t, entry)
			}
		}
	}
}

func (g *localGroups) add(t *liveThread, entry jdk.Entry) {
	value := g.objects.Node(entry.Value)
	if value == heap.NoNode {
		return
	}
	class := g.objects.Object(value).Class
	group := g.groupOf(entry.Key, class)
	group.entries.Add(uint32(g.objects.Node(entry.Node)))
	if group.row.Entries++; group.lastThread != t {
		group.row.Threads++
		group.lastThread = t
	}
	if size := g.graph.Retained(value); size > group.largest {
		group.largest = size
		group.row.Address, group.row.Class, group.row.Thread = entry.Value, g.jdk.Class(class).Name, t.Name
	}
}

func (g *localGroups) groupOf(key heap.Addr, value heap.ClassID) *localGroup {
	if group := g.byKey[key]; group != nil {
		return group
	}
	name, title := localName{stale: true, value: value}, StaleKey
	if n := g.objects.Node(key); n != heap.NoNode && g.graph.Strength(n) < heap.Weak {
		if field := g.jdk.ThreadLocalField(g.objects.Object(n)); field != "" {
			name, title = localName{static: key}, "static "+field
		} else {
			name = localName{keeper: g.keepers.find(n, key)}
			title = name.keeper.name(g.jdk.Catalog)
		}
	}
	group := g.byName[name]
	if group == nil {
		group = &localGroup{row: ThreadLocalRow{Name: title, Key: key, Stale: name.stale}, entries: roaring.New()}
		g.all, g.byName[name] = append(g.all, group), group
	}
	if !name.stale {
		g.byKey[key] = group
	}
	return group
}
