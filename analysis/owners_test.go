package analysis_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

func openFile(t *testing.T, path string) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, snapshot.Options{IndexDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	return snap
}

// ask returns the answer to a question that must not fail.
func ask[O, R any](t *testing.T, question func(context.Context, *snapshot.Snapshot, O) (R, error), snap *snapshot.Snapshot, options O) R {
	t.Helper()
	result, err := question(t.Context(), snap, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func leaksOf(t *testing.T, snap *snapshot.Snapshot) analysis.LeaksResult {
	t.Helper()
	return ask(t, analysis.Leaks, snap, analysis.LeaksOptions{})
}

func pathsTo(t *testing.T, b *sagen.Builder, target *sagen.Object) analysis.PathsResult {
	t.Helper()
	return ask(t, analysis.Paths, openFile(t, b.File(t)), analysis.PathsOptions{Address: target.Addr})
}

func expectRoutes(t *testing.T, pins []analysis.Pin, want ...string) {
	t.Helper()
	var got []string
	for _, pin := range pins {
		got = append(got, pin.Holder+": "+strings.Join(pin.Routes, " and "))
	}
	if !slices.Equal(got, want) {
		t.Errorf("pins:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestPathsShowsEveryPinOfTheObjectsOwnStrength(t *testing.T) {
	b := sagen.NewBuilder()
	cart := b.Class("app.Cart", "items", "self").New("items", b.NewArray("byte", 1000))
	cart.Set("self", b.Objects(cart))
	b.Class("app.Shop").Static("CARTS", b.Map("ann", cart)).Static("RECENT", b.List(nil, cart)).Static("WEAK", b.Weak(cart))
	for i := range 3 {
		b.Thread(fmt.Sprint("exec-", i+1)).Frame("app.Shop", "add", 7, cart).Frame("app.Shop", "handle", 12, cart)
	}
	b.Objects(cart) // garbage

	result := pathsTo(t, b, cart)
	expectRoutes(t, result.Rows,
		`3 threads "exec-*": (local in app.Shop.handle(Shop.java:12) of thread "exec-1")`,
		"static app.Shop.RECENT: static app.Shop.RECENT[1]",
		`static app.Shop.CARTS: static app.Shop.CARTS["ann"]`)
	if want := heap.Bytes(24 + 1016 + 24); result.Freed != want {
		t.Errorf("freed %d, want %d", result.Freed, want)
	}
}

func TestPathsFindsThePinsOfASoleOwner(t *testing.T) {
	b := sagen.NewBuilder()
	data := b.NewArray("byte", 1000)
	owner := b.Class("app.Owner", "data").New("data", data)
	b.Class("app.Main").Static("A", owner).Static("B", b.Objects(owner))
	result := pathsTo(t, b, data)
	expectRoutes(t, result.Rows, "static app.Main.A: static app.Main.A.data", "static app.Main.B: static app.Main.B[0].data")
	if result.Pinned.Address != owner.Addr || result.Freed != owner.Size+data.Size {
		t.Errorf("pinned %v, freed %d", result.Pinned, result.Freed)
	}
}

func TestPathsFoldsALongList(t *testing.T) {
	const length = 100_000
	b := sagen.NewBuilder()
	node := b.Class("app.Node", "next")
	last := node.New()
	head := last
	for range length {
		head = node.New("next", head)
	}
	b.Class("app.Main").Static("LIST", head)
	expectRoutes(t, pathsTo(t, b, last).Rows, fmt.Sprintf("static app.Main.LIST: static app.Main.LIST(.next x%d)", length))

	tree := ask(t, analysis.ClassPaths, openFile(t, b.File(t)), analysis.ClassPathsOptions{Selection: analysis.Selection{Class: "app.Node"}})
	if len(tree.Rows) != 1 || tree.Rows[0].Count != length+1 || !tree.Rows[0].Repeats {
		t.Errorf("merged paths: %+v", tree.Rows)
	}
}

func TestPathsOfWeakAndDeadObjects(t *testing.T) {
	b := sagen.NewBuilder()
	weak, dead := b.Objects(), b.Objects()
	b.Class("app.Main").Static("REF", b.Weak(weak))
	if result := pathsTo(t, b, weak); result.Reachability != heap.Weak || result.Rows[0].Path[2].Strength != heap.Weak {
		t.Errorf("weak: %+v", result)
	}
	if result := pathsTo(t, b, dead); result.Reachability != heap.Unreachable || len(result.Rows) != 0 || len(result.Warnings) != 1 {
		t.Errorf("dead: %+v", result)
	}
}

// Whatever the graph, the references counted are those whose source outlives the object that they pin.
func TestPinsAgainstAPlainSearch(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		const size, width = 9, 3
		b := sagen.NewBuilder()
		var objects []*sagen.Object
		for range size {
			objects = append(objects, b.NewArray("java.lang.Object", width))
		}
		edges := make([][]int, size)
		for from := range objects {
			edges[from] = rapid.SliceOfNDistinct(rapid.IntRange(2, size-1), 0, width, rapid.ID).Draw(rt, "edges")
			for i, to := range edges[from] {
				objects[from].SetAt(i, objects[to])
			}
		}
		b.Root(objects[0], objects[1])
		result := pathsTo(t, b, objects[size-1])
		pinned := slices.IndexFunc(objects, func(o *sagen.Object) bool { return o.Addr == result.Pinned.Address })

		want := 0
		for reached, i := []int{0, 1}, 0; i < len(reached); i++ {
			for _, to := range edges[reached[i]] {
				if to == pinned {
					want++
				} else if !slices.Contains(reached, to) {
					reached = append(reached, to)
				}
			}
		}
		for _, pin := range result.Rows {
			if want -= pin.References; pin.Path[len(pin.Path)-1].Address != objects[size-1].Addr {
				rt.Fatalf("a path ends elsewhere: %+v", pin.Path)
			}
		}
		if want != 0 {
			rt.Fatalf("%d references are missing from %+v", want, result.Rows)
		}
	})
}

func TestClassPathsMergesWithCounts(t *testing.T) {
	b := sagen.NewBuilder()
	line, order := b.Class("app.Line"), b.Class("app.Order", "lines")
	newOrder := func() *sagen.Object { return order.New("lines", b.List(line.New(), line.New())) }
	b.Class("app.Shop").Static("ORDERS", b.Map("a", newOrder(), "b", newOrder())).Static("LAST", line.New())
	line.New()
	var got []string
	options := analysis.ClassPathsOptions{Selection: analysis.Selection{Class: "app.Line"}}
	for _, row := range ask(t, analysis.ClassPaths, openFile(t, b.File(t)), options).Rows {
		got = append(got, fmt.Sprint(row.Depth, " ", row.Count, " ", row.Via, " ", row.Class))
	}
	want := []string{
		"0 4 static app.Shop.ORDERS java.util.HashMap", "1 4 [*] app.Order", "2 4 .lines java.util.ArrayList", "3 4 [*] app.Line",
		"0 1 static app.Shop.LAST app.Line", "0 1 no root app.Line",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// plugin loads app.Plugin anew, with 10,000 bytes in a static, and returns an instance.
func plugin(b *sagen.Builder) (loader, instance *sagen.Object) {
	loader = b.Loader("app.PluginLoader")
	return loader, b.Class("app.Plugin").LoadedBy(loader).Static("TABLE", b.NewArray("byte", 10_000)).New()
}

func TestLoadersAreJudgedByWhoHoldsThem(t *testing.T) {
	b := sagen.NewBuilder()
	appLoader := b.Loader("jdk.internal.loader.BuiltinClassLoader")
	host := b.Class("app.Host").LoadedBy(appLoader)
	b.Root(host)
	current, currentInstance := plugin(b)
	host.Static("current", currentInstance)
	forgotten, forgottenInstance := plugin(b)
	b.Class("java.sql.DriverManager").Static("drivers", b.List(forgottenInstance))
	soft, softInstance := plugin(b)
	host.Static("cached", b.Soft(softInstance))
	gone, _ := plugin(b)

	snap := openFile(t, b.File(t))
	want := map[heap.Addr]analysis.Verdict{
		0: analysis.VerdictInUse, appLoader.Addr: analysis.VerdictInUse, current.Addr: analysis.VerdictInUse,
		forgotten.Addr: analysis.VerdictLeak, soft.Addr: analysis.VerdictSoft, gone.Addr: analysis.VerdictCollectable,
	}
	rows := ask(t, analysis.Loaders, snap, analysis.LoadersOptions{}).Rows
	got := map[heap.Addr]analysis.Verdict{}
	for _, row := range rows {
		got[row.Address] = row.Verdict
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("verdicts %v, want %v", got, want)
	}
	// The loader itself retains none of the statics, which its class holds.
	if leak := rows[0]; leak.Address != forgotten.Addr || leak.Retained > 100 || leak.Freed < 10_000 {
		t.Errorf("first is %+v", leak)
	}
	expectRoutes(t, rows[0].Pins, "static java.sql.DriverManager.drivers: static java.sql.DriverManager.drivers[0].<class>.<loader>")
	if first := leaksOf(t, snap).Rows[0]; first.Kind != analysis.StaleLoader || !first.Leak || first.Retained != rows[0].Freed {
		t.Errorf("first suspect is %+v", first)
	}
}

func TestLeaksIgnoresWeakMemoryAndListsSoftApart(t *testing.T) {
	b := sagen.NewBuilder()
	var entries []any
	for i := range 100 {
		entries = append(entries, fmt.Sprint("secret-", i), b.Objects(b.NewArray("byte", 1000), b.Weak(b.NewArray("byte", 50_000))))
	}
	b.Class("app.Main").Static("CACHE", b.Map(entries...)).Static("SOFT", b.Soft(b.NewArray("long", 100_000)))
	snap := openFile(t, b.File(t))

	result := leaksOf(t, snap)
	if len(result.Rows) != 1 || len(result.SoftHolders) != 1 || result.SoftHolders[0].Retained != 800_016 || result.Weak != 100*50_016 {
		t.Fatalf("%+v", result)
	}
	cache := result.Rows[0]
	if cache.Holder != "static app.Main.CACHE" || cache.Leak || cache.Retained > result.Strong || cache.Share < 0.9 {
		t.Errorf("%+v", cache)
	}
	if key := cache.Contents.ByKey[0]; key.Name != `"secret-*"` || key.Count != 100 {
		t.Errorf("keys: %+v", cache.Contents.ByKey)
	}
	hidden, _ := json.Marshal(ask(t, analysis.Leaks, snap, analysis.LeaksOptions{HideValues: true}))
	if strings.Contains(string(hidden), "secret") {
		t.Errorf("values are not hidden: %s", hidden)
	}
}

func TestLeaksFindsManySmallOwners(t *testing.T) {
	b := sagen.NewBuilder()
	session := b.Class("app.Session", "data")
	var sessions []any
	for range 200 {
		sessions = append(sessions, session.New("data", b.NewArray("byte", 1000)))
	}
	b.Class("app.ByID").Static("ALL", b.List(sessions...))
	b.Class("app.ByUser").Static("ALL", b.List(sessions...))
	rows := leaksOf(t, openFile(t, b.File(t))).Rows
	if len(rows) != 1 || rows[0].Kind != analysis.ManyOwners || rows[0].Count != 200 || rows[0].Retained != 200*(16+1016) || len(rows[0].Pins) != 2 {
		t.Errorf("%+v", rows)
	}
}

func TestAFewGiantsDoNotSkewASampledBreakdown(t *testing.T) {
	b := sagen.NewBuilder()
	small := b.Class("app.Small")
	entries := []any{b.NewArray("int", 50_000), b.NewArray("int", 50_000), b.NewArray("int", 50_000)}
	for range 60_000 {
		entries = append(entries, small.New())
	}
	b.Root(b.List(entries...))
	contents := leaksOf(t, openFile(t, b.File(t))).Rows[0].Contents
	smalls, giants := contents.ByClass[0], contents.ByClass[1]
	if contents.Sampled == 0 || giants != (analysis.Part{Name: "int[]", Count: 3, Retained: 3 * 200_016}) || smalls.Count != 60_000 {
		t.Errorf("%+v", contents)
	}
}

func TestTheKeptAnswerEqualsTheComputedOne(t *testing.T) {
	options := snapshot.Options{IndexDir: t.TempDir(), Keep: true}
	var answers [2][]byte
	for i := range answers {
		snap, err := snapshot.Open(t.Context(), "../testdata/jdk17-g1.hprof.gz", options)
		if err != nil {
			t.Fatal(err)
		}
		answers[i] = render.AppendJSON(nil, leaksOf(t, snap))
		snap.Close()
	}
	if string(answers[0]) != string(answers[1]) || !strings.Contains(string(answers[0]), "static Workload.BUFFER") {
		t.Errorf("computed:\n%s\nkept:\n%s", answers[0], answers[1])
	}
}
