package hprof_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/sagen"
)

const (
	objectID, baseID, derivedID = 0x100, 0x200, 0x300
	nameX, nameY                = 1, 2
)

// pointNames and pointClasses define Base{int x} and Derived{long y}.
func pointNames(s spelling) []byte {
	return s.pack(s.name(nameX, "x"), s.name(nameY, "y"),
		s.load(objectID, "java/lang/Object"), s.load(baseID, "a/Base"), s.load(derivedID, "a/Derived"))
}

func pointClasses(s spelling) []byte {
	return s.pack(s.class(derivedID, baseID, nameY, heap.Long), s.class(baseID, objectID, nameX, heap.Int), s.class(objectID, 0))
}

func TestFramings(t *testing.T) {
	for _, s := range []spelling{wideIDs, narrowIDs} {
		classes, point := pointClasses(s), s.instance(0x1000, derivedID, int64(7), int32(5))
		for name, heapRecords := range map[string][]byte{
			"one record":        s.record(0x0C, classes, point),
			"segments":          s.pack(s.segment(classes), s.segment(), s.segment(point), s.end()),
			"classes last":      s.record(0x0C, point, classes),
			"classes repeated":  s.record(0x0C, classes, point, classes),
			"an unknown record": s.pack(s.record(0xDE, "redacted"), s.segment(classes, point), s.end(), s.record(0xDE)),
		} {
			t.Run(fmt.Sprint(name, s), func(t *testing.T) {
				c := mustRead(t, s.file("1.0.2", pointNames(s), heapRecords))
				o := c.find(t, 0x1000)
				if x, y := c.get(o, "x").Int(), c.get(o, "y").Int(); x != 5 || y != 7 || o.Size != 24 || c.className(o.Header) != "a.Derived" {
					t.Errorf("%s of %d bytes with x=%d, y=%d", c.className(o.Header), o.Size, x, y)
				}
				if class := c.find(t, baseID); c.className(class.Header) != heap.ClassClass || len(class.Record) != 0 {
					t.Errorf("the class object is %+v", class)
				}
				if len(c.objects) != 4 || len(c.warnings) > 0 || !c.Catalog().Info.Taken.Equal(time.UnixMilli(1e12)) {
					t.Errorf("%d objects, warnings %v, info %+v", len(c.objects), c.warnings, c.Catalog().Info)
				}
			})
		}
	}
}

func TestSeveralDumps(t *testing.T) {
	s := wideIDs
	dump := func(x int32) []byte { return s.pack(pointClasses(s), s.instance(0x1000, baseID, x)) }
	data := s.file("1.0.2", pointNames(s), s.record(0x0C, dump(1)), s.name(9, "later"), s.segment(dump(2)), s.end(), s.segment(dump(3)), s.end())
	for number, want := range []int{3, 1, 2, 3} {
		c, err := tryRead(t, data, hprof.Options{Dump: number})
		if err != nil {
			t.Fatal(err)
		}
		info := c.Catalog().Info
		if x := c.get(c.find(t, 0x1000), "x").Int(); x != int64(want) || info.Dump != want || info.Dumps != 3 || len(c.objects) != 4 {
			t.Errorf("dump %d: x=%d, %d objects, %+v", number, x, len(c.objects), info)
		}
	}
	if _, err := tryRead(t, data, hprof.Options{Dump: 4}); err == nil || !strings.Contains(err.Error(), "holds 3") {
		t.Errorf("dump 4: %v", err)
	}
}

func TestUndefinedClasses(t *testing.T) {
	s := wideIDs
	objects := s.pack(pointClasses(s),
		s.instance(0x1000, 0x900, int64(0), int64(0)),
		s.pack(byte(0x22), 0x2000, uint32(0), uint32(1), 0x980, 0),
		s.arrayHeader(0x3000, heap.Short, 1), int16(0))
	for name, test := range map[string]struct {
		more            []byte
		instance, array string
	}{
		"never mentioned": {nil, hprof.UndefinedClass, hprof.UndefinedClass + "[]"},
		"only named":      {s.load(0x900, "a/Lost"), "a.Lost", "unnamed_class_0x980[]"},
	} {
		t.Run(name, func(t *testing.T) {
			c := mustRead(t, s.file("1.0.2", pointNames(s), test.more, s.segment(objects), s.end()))
			for addr, want := range map[heap.Addr]string{0x1000: test.instance, 0x2000: test.array, 0x3000: "short[]"} {
				if o := c.find(t, addr); c.className(o.Header) != want || o.Size < 24 || !c.Catalog().Class(o.Class).Estimated {
					t.Errorf("%v is a %s of %d bytes, want an estimated %s", addr, c.className(o.Header), o.Size, want)
				}
			}
			if c.damaged() {
				t.Error(c.warnings)
			}
		})
	}
}

