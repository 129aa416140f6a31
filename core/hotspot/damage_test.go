package hotspot_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/heap"
)

// patient is a fixture whose memory a test changes, with what it was before.
type patient struct {
	*hotspot.Source
	mem     *core.File
	needles []heap.Header
}

func newPatient(t *testing.T, f fixture) patient {
	t.Helper()
	mem := f.memory(t)
	p := patient{Source: openSource(t, mem, hotspot.Options{}), mem: mem}
	p.needles, _ = needlesOf(t, p.Source)
	return p
}

func needlesOf(t *testing.T, source heap.Source) ([]heap.Header, []heap.Warning) {
	t.Helper()
	return walk(t, source, walkJob{Want: source.Catalog().Exactly(source.Catalog().Named("Sample$Needle")...)})
}

// poke writes a number of any fixed size.
func (p patient) poke(t *testing.T, at core.Addr, value any) {
	t.Helper()
	b, err := p.mem.Window(at, at+core.Addr(binary.Size(value)), nil)
	ok(t, err)
	_, err = binary.Encode(b, binary.LittleEndian, value)
	ok(t, err)
}

func (p patient) reopen(t *testing.T) *hotspot.Source {
	t.Helper()
	return openSource(t, p.mem, hotspot.Options{})
}

func (p patient) beginPause(t *testing.T) {
	t.Helper()
	p.poke(t, p.FieldAt(p.Pointer(p.FieldAt(0, "Universe::_collectedHeap")), "CollectedHeap::_is_gc_active"), true)
}

func wantWarning(t *testing.T, warnings []heap.Warning, damage bool, part string) {
	t.Helper()
	if len(warnings) != 1 || warnings[0].Damage != damage || !strings.Contains(warnings[0].Message, part) {
		t.Errorf("want one warning with %q and damage %v; got %#v", part, damage, warnings)
	}
}

func TestBadHeaderCostsOneObject(t *testing.T) {
	for _, f := range []fixture{parallel8, g1of17} {
		p := newPatient(t, f)
		p.poke(t, core.Addr(p.needles[500].Addr)+8, uint32(0))
		got, warnings := needlesOf(t, p.reopen(t))
		if !slices.Equal(got, slices.Delete(p.needles, 500, 501)) {
			t.Errorf("%s: %d needles are left", f.name, len(got))
		}
		wantWarning(t, warnings, true, "skipped 24 bytes")
	}
}

func TestCopiedObjectCountsOnce(t *testing.T) {
	p := newPatient(t, parallel8)
	p.beginPause(t)
	const forwarded = 0b11
	old, copied := p.needles[1].Addr, p.needles[2].Addr
	p.poke(t, core.Addr(old), copied|forwarded)

	first := p.reopen(t)
	for _, source := range []heap.Source{first, openSource(t, p.mem, hotspot.Options{Catalog: first.Catalog()})} {
		got, warnings := needlesOf(t, source)
		if !slices.Equal(got, slices.Delete(slices.Clone(p.needles), 1, 2)) {
			t.Errorf("%d needles are counted", len(got))
		}
		wantWarning(t, warnings, false, "was moving objects")
		if resolved := source.Encoding().Resolve(old); resolved != copied || !source.Catalog().Info.Collecting {
			t.Errorf("a reference to the old copy leads to %v, not %v", resolved, copied)
		}
	}
}

// A full collection marks objects, and then gives them addresses at which they are not yet.
func TestMarkedObjectsStillCount(t *testing.T) {
	p := newPatient(t, parallel8)
	p.beginPause(t)
	const marked = 0b11
	for _, needle := range p.needles[10:] {
		p.poke(t, core.Addr(needle.Addr), (needle.Addr-8)|marked)
	}
	p.poke(t, core.Addr(p.needles[1].Addr), p.needles[0].Addr|marked) // by chance on a dead twin
	got, warnings := needlesOf(t, p.reopen(t))
	if !slices.Equal(got, p.needles) {
		t.Errorf("%d needles are counted", len(got))
	}
	wantWarning(t, warnings, false, "unreliable")
}

