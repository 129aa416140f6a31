package heap_test

import (
	"errors"
	"slices"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
)

func TestJavaName(t *testing.T) {
	for spelled, want := range map[string]string{
		"java/util/HashMap$Node":       "java.util.HashMap$Node",
		"java.lang.String[]":           "java.lang.String[]",
		"[B":                           "byte[]",
		"[[J":                          "long[][]",
		"[Ljava/lang/String;":          "java.lang.String[]",
		"Ljava/lang/String;":           "java.lang.String",
		"B":                            "B",
		"a/T$$Lambda+0x000000004d0426": "a.T$$Lambda/0x000000004d0426",
		"a.T$$Lambda$1/1418481495":     "a.T$$Lambda$1/1418481495",
		"[La/T$$Lambda+0x4d;":          "a.T$$Lambda/0x4d[]",
	} {
		if got := heap.JavaName(spelled); got != want {
			t.Errorf("JavaName(%q) = %q, want %q", spelled, got, want)
		}
	}
}

func TestSymbolTextReadsModifiedUTF8(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		var modified []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			switch {
			case unit != 0 && unit < 0x80:
				modified = append(modified, byte(unit))
			case unit < 0x800:
				modified = append(modified, 0xC0|byte(unit>>6), 0x80|byte(unit&0x3F))
			default:
				modified = append(modified, 0xE0|byte(unit>>12), 0x80|byte(unit>>6&0x3F), 0x80|byte(unit&0x3F))
			}
		}
		if got := heap.SymbolText(modified); got != text {
			t.Fatalf("got %q", got)
		}
	})
}

func catalogOf(names ...string) *heap.Catalog {
	classes := make([]heap.Class, len(names))
	for i, name := range names {
		classes[i] = heap.Class{Name: name, Addr: heap.Addr(0x100 * (i + 1)), Super: heap.NoClass}
	}
	return heap.NewCatalog(heap.Info{}, classes, nil)
}

func TestSelect(t *testing.T) {
	catalog := catalogOf("java.util.HashMap", "java.util.HashMap$Node", "app.Node", "app.Cart", "app.Cart",
		"byte[]", "java.util.Date", "java.sql.Date", "app.Shop$Line", "app.Shop$$Lambda/0x7f")
	for name, want := range map[string][]heap.ClassID{
		"java/util/HashMap": {0},
		"HashMap$Node":      {1},
		"HashMap.Node":      {1},
		"Node":              {2},
		"Line":              {8},
		"app.Cart":          {3, 4},
		"0x500":             {4},
		"[B":                {5},
		"*[]":               {5},
		"java.util.*":       {0, 1, 6},
		"*Lambda*":          {9},
	} {
		if got, err := catalog.Select(name); err != nil || !slices.Equal(got, want) {
			t.Errorf("Select(%q) = %v, %v; want %v", name, got, err, want)
		}
	}
	for name, want := range map[string]string{
		"Date":              `"Date" is ambiguous: it could be java.sql.Date, java.util.Date`,
		"java.util.HashMpa": `no class "java.util.HashMpa" in the snapshot; did you mean java.util.HashMap?`,
		"org.*":             `no class "org.*" in the snapshot`,
	} {
		_, err := catalog.Select(name)
		if _, ok := errors.AsType[*heap.NoClassError](err); !ok || err.Error() != want {
			t.Errorf("Select(%q): %v; want %s", name, err, want)
		}
	}
}

func TestAncestryAlwaysEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		classes := make([]heap.Class, rapid.IntRange(1, 8).Draw(t, "classes"))
		for i := range classes {
			classes[i].Super = heap.ClassID(rapid.IntRange(-1, len(classes)).Draw(t, "super"))
		}
		before := slices.Clone(classes)
		catalog := heap.NewCatalog(heap.Info{}, classes, nil)
		cut := false
		for id := range classes {
			cut = cut || classes[id].Super != before[id].Super
			depth := 0
			for range catalog.Ancestry(heap.ClassID(id)) {
				if depth++; depth > len(classes) {
					t.Fatalf("class %d is still its own ancestor", id)
				}
			}
		}
		if warned := len(catalog.Warnings) > 0; warned != cut {
			t.Fatalf("cut %v, but warned %v", cut, warned)
		}
	})
}

func TestInheritedFieldsFollowOwnOnes(t *testing.T) {
	catalog := heap.NewCatalog(heap.Info{}, []heap.Class{
		{Name: "Base", Super: heap.NoClass, Fields: []heap.Field{{Name: "id", Type: heap.Long}, {Name: "n", Type: heap.Int, Offset: 8}}},
		{Name: "Derived", Super: 0, InheritedAt: 4, Fields: []heap.Field{{Name: "id", Type: heap.Int}}},
	}, nil)
	want := []heap.Field{{"id", heap.Long, 4, 0}, {"n", heap.Int, 12, 0}, {"id", heap.Int, 0, 1}}
	if got := catalog.Fields(1); !slices.Equal(got, want) {
		t.Errorf("fields = %v, want %v", got, want)
	}
	if got, _ := catalog.Field(1, "id"); got.Owner != 1 {
		t.Errorf("id is %v, want the subclass's own", got)
	}
}

func TestEncoding(t *testing.T) {
	narrow := heap.Encoding{RefWidth: 4, RefBase: 0x1000, RefShift: 3}
	record := []byte{2, 0, 0, 0, 0, 0, 0, 0, 0xFE, 0xFF}
	if got := narrow.Value(record, 0, heap.Ref).Addr(); got != 0x1010 {
		t.Errorf("reference = %v, want 0x1010", got)
	}
	if got := narrow.Value(record, 4, heap.Ref).Addr(); got != 0 {
		t.Errorf("null = %v", got)
	}
	if got := narrow.Value(record, 8, heap.Short).Primitive(); got != int64(-2) {
		t.Errorf("short = %v, want -2", got)
	}
	if got := narrow.Value(record, 8, heap.Int); got != (heap.Value{}) {
		t.Errorf("a value past the record = %v", got)
	}
}
