package analysis

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// ThreadsOptions adjusts [Threads].
type ThreadsOptions struct {
	Page
	Name        string // if set, only threads whose name contains it
	OutOfMemory bool   // only the thread that threw OutOfMemoryError
	Group       ThreadGrouping
	Sort        Order // retained size, count or name
	TextLimit   int   // characters of a local string; zero is all
}

// ThreadGrouping says which threads share a row if their states and stacks are equal.
// The zero value is [GroupVirtual].
type ThreadGrouping string

// The groupings.
const (
	GroupVirtual ThreadGrouping = "virtual"
	GroupAll     ThreadGrouping = "all"
	GroupNone    ThreadGrouping = "none"
)

// ThreadRow is a thread, or a group of them. The sizes are the whole group's,
// and all else is of its largest thread.
type ThreadRow struct {
	Name     string     `json:"name"`
	Address  heap.Addr  `json:"address"`
	ID       int64      `json:"id"`
	State    string     `json:"state"` // a name of Thread.State; empty if unknown
	Daemon   bool       `json:"daemon"`
	Virtual  bool       `json:"virtual"`
	Count    int64      `json:"count"`
	Retained heap.Bytes `json:"retained"` // with its locals and thread locals
	// OutOfMemory marks the thread whose OutOfMemoryError made the JVM write the dump.
	OutOfMemory   bool `json:"out_of_memory"`
	ContextLoader *Ref `json:"context_loader,omitempty"`
	Blocker       *Ref `json:"blocker,omitempty"` // what it is parked on

	Frames []StackFrame `json:"frames"`           // innermost first
	Locals []Local      `json:"locals,omitempty"` // what its stack holds in no known frame
	Note   string       `json:"note,omitempty"`   // why the stack ends early or is missing
}

// StackFrame is a frame with what it holds.
type StackFrame struct {
	heap.Frame
	Retained heap.Bytes `json:"retained"` // the sum of its locals'
	Locals   []Local    `json:"locals,omitempty"`
}

// Local is an object that a frame holds. It is listed in the outermost such
// frame, which keeps it the longest.
type Local struct {
	Address heap.Addr `json:"address"`
	Value   Value     `json:"value"`
	// Retained is zero if something outside the thread holds the object too.
	Retained heap.Bytes `json:"retained"`
}

// ThreadsResult is the threads, with totals that ignore the page and the groups.
type ThreadsResult struct {
	Table[ThreadRow]
	Threads int64 `json:"threads"`
	Virtual int64 `json:"virtual"`
}

// Threads lists the live threads: first one that ran out of memory, and then
// those that retain the most. It builds the graph.
func Threads(ctx context.Context, snap *snapshot.Snapshot, options ThreadsOptions) (ThreadsResult, error) {
	return mapped.Guarded(func() (result ThreadsResult, err error) {
		err = cmp.Or(oneOf("the grouping", options.Group, GroupVirtual, GroupAll, GroupNone),
			oneOf("the order", options.Sort, OrderRetained, OrderCount, OrderName))
		if err != nil {
			return result, err
		}
		r, err := newThreadReader(ctx, snap, options.TextLimit)
		if err != nil {
			return result, err
		}
		threads, err := r.live(ctx, options.Name, options.OutOfMemory)
		if err != nil {
			return result, err
		}
		for _, t := range threads {
			if result.Threads++; t.Virtual {
				result.Virtual++
			}
		}
		groups := groupThreads(threads, options.Group)
		sortThreadGroups(groups, options.Sort)
		from, to := options.bounds(len(groups))
		locals := r.localsByThread()
		result.Rows = make([]ThreadRow, 0, to-from)
		for _, group := range groups[from:to] {
			if err := ctx.Err(); err != nil {
				return result, err
			}
			result.Rows = append(result.Rows, r.row(group, locals))
		}
		result.Summary = newSummary(snap, len(groups))
		return result, nil
	})
}

// threadReader reads the threads of a graph.
type threadReader struct {
	*Describer
	graph   *index.Graph
	objects *index.Objects
	roots   *heap.Roots
}

func newThreadReader(ctx context.Context, snap *snapshot.Snapshot, textLimit int) (*threadReader, error) {
	graph, err := snap.Graph(ctx)
	if err != nil {
		return nil, err
	}
	return &threadReader{NewDescriber(graph.Objects().Heap(), textLimit), graph, graph.Objects(), graph.Roots()}, nil
}

// liveThread joins a thread's object with its stack.
type liveThread struct {
	jdk.Thread
	stack       heap.Thread
	position    int // in [heap.Roots.Threads], or -1
	node        heap.Node
	retained    heap.Bytes
	outOfMemory bool
}