func TestImpossibleAncestry(t *testing.T) {
	s := wideIDs
	for want, super := range map[string]int{"own ancestor": baseID, "lacks the superclass": 0x900} {
		c := mustRead(t, s.file("1.0.2", pointNames(s), s.segment(
			s.class(objectID, 0), s.class(baseID, super, nameX, heap.Int), s.class(derivedID, baseID),
			s.instance(0x1000, baseID, int32(5), int32(6))), s.end()))
		if x := c.get(c.find(t, 0x1000), "x").Int(); x != 5 || !mentions(c.warnings, want) {
			t.Errorf("x=%d, warnings %v", x, c.warnings)
		}
	}
}

func TestClassKeepsItsOtherReferences(t *testing.T) {
	s := wideIDs
	c := mustRead(t, s.file("1.0.2", s.load(baseID, "a/Base"), s.name(nameX, "x"), s.segment(
		byte(0x20), baseID, uint32(0), 0, 0x10, 0x20, 0x30, 0, 0, uint32(0),
		uint16(2), uint16(1), heap.Ref, 0x40, uint16(2), heap.Int, int32(9),
		uint16(1), nameX, heap.Ref, 0x50, uint16(0)), s.end()))
	class := c.class(t, "a.Base")
	for name, want := range map[string]heap.Addr{"<signers>": 0x20, "<protection_domain>": 0x30, "<constant>": 0x40, "x": 0x50} {
		if got := class.Static(name).Addr(); got != want || class.Loader != 0x10 {
			t.Errorf("%s is %v, and the loader %v", name, got, class.Loader)
		}
	}
}

func TestAndroid(t *testing.T) {
	s := narrowIDs
	const declaredSize = 37
	c := mustRead(t, s.file("1.0.3", s.load(baseID, "a.Base"), s.load(derivedID, "a.Base[]"), s.segment(
		byte(0xFE), uint32('A'), 0,
		s.instance(0x1000, baseID),
		byte(0x20), baseID, uint32(0), 0, 0, 0, 0, 0, 0, uint32(declaredSize), uint16(0), uint16(0), uint16(0),
		s.class(derivedID, 0),
		byte(0x22), 0x2000, uint32(0), uint32(1), derivedID, 0x1000,
		byte(0xC3), 0x3001, uint32(0), uint32(100), heap.Int,
		byte(0x89), 0x1000, byte(0x90), 0x2000, byte(0x8E), 0x3001, uint32(7), uint32(0)), s.end()))
	for addr, want := range map[heap.Addr]string{0x1000: "a.Base 40", 0x2000: "a.Base[] 16", 0x3001: "int[] 416"} {
		if o := c.find(t, addr); fmt.Sprint(c.className(o.Header), " ", o.Size) != want {
			t.Errorf("%v is a %s of %d bytes, want %s", addr, c.className(o.Header), o.Size, want)
		}
	}
	want := []heap.Root{{Addr: 0x1000, Thread: -1, Frame: -1, Kind: heap.RootVM}, {Addr: 0x3001, Thread: -1, Frame: -1, Kind: heap.RootMonitor}}
	if got := c.roots(t).Roots; !slices.Equal(got, want) || len(c.warnings) > 0 {
		t.Errorf("roots %v, warnings %v", got, c.warnings)
	}
}

