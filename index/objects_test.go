package index_test

import (
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/sagen"
)

// indexOf builds a temporary objects layer, which lasts until done is called.
func indexOf(t *testing.T, dump []byte) (objects *index.Objects, done func(), err error) {
	t.Helper()
	source, err := hprof.Open(t.Context(), dump, hprof.Options{})
	if err != nil {
		t.Fatal(err)
	}
	store, _ := index.NewStore(index.StoreOptions{IndexDir: os.TempDir()})
	objects, err = index.BuildObjects(t.Context(), store, source)
	return objects, func() { store.Close() }, err
}

// Addresses in order, in any order, unaligned, scattered or repeated all lead to their objects.
func TestEveryAddressFindsItsObject(t *testing.T) {
	const base = 1 << 40
	rapid.Check(t, func(rt *rapid.T) {
		addresses := rapid.SampledFrom([]*rapid.Generator[uint64]{
			rapid.Map(rapid.Uint64Range(0, 300), func(n uint64) uint64 { return base + 8*n }),
			rapid.Map(rapid.Uint64Range(0, 1<<17), func(n uint64) uint64 { return base + 8*n }),
			rapid.Uint64Range(base, base+2000),
			rapid.Uint64Min(base),
		}).Draw(rt, "kind")
		addrs := rapid.SliceOfN(addresses, 0, 300).Draw(rt, "addresses")
		if rapid.Bool().Draw(rt, "sorted") {
			slices.Sort(addrs)
		}
		b := sagen.NewBuilderWith(sagen.Options{SegmentSize: 512})
		lengths := rapid.SampledFrom([]int{0, 3, 40, 5000})
		want := map[heap.Addr]int{} // the first object's length
		for _, addr := range addrs {
			length := lengths.Draw(rt, "length")
			b.NewArray("int", length).At(heap.Addr(addr))
			if _, repeated := want[heap.Addr(addr)]; !repeated {
				want[heap.Addr(addr)] = length
			}
		}
		objects, done, err := indexOf(t, b.Bytes())
		defer done()
		if err != nil {
			rt.Fatal(err)
		}
		for addr, length := range want {
			if o, ok := objects.Find(addr); !ok || o.Addr != addr || int(o.Length) != length {
				rt.Fatalf("Find(%v) = %+v, %v", addr, o.Header, ok)
			}
			for _, near := range []heap.Addr{addr + 1, addr + 8, addr ^ 1<<30} {
				if _, exists := want[near]; !exists && objects.Node(near) != heap.NoNode {
					rt.Fatalf("%v is no object, but was found", near)
				}
			}
		}
		first := objects.Len() - len(addrs)
		for i, addr := range addrs {
			if got := objects.Object(heap.Node(first + i)).Addr; got != heap.Addr(addr) {
				rt.Fatalf("object %d is at %v, want %#x", first+i, got, addr)
			}
		}
	})
}

func TestScatteredIdsDoNotBlowUpTheIndex(t *testing.T) {
	const count = 50_000
	b := sagen.NewBuilder()
	class := b.Class("app.Far")
	for i := range count {
		class.New().At(heap.Addr(1+i) << 40)
	}
	objects, done, err := indexOf(t, b.Bytes())
	defer done()
	if err != nil {
		t.Fatal(err)
	}
	if _, ok := objects.Find(count << 40); !ok || objects.Size() > 16<<20 {
		t.Errorf("found %v, in an index of %d bytes", ok, objects.Size())
	}
}

func TestTooManyObjectsAreRefused(t *testing.T) {
	index.LowerMaxObjects(t, 10)
	b := sagen.NewBuilder()
	for range 10 {
		b.Objects()
	}
	_, done, err := indexOf(t, b.Bytes())
	defer done()
	if err == nil || !strings.Contains(err.Error(), "more than 10 objects") {
		t.Errorf("got %v", err)
	}
}

func TestTheStoredCatalogEqualsTheParsedOne(t *testing.T) {
	b := sagen.NewBuilder()
	base := b.Class("app.Base", "long id").Static("int count", 3)
	b.Class("app.Zürich", "name", "boolean open").Extends(base).LoadedBy(b.Loader("app.Loader")).New("name", "x")
	parsed, err := hprof.Open(t.Context(), b.Bytes(), hprof.Options{})
	if err != nil {
		t.Fatal(err)
	}
	store, _ := index.NewStore(index.StoreOptions{Path: b.File(t)})
	defer store.Close()
	store.Keep = true
	if _, err := index.BuildObjects(t.Context(), store, parsed); err != nil {
		t.Fatal(err)
	}
	var stored *heap.Catalog
	_, err = index.OpenObjects(store, func(c *heap.Catalog) (heap.Source, error) { stored = c; return parsed, nil })
	if err != nil || stored == nil {
		t.Fatal("not opened:", err)
	}
	for id, want := range parsed.Catalog().Classes {
		got := stored.Classes[id]
		if !slices.Equal(got.Fields, want.Fields) || !slices.Equal(got.Statics, want.Statics) {
			t.Errorf("members of %s: %+v, want %+v", want.Name, got, want)
		}
		got.Fields, got.Statics = want.Fields, want.Statics
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%+v, want %+v", got, want)
		}
	}
}
