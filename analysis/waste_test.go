package analysis_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/sagen"
)

func expectWaste(t *testing.T, b *sagen.Builder, kind analysis.WasteKind, want ...string) {
	t.Helper()
	var got []string
	for _, r := range ask(t, analysis.Waste, openFile(t, b.File(t)), analysis.WasteOptions{Kind: kind}).Rows {
		got = append(got, fmt.Sprintf("%d %s in %s: %d", r.Count, r.Class, r.Field, r.Wasted))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestDuplicateStringsByField(t *testing.T) {
	b := sagen.NewBuilder()
	user := b.Class("app.User", "city", "tags")
	oslo := b.String("Oslo") // a string of 24 bytes, and an array of 24
	b.Root(user.New("city", oslo), user.New("city", oslo), user.New("city", "Oslo"), user.New("city", "Oslo"), user.New("city", "Lima"))
	b.Root(user.New("tags", b.Map("Oslo", b.List("Lima"))))
	user.New("city", "Oslo") // garbage
	expectWaste(t, b, analysis.DuplicateStrings,
		"2 java.lang.String in app.User.city: 96", "1 java.lang.String in app.User.tags[*]: 48", "1 java.lang.String in app.User.tags{key}: 48")
}

func TestStringsThatShareAnArraySaveOnlyThemselves(t *testing.T) {
	b := sagen.NewBuilder()
	text, bytes := b.Lookup("java.lang.String"), b.Array("byte", 'a', 'b')
	// The third has the same bytes, but they are one UTF-16 character.
	b.Class("app.Main").Static("names", b.Objects(
		text.New("value", bytes), text.New("value", bytes), text.New("value", b.Array("byte", 'a', 'b'), "coder", 1)))
	expectWaste(t, b, analysis.DuplicateStrings, "1 java.lang.String in static app.Main.names[*]: 24")
	expectWaste(t, b, analysis.DuplicateArrays)
}

func TestDuplicateArraysHaveOneType(t *testing.T) {
	b := sagen.NewBuilder()
	b.Thread("main").Frame("app.Main", "run", 1, b.NewArray("int", 4), b.NewArray("int", 4), b.NewArray("long", 2))
	b.Class("app.A").Static("<init_lock>", b.NewArray("int", 0))
	b.Class("app.B").Static("<init_lock>", b.NewArray("int", 0))
	expectWaste(t, b, analysis.DuplicateArrays, "1 int[] in (local variable): 32")
}

func TestEmptyAndSparseCollections(t *testing.T) {
	b := sagen.NewBuilder()
	list, shared := b.Lookup("java.util.ArrayList"), b.NewArray("java.lang.Object", 0)
	listOf := func(size, capacity int) *sagen.Object {
		return list.New("size", size, "elementData", b.NewArray("java.lang.Object", capacity))
	}
	set := b.Class("java.util.HashSet", "map").New("map", b.Lookup("java.util.HashMap").New())
	b.Root(b.Class("app.Cart", "unused", "cleared", "seen", "sparse", "full").New(
		"unused", list.New("elementData", shared), "cleared", listOf(0, 10), "seen", set, "sparse", listOf(2, 100), "full", listOf(6, 10)))
	expectWaste(t, b, analysis.EmptyCollections, "1 java.util.ArrayList in app.Cart.cleared: 80", // 24 + 56
		"1 java.util.HashSet in app.Cart.seen: 40", "1 java.util.ArrayList in app.Cart.unused: 24")
	expectWaste(t, b, analysis.SparseCollections, "1 java.util.ArrayList in app.Cart.sparse: 392") // 98 references
}

func TestBoxesInALongList(t *testing.T) {
	b := sagen.NewBuilder()
	node := b.Class("java.util.LinkedList$Node", "item", "next")
	first := node.New("item", b.Box(int64(7))) // is cached
	for i := range 5000 {
		first = node.New("item", b.Box(int64(1000+i)), "next", first)
	}
	b.Class("app.Main").Static("log", b.Class("java.util.LinkedList", "first", "int size").New("first", first, "size", 5001))
	expectWaste(t, b, analysis.BoxedNumbers, "5000 java.lang.Long in static app.Main.log[*]: 100000") // 24 bytes each, less 4 for a wider field
}

func TestDuplicatesAgreeWithAMap(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		b, want := sagen.NewBuilder(), map[string]int64{}
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 400), 0, 600).Draw(rt, "values") {
			want[fmt.Sprint(n)]++
			b.Root(b.String(fmt.Sprint(n)))
		}
		result := ask(t, analysis.Waste, openFile(t, b.File(t)), analysis.WasteOptions{By: analysis.WasteByValue})
		for _, row := range result.Rows {
			text, _ := row.Example.(string)
			if row.Count != want[text]-1 || row.Wasted != heap.Bytes(48*row.Count) {
				rt.Fatalf("%q has %d copies, but its row is %+v", text, want[text], row)
			}
			delete(want, text)
		}
		for text, copies := range want {
			if copies > 1 {
				rt.Fatalf("%q has %d copies and no row", text, copies)
			}
		}
	})
}
