package sagen_test

import (
	"slices"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/sagen"
)

func TestBuiltValuesReadBack(t *testing.T) {
	eachKind(t, func(t *testing.T, o sagen.Output) {
		t.Helper()
		b := sagen.NewBuilder()
		loader := b.Loader("app.Loader")
		base := b.Class("app.Base", "byte small", "next", "double ratio")
		leaf := b.Class("app.Leaf", "short small", "text", "boolean on").Extends(base).LoadedBy(loader).Static("long total", -5)
		x := leaf.New("small", -2, "ratio", 1.5, "text", "5 €", "on", true)
		x.Set("next", x)
		array := b.Objects(nil, leaf, heap.Addr(0x7770), b.Box(float32(0.25)))

		r := jdk.New(open(t, save(t, t.TempDir(), b.Heap(), o)).Indexed().Heap())
		got, _ := r.Find(x.Addr)
		text, _ := r.Follow(got, "text", "value")
		if r.Get(got, "small").Int() != -2 || r.Get(got, "ratio").Float() != 1.5 || !r.Get(got, "on").Bool() ||
			r.Get(got, "next").Addr() != x.Addr || string(r.Elements(text)) != "5\x00 \x00\xAC\x20" || got.Size != x.Size {
			t.Errorf("the instance is %+v, with the text %q", got, r.Elements(text))
		}
		if class := r.Class(got.Class); class.Loader != loader.Addr || class.Static("total").Int() != -5 || !r.Extends(got.Class, "app.Base") {
			t.Errorf("the class is %+v", class)
		}
		got, _ = r.Find(array.Addr)
		box, _ := r.Find(r.Element(got, 3).Addr())
		if r.Element(got, 0).Addr() != 0 || r.Element(got, 1).Addr() != leaf.Addr || r.Element(got, 2).Addr() != 0x7770 || r.Get(box, "value").Float() != 0.25 {
			t.Errorf("the array is %+v", got)
		}
	})
}

func TestStacksInACore(t *testing.T) {
	b := sagen.NewBuilder()
	local, global := b.Objects(), b.Objects()
	b.Root(global)
	b.Thread("idle")
	b.Thread("main").Frame("app.Main", "sleep", -1).Frame("app.Main", "run", 12_345, local)

	roots, err := open(t, save(t, t.TempDir(), b.Heap(), sagen.Output{Kind: sagen.Core})).Source().Roots(t.Context())
	if err != nil || len(roots.Warnings) > 0 || len(roots.Threads) != 2 || roots.Threads[1].Note != "" {
		t.Fatal(err, roots)
	}
	for _, want := range []heap.Root{
		{Addr: local.Addr, Kind: heap.RootLocal, Thread: 1, Frame: 1},
		{Addr: global.Addr, Kind: heap.RootJNIGlobal, Thread: -1, Frame: -1},
	} {
		if !slices.Contains(roots.Roots, want) {
			t.Errorf("%+v is not in %+v", want, roots.Roots)
		}
	}
	want := []heap.Frame{
		{Class: "app.Main", Method: "sleep", File: "Main.java", Native: true},
		{Class: "app.Main", Method: "run", File: "Main.java", Line: 12_345},
	}
	if !slices.Equal(roots.Frames, want) {
		t.Errorf("got %+v, want %+v", roots.Frames, want)
	}
}

func TestBuiltRootsReadBack(t *testing.T) {
	b := sagen.NewBuilderWith(sagen.Options{NoClassRoots: true})
	held := b.Objects().At(0x5000)
	thread := b.Thread("main").Frame("app.Main", "sleep", -1).Hold(heap.RootJNILocal, held).Frame("app.Main", "run", 12, held)
	b.RootAs(heap.RootMonitor, held)

	roots, err := open(t, b.File(t)).Source().Roots(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []heap.Root{
		{Addr: thread.Object.Addr, Kind: heap.RootThread, Frame: -1},
		{Addr: 0x5000, Kind: heap.RootJNILocal},
		{Addr: 0x5000, Kind: heap.RootLocal, Frame: 1},
		{Addr: 0x5000, Kind: heap.RootMonitor, Thread: -1, Frame: -1},
	} {
		if !slices.Contains(roots.Roots, want) {
			t.Errorf("%+v is not in %+v", want, roots.Roots)
		}
	}
	want := []heap.Frame{
		{Class: "app.Main", Method: "sleep", File: "Main.java", Native: true},
		{Class: "app.Main", Method: "run", File: "Main.java", Line: 12},
	}
	if !slices.Equal(roots.Frames, want) {
		t.Errorf("got %+v, want %+v", roots.Frames, want)
	}
}
