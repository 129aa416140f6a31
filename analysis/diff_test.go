package analysis_test

import (
	"testing"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

func diffOf(t *testing.T, before, after *snapshot.Snapshot, options analysis.DiffOptions) map[string]analysis.Change {
	t.Helper()
	result, err := analysis.Diff(t.Context(), before, after, options)
	if err != nil {
		t.Fatal(err)
	}
	changes := map[string]analysis.Change{}
	for _, row := range result.Rows {
		changes[row.Class] = row.Change
	}
	return changes
}

func TestDiffMatchesGeneratedClasses(t *testing.T) {
	names := []struct{ before, after, want string }{
		{"a.Shop$$Lambda$136/0x00007f581e1a19d0", "a.Shop$$Lambda/0x000000004d042660", "a.Shop$$Lambda"},
		{"a.Cart$$Lambda$1", "a.Cart$$Lambda$20", "a.Cart$$Lambda"},
		{"jdk.proxy2.$Proxy7", "jdk.proxy3.$Proxy12", "jdk.proxy.$Proxy"},
		{"sun.reflect.GeneratedMethodAccessor3", "sun.reflect.GeneratedMethodAccessor41", "sun.reflect.GeneratedMethodAccessor"},
		{"a.Bean$$EnhancerBySpringCGLIB$$1f3a", "a.Bean$$EnhancerBySpringCGLIB$$bcde", "a.Bean$$EnhancerBySpringCGLIB"},
		{"a.User$HibernateProxy$Ab12", "a.User$HibernateProxy$xYzw", "a.User$HibernateProxy"},
		{"a.Outer$1", "a.Outer$1", "a.Outer$1"},
	}
	before, after := sagen.NewBuilder(), sagen.NewBuilder()
	for _, name := range names {
		before.Class(name.before).New()
		after.Class(name.after).New()
		after.Class(name.after).New() // as if from another loader
	}
	changes := diffOf(t, openFile(t, before.File(t)), openFile(t, after.File(t)), analysis.DiffOptions{})
	want := analysis.Change{CountDelta: 1, ShallowDelta: 16, CountBefore: 1, CountAfter: 2, ShallowBefore: 16, ShallowAfter: 32}
	for _, name := range names {
		if got := changes[name.want]; got != want {
			t.Errorf("%s changed by %+v, want %+v", name.want, got, want)
		}
	}
}