func TestRootsAndStacks(t *testing.T) {
	s := wideIDs
	frame := func(id int, line int32) []byte { return s.record(0x04, id, nameX, 0, nameY, uint32(baseID), line) }
	c := mustRead(t, s.file("1.0.2", pointNames(s), frame(1, 12), frame(0x7000, 12), frame(3, -3),
		s.record(0x05, uint32(5), uint32(1), uint32(4), 3, 1, 0x7000, 99),
		s.segment(pointClasses(s),
			byte(0x03), 0xA0, uint32(1), uint32(2), // before its thread
			byte(0x08), 0x1000, uint32(1), uint32(5),
			byte(0x08), 0x2000, uint32(2), uint32(6), // an unknown trace
			byte(0x02), 0xB0, uint32(1), int32(-1),
			byte(0x03), 0xC0, uint32(9), uint32(0), // an unknown thread
			byte(0x01), 0, 0xD0), s.end()))
	roots := c.roots(t)
	if want := []heap.Root{
		{Addr: 0xA0, Thread: 0, Frame: 2, Kind: heap.RootLocal},
		{Addr: 0x1000, Thread: 0, Frame: -1, Kind: heap.RootThread},
		{Addr: 0x2000, Thread: 1, Frame: -1, Kind: heap.RootThread},
		{Addr: 0xB0, Thread: 0, Frame: -1, Kind: heap.RootJNILocal},
		{Addr: 0xC0, Thread: -1, Frame: -1, Kind: heap.RootLocal},
	}; !slices.Equal(roots.Roots, want) {
		t.Errorf("roots %v", roots.Roots)
	}
	if want := []heap.Frame{
		{Class: "a.Base", Method: "x", File: "y", Native: true},
		{Class: "a.Base", Method: "x", File: "y", Line: 12},
		{Class: "<unknown>", Method: "<unknown>"},
	}; !slices.Equal(roots.Frames, want) {
		t.Errorf("frames %v", roots.Frames)
	}
	if !slices.Equal(roots.Threads[0].Frames, []int32{0, 1, 1, 2}) || roots.Threads[1].Note == "" {
		t.Errorf("threads %v", roots.Threads)
	}
}

func TestLayoutIsGuessedFromAddresses(t *testing.T) {
	for _, layout := range []sagen.Layout{sagen.Compressed, sagen.Uncompressed, sagen.Wide, sagen.Compact} {
		b := sagen.NewBuilderWith(sagen.Options{Layout: layout})
		b.Lookup("jdk.internal.misc.Unsafe").Static("int ARRAY_BYTE_BASE_OFFSET", 0)
		node := b.Class("a.Node", "next", "int id")
		var made []*sagen.Object
		for n := range 20 {
			made = append(made, node.New(), b.NewArray("byte", n), b.NewArray("a.Node", n))
		}
		c := mustRead(t, b.Bytes())
		for _, o := range made {
			if got := c.find(t, o.Addr).Size; got != o.Size || !c.Catalog().Info.Layout.Guessed {
				t.Fatalf("%+v: a %s has %d bytes, want %d, under %+v", layout, o.Class.Name, got, o.Size, c.Catalog().Info.Layout)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	s := wideIDs
	for want, data := range map[string][]byte{
		"offset 0x0: not an HPROF":     []byte("portable heap dump"),
		"ends inside the HPROF header": []byte("JAVA PROF"),
		"version is not":               s.file("1.0.9"),
		"ids have 2 bytes":             spelling{2}.file("1.0.2"),
		"FILE.p0":                      s.file("1.0.2", pointNames(s)),
	} {
		if _, err := tryRead(t, data, hprof.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v, want %q", err, want)
		}
	}
	data := s.file("1.0.2", pointNames(s), s.segment(pointClasses(s)), s.end())
	if _, err := tryRead(t, data, hprof.Options{Catalog: heap.NewCatalog(heap.Info{}, nil, nil)}); err == nil {
		t.Error("a foreign catalog was accepted")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := hprof.Open(ctx, data, hprof.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	for _, limits := range [][2]int{{1, 100}, {2, 100}, {100, 10}} {
		hprof.LowerLimits(t, limits[0], limits[1])
		if _, err := tryRead(t, data, hprof.Options{}); !errors.Is(err, hprof.ErrTooManyClasses) {
			t.Errorf("limits %v: %v", limits, err)
		}
	}
}

func TestOverlongNameIsLeftOut(t *testing.T) {
	s := wideIDs
	c := mustRead(t, s.file("1.0.2", s.load(0x900, strings.Repeat("n", 1<<16)), pointNames(s),
		s.segment(pointClasses(s), s.class(0x900, objectID)), s.end()))
	if len(c.Catalog().Named("unnamed_class_0x900")) != 1 || len(c.Catalog().Named("a.Base")) != 1 || !c.damaged() {
		t.Errorf("classes %v, warnings %v", c.Catalog().Classes, c.warnings)
	}
}

func TestObjectAllocatesNothing(t *testing.T) {
	c := mustRead(t, smallHeap(sagen.Options{}))
	if n := testing.AllocsPerRun(10, func() {
		for _, h := range c.objects {
			if _, err := c.Object(h.Place); err != nil {
				t.Fatal(err)
			}
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
