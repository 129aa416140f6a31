package hotspot_test

import (
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/scan"
)

// fixture is a trimmed core of testdata/Sample.java.
type fixture struct {
	name      string
	version   int
	flags     []string
	collector string
	layout    heap.Layout
}

var (
	parallel8 = fixture{"jdk8-parallel", 8, []string{"-XX:+UseParallelGC"}, "Parallel", heap.Layout{Header: 12, RefSize: 4, Alignment: 8}}
	g1of17    = fixture{"jdk17-g1", 17, []string{"-XX:+UseG1GC"}, "G1", heap.Layout{Header: 12, RefSize: 4, Alignment: 8}}
	fixtures  = []fixture{
		parallel8, g1of17,
		{
			"jdk21-shenandoah", 21, []string{"-XX:+UseShenandoahGC", "-XX:-UseCompressedClassPointers", "-XX:ObjectAlignmentInBytes=16"},
			"Shenandoah", heap.Layout{Header: 16, RefSize: 4, Alignment: 16},
		},
		{
			"jdk25-zgc", 25, []string{"-XX:+UseZGC", "-XX:+UseCompactObjectHeaders", "-Xshare:off"},
			"generational ZGC", heap.Layout{Header: 8, RefSize: 8, Alignment: 8},
		},
	}
)

func (f fixture) path(tb testing.TB, suffix string) string {
	tb.Helper()
	return jvmtest.Path(tb, "testdata/cores/"+f.name+suffix)
}

// bytes returns the inflated core, which the caller may change.
func (f fixture) bytes(tb testing.TB) []byte {
	tb.Helper()
	packed, err := os.ReadFile(f.path(tb, ".core.zst"))
	ok(tb, err)
	decoder, err := zstd.NewReader(nil)
	ok(tb, err)
	defer decoder.Close()
	data, err := decoder.DecodeAll(packed, nil)
	ok(tb, err)
	return data
}

// memory returns the core. To change one of its windows changes what is read from it afterwards.
func (f fixture) memory(tb testing.TB) *core.File {
	tb.Helper()
	file, err := core.Open(f.bytes(tb), nil)
	ok(tb, err)
	return file
}

func openSource(tb testing.TB, mem core.Memory, options hotspot.Options) *hotspot.Source {
	tb.Helper()
	source, err := hotspot.Open(tb.Context(), mem, options)
	ok(tb, err)
	tb.Cleanup(func() { source.Close() })
	return source
}

// walk returns the headers that a job visits, with its warnings.
func walk(tb testing.TB, source heap.Source, job scan.Job[[]heap.Header]) (all []heap.Header, warnings []heap.Warning) {
	tb.Helper()
	if job.Want == nil {
		job.Want = source.Catalog().All()
	}
	job.Begin = func(headers *[]heap.Header, _ int) { *headers = (*headers)[:0] }
	job.Visit = func(headers *[]heap.Header, b scan.Batch) { *headers = append(*headers, b.Headers...) }
	job.Commit = func(headers *[]heap.Header, _ scan.Chunk) error { all = append(all, *headers...); return nil }
	report, err := scan.Run(tb.Context(), source, job)
	ok(tb, err)
	return all, slices.Concat(source.Catalog().Warnings, report.Warnings())
}

type walkJob = scan.Job[[]heap.Header]

// answers returns all that a source says, for comparison.
func answers(tb testing.TB, source heap.Source) []any {
	tb.Helper()
	headers, warnings := walk(tb, source, walkJob{})
	roots, err := source.Roots(tb.Context())
	ok(tb, err)
	return []any{source.Catalog().Info, source.Catalog().Classes, headers, warnings, roots}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error does not say %q: %v", part, err)
		}
	}
}

func eachFixture(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	for _, f := range fixtures {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			test(t, f)
		})
	}
}

func TestFixtures(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		t.Helper()
		o := openSnapshot(t, f.path(t, ".core.zst"))
		if info := o.Catalog().Info; info.Collector != f.collector || info.Layout != f.layout || !slices.Contains(info.Arguments, f.flags[0]) {
			t.Errorf("info = %+v", info)
		}
		histogram, err := os.ReadFile(f.path(t, ".histo"))
		ok(t, err)
		compareCounts(t, o.tallies(heap.Unreachable), jvmtest.ParseHistogram(t, string(histogram)), f.version > 17)
		checkSample(t, o, f.version)
	})
}

// TestFixtureWalksAgree holds the fast paths, and the guessing of boundaries, to the walk of one word at a time.
func TestFixtureWalksAgree(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		t.Helper()
		mem := f.memory(t)
		source := openSource(t, mem, hotspot.Options{})
		want, _ := walk(t, source, walkJob{Remote: true})
		for _, chunkBytes := range []int{0, 1000, 20_000} {
			if got, _ := walk(t, source, walkJob{ChunkBytes: chunkBytes}); !slices.Equal(got, want) {
				t.Errorf("in chunks of %d bytes, the %d objects differ from the %d of a plain walk", chunkBytes, len(got), len(want))
			}
		}
		for _, header := range want {
			if o, err := source.Object(header.Place); err != nil || o.Header != header || len(o.Record) != int(header.Size) {
				t.Fatalf("Object(%#x) = %+v, %v; want %+v", header.Place, o.Header, err, header)
			}
		}
		reopened := openSource(t, mem, hotspot.Options{Catalog: source.Catalog()})
		if !reflect.DeepEqual(answers(t, reopened), answers(t, source)) {
			t.Error("the answers differ once it is reopened from its catalog")
		}
	})
}