// live returns the threads whose name contains name.
func (r *threadReader) live(ctx context.Context, name string, onlyOutOfMemory bool) (threads []*liveThread, err error) {
	unlisted := r.objects.Instances(r.jdk.Subtypes(r.jdk.Named(jdk.VirtualThread)...))
	for position, stack := range r.roots.Threads {
		if onlyOutOfMemory && !r.ranOutOfMemory(stack) {
			continue
		}
		t := r.thread(stack, position)
		unlisted.Remove(uint32(t.node))
		if threads = append(threads, t); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	// JDK 21 makes no root of a virtual thread.
	for members := unlisted.Iterator(); !onlyOutOfMemory && members.HasNext() && ctx.Err() == nil; {
		n := heap.Node(members.Next())
		t := r.thread(heap.Thread{Addr: r.objects.Object(n).Addr, Note: "the snapshot does not record this virtual thread's stack"}, -1)
		if r.graph.Strength(n) != heap.Unreachable && t.State != "NEW" && t.State != "TERMINATED" {
			threads = append(threads, t)
		}
	}
	return slices.DeleteFunc(threads, func(t *liveThread) bool { return !strings.Contains(t.Name, name) }), ctx.Err()
}

func (r *threadReader) thread(stack heap.Thread, position int) *liveThread {
	t := &liveThread{stack: stack, position: position, node: r.objects.Node(stack.Addr), outOfMemory: r.ranOutOfMemory(stack)}
	if t.node != heap.NoNode {
		t.Thread, _ = r.jdk.Thread(r.objects.Object(t.node))
		t.retained = r.graph.Retained(t.node)
	}
	return t
}

// ranOutOfMemory looks for the frame that HotSpot puts on top of the stack of
// the thread for which HeapDumpOnOutOfMemoryError writes a dump.
func (r *threadReader) ranOutOfMemory(stack heap.Thread) bool {
	if len(stack.Frames) == 0 {
		return false
	}
	top := r.roots.Frames[stack.Frames[0]]
	return top.Class == "java.lang.OutOfMemoryError" && top.Method == "<init>"
}

// threadGroup is the threads of one row.
type threadGroup struct {
	members  []*liveThread
	largest  *liveThread
	retained heap.Bytes
}

func groupThreads(threads []*liveThread, grouping ThreadGrouping) (groups []*threadGroup) {
	type likeness struct {
		frames, state, note string
		virtual             bool
	}
	alike := map[likeness]*threadGroup{}
	for _, t := range threads {
		key := likeness{string(mapped.Bytes(t.stack.Frames)), t.State, t.stack.Note, t.Virtual}
		group := alike[key]
		if group == nil {
			group = &threadGroup{largest: t}
			groups = append(groups, group)
			if grouping == GroupAll || t.Virtual && grouping != GroupNone {
				alike[key] = group
			}
		}
		group.members = append(group.members, t)
		if group.retained += t.retained; t.retained > group.largest.retained {
			group.largest = t
		}
	}
	return groups
}

func sortThreadGroups(groups []*threadGroup, order Order) {
	slices.SortStableFunc(groups, func(a, b *threadGroup) int {
		byName, bySize := cmp.Compare(a.largest.Name, b.largest.Name), cmp.Compare(b.retained, a.retained)
		switch {
		case order == OrderName:
			return cmp.Or(byName, bySize)
		case order == OrderCount:
			return cmp.Or(len(b.members)-len(a.members), bySize, byName)
		case a.largest.outOfMemory == b.largest.outOfMemory:
			return cmp.Or(bySize, byName)
		case a.largest.outOfMemory:
			return -1
		default:
			return 1
		}
	})
}

// localsByThread returns the roots on each thread's stack, by its position.
func (r *threadReader) localsByThread() [][]heap.Root {
	locals := make([][]heap.Root, len(r.roots.Threads))
	for _, root := range r.roots.Roots {
		if root.Thread >= 0 && int(root.Thread) < len(locals) && root.Addr != r.roots.Threads[root.Thread].Addr {
			locals[root.Thread] = append(locals[root.Thread], root)
		}
	}
	return locals
}

func (r *threadReader) row(group *threadGroup, locals [][]heap.Root) ThreadRow {
	t := group.largest
	row := ThreadRow{
		Name: t.Name, Address: t.stack.Addr, ID: t.ID, State: t.State, Daemon: t.Daemon, Virtual: t.Virtual,
		Count: int64(len(group.members)), Retained: group.retained, OutOfMemory: t.outOfMemory,
		ContextLoader: r.refAt(t.ContextLoader), Blocker: r.refAt(t.Blocker),
		Frames: make([]StackFrame, len(t.stack.Frames)), Note: t.stack.Note,
	}
	for i, frame := range t.stack.Frames {
		row.Frames[i].Frame = r.roots.Frames[frame]
	}
	for _, member := range group.members {
		if member.position >= 0 {
			r.addLocals(&row, member, outermost(locals[member.position]), member == t)
		}
	}
	bySize := func(a, b Local) int { return cmp.Compare(b.Retained, a.Retained) }
	slices.SortStableFunc(row.Locals, bySize)
	for _, frame := range row.Frames {
		slices.SortStableFunc(frame.Locals, bySize)
	}
	return row
}

// outermost keeps one root for each object: that of the outermost frame.
func outermost(roots []heap.Root) []heap.Root {
	slices.SortFunc(roots, func(a, b heap.Root) int { return cmp.Or(cmp.Compare(a.Addr, b.Addr), cmp.Compare(b.Frame, a.Frame)) })
	return slices.CompactFunc(roots, func(a, b heap.Root) bool { return a.Addr == b.Addr })
}

// addLocals adds what a thread's frames retain to its row, and lists the locals too if asked to.
func (r *threadReader) addLocals(row *ThreadRow, t *liveThread, roots []heap.Root, list bool) {
	for _, root := range roots {
		n, local, locals := r.objects.Node(root.Addr), Local{Address: root.Addr}, &row.Locals
		if t.node != heap.NoNode && r.graph.Dominator(n) == t.node {
			local.Retained = r.graph.Retained(n)
		}
		if root.Frame >= 0 && int(root.Frame) < len(row.Frames) {
			row.Frames[root.Frame].Retained += local.Retained
			locals = &row.Frames[root.Frame].Locals
		}
		if list {
			local.Value = r.object(r.objects.Object(n), false)
			*locals = append(*locals, local)
		}
	}
}

// refAt returns nil for null, and for an object that the snapshot lacks.
func (d *Describer) refAt(addr heap.Addr) *Ref {
	if o, ok := d.jdk.Find(addr); ok {
		return new(d.ref(o, false))
	}
	return nil
}
