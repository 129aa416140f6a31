package analysis_test

import (
	"slices"
	"testing"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
)

func TestALocalCountsInItsOutermostFrame(t *testing.T) {
	b := sagen.NewBuilder()
	passed, own, shared := b.NewArray("byte", 984), b.NewArray("byte", 84), b.NewArray("byte", 9984)
	b.Thread("main").Frame("app.Main", "inner", 2, passed, own, shared).Frame("app.Main", "outer", 1, passed)
	b.Root(shared)
	frames := ask(t, analysis.Threads, openFile(t, b.File(t)), analysis.ThreadsOptions{}).Rows[0].Frames
	if frames[0].Retained != own.Size || len(frames[0].Locals) != 2 || frames[1].Retained != passed.Size || len(frames[1].Locals) != 1 {
		t.Errorf("got %+v", frames)
	}
}

func TestThreadLocalsRetainTogether(t *testing.T) {
	b := sagen.NewBuilder()
	const prefix = "java.lang.ThreadLocal$ThreadLocalMap"
	local, locals := b.Class("java.lang.ThreadLocal"), b.Class(prefix, "table", "int size")
	entry := b.Class(prefix+"$Entry", "value").Extends(b.Lookup("java.lang.ref.WeakReference"))
	named, shared := local.New(), b.NewArray("byte", 984)
	b.Class("app.Main").Static("CONTEXT", named)
	owner := b.Class("app.Parser", "scratch")
	var entrySize heap.Bytes
	for _, name := range []string{"a", "b"} {
		unnamed, first := local.New(), entry.New("referent", named, "value", shared)
		b.Root(owner.New("scratch", unnamed))
		table := b.Objects(first, entry.New("referent", unnamed, "value", b.NewArray("byte", 16)), entry.New("value", b.NewArray("byte", 0)))
		b.Thread(name).Object.Set("threadLocals", locals.New("table", table, "size", 3))
		entrySize = first.Size
	}
	type row struct {
		name     string
		threads  int64
		retained heap.Bytes
	}
	var got []row
	for _, r := range ask(t, analysis.ThreadLocals, openFile(t, b.File(t)), analysis.ThreadLocalsOptions{}).Rows {
		got = append(got, row{r.Name, r.Threads, r.Retained - 2*entrySize})
	}
	if want := []row{{"static app.Main.CONTEXT", 2, 1000}, {"app.Parser.scratch", 2, 64}, {analysis.StaleKey, 2, 32}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