func TestUnreadableClassCostsItsInstances(t *testing.T) {
	p := newPatient(t, g1of17)
	p.poke(t, p.FieldAt(p.KlassAt(p.Catalog().Named("Sample$Disc")[0]), "Klass::_name"), uint64(0x10))
	got, warnings := needlesOf(t, p.reopen(t))
	if len(got) != len(p.needles) || len(warnings) != 2 {
		t.Fatalf("%d needles, %v", len(got), warnings)
	}
	wantWarning(t, warnings[:1], true, "classes affected: 1")
}

func TestRefusals(t *testing.T) {
	for name, test := range map[string]struct {
		f      fixture
		damage func(*testing.T, patient)
		want   string
	}{
		"CMS": {parallel8, func(t *testing.T, p patient) {
			t.Helper()
			p.poke(t, p.FlagAt("UseConcMarkSweepGC"), true)
		}, "the CMS collector"},
		"no heap yet": {g1of17, func(t *testing.T, p patient) {
			t.Helper()
			p.poke(t, p.FieldAt(0, "Universe::_collectedHeap"), uint64(0))
		}, "not yet made its heap"},
		"cycle of loaders": {g1of17, func(t *testing.T, p patient) {
			t.Helper()
			head := p.Pointer(p.FieldAt(0, "ClassLoaderDataGraph::_head"))
			p.poke(t, p.FieldAt(p.Pointer(p.FieldAt(head, "ClassLoaderData::_next")), "ClassLoaderData::_next"), head)
		}, "forms a cycle"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPatient(t, test.f)
			test.damage(t, p)
			_, err := hotspot.Open(t.Context(), p.mem, hotspot.Options{})
			wantError(t, err, test.want)
		})
	}
}

func TestCoreOfAnotherProgram(t *testing.T) {
	file, err := core.Open(core.Dump{Process: &core.Process{Arch: core.AMD64, Command: "sleep 10"}}.Header(), nil)
	ok(t, err)
	_, err = hotspot.Open(t.Context(), file, hotspot.Options{})
	if wantError(t, err, `"sleep 10"`); !errors.Is(err, hotspot.ErrNotHotSpot) {
		t.Errorf("%v is not ErrNotHotSpot", err)
	}
}

// A core that is cut off anywhere gives an error or a warning that says so.
func TestCutOffCore(t *testing.T) {
	data := parallel8.bytes(t)
	for size := len(data) - 1; size > 0; size = size * 7 / 8 {
		file, err := core.Open(data[:size], nil)
		var source *hotspot.Source
		if err == nil {
			source, err = hotspot.Open(t.Context(), file, hotspot.Options{})
		}
		if err == nil {
			wantWarning(t, source.Catalog().Warnings[:1], true, "cut off")
		} else if size >= len("\x7fELF") {
			wantError(t, err, "cut off")
		}
	}
}

func TestCoreThatOmitsPartOfTheHeap(t *testing.T) {
	p := newPatient(t, parallel8)
	hole := core.Range{Start: core.Addr(p.needles[3].Addr), End: core.Addr(p.needles[3].Addr) + 24}
	dump := core.Dump{Process: p.mem.Process()}
	var memory []byte
	for _, held := range p.mem.Process().Held {
		for _, r := range held.Without(hole) {
			b, err := core.Read(p.mem, r.Start, r.Len())
			ok(t, err)
			dump.Ranges, memory = append(dump.Ranges, r), append(memory, b...)
		}
	}
	file, err := core.Open(append(dump.Header(), memory...), nil)
	ok(t, err)
	got, warnings := needlesOf(t, openSource(t, file, hotspot.Options{}))
	if !slices.Equal(got, slices.Delete(p.needles, 3, 4)) {
		t.Errorf("%d needles are left", len(got))
	}
	wantWarning(t, warnings, true, "omits 24 bytes")
}