func TestObjectAllocatesNothing(t *testing.T) {
	source := openSource(t, g1of17.memory(t), hotspot.Options{})
	headers, _ := walk(t, source, walkJob{})
	allocations := testing.AllocsPerRun(1, func() {
		for _, header := range headers {
			_, err := source.Object(header.Place)
			ok(t, err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// checkSample checks what testdata/Sample.java has set up.
func checkSample(t *testing.T, o opened, version int) {
	t.Helper()
	if warnings := o.Warnings(); len(warnings) > 0 {
		t.Error(warnings)
	}
	info := o.Catalog().Info
	if !strings.HasPrefix(strings.TrimPrefix(info.Version, "1."), fmt.Sprint(version)) || !strings.HasSuffix(info.VM, "VM") || info.Collecting {
		t.Errorf("info = %+v", info)
	}
	var needles []string
	for i := range 1000 {
		needles = append(needles, fmt.Sprintf("serial=%d label=needle-%[1]d ", i))
	}
	if got := o.fieldValues(t, "Sample$Needle", "serial", "label"); !slices.Equal(got, slices.Sorted(slices.Values(needles))) {
		t.Errorf("the %d needles are wrong", len(got))
	}
	if got := o.fieldValues(t, "Sample$Shape", "radius"); !slices.Equal(got, slices.Repeat([]string{"radius=1.5 "}, 4)) {
		t.Errorf("the implementers of Shape are %q", got)
	}
	checkSampleClasses(t, o)
	checkSampleRoots(t, o, version)
}

func checkSampleClasses(t *testing.T, o opened) {
	t.Helper()
	catalog := o.Catalog()
	class := func(name string) *heap.Class {
		if ids := catalog.Named(name); len(ids) != 1 {
			t.Fatalf("%d classes are called %s", len(ids), name)
		}
		return catalog.Class(catalog.Named(name)[0])
	}
	for name, want := range map[string]heap.Value{
		"aBoolean": {Type: heap.Boolean, Bits: 1}, "aByte": {Type: heap.Byte, Bits: 256 - 2}, "aChar": {Type: heap.Char, Bits: '東'},
		"aShort": {Type: heap.Short, Bits: 65536 - 300}, "anInt": {Type: heap.Int, Bits: 70_000}, "aLong": {Type: heap.Long, Bits: 1 << 40},
		"aFloat": {Type: heap.Float, Bits: uint64(math.Float32bits(0.25))}, "aDouble": {Type: heap.Double, Bits: math.Float64bits(-1e100)},
	} {
		if got := class("Sample").Static(name); got != want {
			t.Errorf("Sample.%s = %+v, want %+v", name, got, want)
		}
	}
	if large, _ := o.objects.Find(class("Sample").Static("LARGE").Addr()); large.Length != 1_200_000 {
		t.Errorf("Sample.LARGE is %+v", large.Header)
	}
	if _, found := o.objects.Find(class("Sample").Static("<resolved_references>").Addr()); !found {
		t.Error("Sample has no resolved references")
	}
	for name, want := range map[string]int{"Sample$Circle": 1, "Sample$Ring": 2, "Sample$Disc": 0, "Sample": 0} {
		if got := class(name).Redefinitions; got != want {
			t.Errorf("%s was redefined %d times, want %d", name, got, want)
		}
	}
	methods, err := o.Source().Methods(catalog.Named("Sample")[0])
	if !slices.Contains(methods, heap.Method{Name: "hold", Signature: "()V", Compiled: true, Tier: 1}) {
		t.Errorf("the methods of Sample are %+v, %v", methods, err)
	}
}

func checkSampleRoots(t *testing.T, o opened, version int) {
	t.Helper()
	strength := func(addr heap.Addr) heap.Strength { return o.graph.Strength(o.objects.Node(addr)) }
	// What a class holds is held as firmly as its loader, and no more.
	var plugins []string
	for _, id := range o.Catalog().Named("Sample$Plugin") {
		class := o.Catalog().Class(id)
		plugins = append(plugins, fmt.Sprint(strength(class.Loader), strength(class.Addr), strength(class.Static("CARGO").Addr())))
	}
	if slices.Sort(plugins); !slices.Equal(plugins, []string{"strong strong strong", "weak weak weak"}) {
		t.Errorf("the plugins are held as %v", plugins)
	}
	holders := int64(1)
	if version >= 21 {
		holders++ // a virtual thread
	}
	if got := o.tallies(heap.Strong)["Sample$Held"].Count; got != holders {
		t.Errorf("the stacks hold %d objects, not %d", got, holders)
	}
	if frames := o.graph.Frames(); !slices.Contains(frames, heap.Frame{Class: "Sample", Method: "hold", File: "Sample.java", Line: 64}) {
		t.Errorf("no frame is in Sample.hold: %v", frames)
	}
}
