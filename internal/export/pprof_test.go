package export_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/export"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

func profileOf(t *testing.T, snap *snapshot.Snapshot) string {
	t.Helper()
	f := create(t, t.TempDir(), "heap.pb.gz")
	if err := export.Pprof(t.Context(), snap, f); err != nil {
		t.Fatal(err)
	}
	return f.Name()
}

// paths returns the number of objects on each path, whose steps are joined by
// " > ". It fails unless the profile holds exactly the reachable objects.
func paths(t *testing.T, snap *snapshot.Snapshot) map[string]int64 {
	t.Helper()
	counts := map[string]int64{}
	count, size := reachable(t, snap)
	for _, sample := range must(profile.ParseData(must(os.ReadFile(profileOf(t, snap))))).Sample {
		var names []string
		for _, location := range slices.Backward(sample.Location) {
			names = append(names, location.Line[0].Function.Name)
		}
		counts[strings.Join(names, " > ")] += sample.Value[0]
		count, size = count-sample.Value[0], size-heap.Bytes(sample.Value[1])
	}
	if count != 0 || size != 0 {
		t.Errorf("the profile lacks %d objects and %d bytes", count, size)
	}
	return counts
}

func TestPprofPaths(t *testing.T) {
	b := sagen.NewBuilder()
	link, pair := b.Class("Link", "next", "item"), b.Class("Pair", "left", "right")
	item := b.Class("It\x1bem")
	var list, zigzag *sagen.Object
	for range 5 { // each object comes before its owner
		list = link.New("next", list, "item", item.New())
		zigzag = pair.New("left", b.Objects(zigzag))
	}
	shared := b.Array("int", 1)
	b.Class("Main").Static("list", list).Static("zigzag", zigzag).Static("a", b.Soft(b.Box(1))).Static("shared", shared)
	b.Root(shared)
	b.String("garbage")

	got := paths(t, open(t, b.File(t)))
	maps.DeleteFunc(got, func(path string, _ int64) bool {
		return strings.HasPrefix(path, "class ") && !strings.Contains(path, ">")
	})
	want := map[string]int64{
		"class Main > Link":                                            5,
		"class Main > Link > It\uFFFDem":                               5,
		"class Main > Pair":                                            1,
		"class Main > Pair > java.lang.Object[]":                       5,
		"class Main > Pair > java.lang.Object[] > Pair":                4,
		"class Main > java.lang.ref.SoftReference":                     1,
		"class Main > java.lang.ref.SoftReference > java.lang.Integer": 1,
		"int[]": 1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestPprofIsBounded(t *testing.T) {
	for _, shape := range []sagen.Shape{sagen.List, sagen.Tree} {
		h := must(sagen.Describe(sagen.Spec{Objects: 900_000, Classes: 1000, Shape: shape}))
		got := paths(t, generated(t, h, sagen.HPROF))
		others := int64(0)
		for path, count := range got {
			if depth := 1 + strings.Count(path, " > "); depth > 64 {
				t.Fatalf("a path has %d steps", depth)
			}
			if strings.HasSuffix(path, "[other]") {
				others += count
			}
		}
		if len(got) > 40_001 || others == 0 {
			t.Errorf("%d paths, and %d objects without their own", len(got), others)
		}
	}
}

func TestGoToolPprofShowsTheReachableSize(t *testing.T) {
	snap := open(t, jvmtest.Path(t, realDump))
	_, size := reachable(t, snap)
	top := jvmtest.Run(t, jvmtest.Need(t, "go"), "tool", "pprof", "-top", "-unit=B", profileOf(t, snap))
	if want := fmt.Sprintf(" of %dB total", size); !strings.Contains(top, want) || !strings.Contains(top, " java.lang.String\n") {
		t.Errorf("want %q in\n%s", want, top)
	}
}
