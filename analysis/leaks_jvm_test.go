package analysis_test

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/snapshot"
)

const plantedSource = "analysis/testdata/Planted.java"

func TestLeaksNamesThePlantedCauseFirst(t *testing.T) {
	cases := []struct {
		leak, holder, summary string
		kind                  analysis.SuspectKind
		proven                bool
	}{
		{"cache", "static Planted.CACHE", "10,000 entries in one java.util.HashMap", analysis.BigOwner, false},
		{"listeners", "static Planted.BUS.listeners", "10,000 entries", analysis.BigOwner, false},
		{"queue", "static Planted.OUTBOX", "40,000 entries", analysis.BigOwner, false},
		{"chain", "static Planted.chain", "400,000 objects linked", analysis.BigOwner, false},
		{"threadlocal", ".threadLocals[Planted.HISTORY]", "static Planted.HISTORY in 4 threads", analysis.ThreadLocalLeak, false},
		{"finalizer", "Finalizer", "wait to be finalized", analysis.FinalizerBacklog, true},
		{"plugins", "static Planted.PLUGINS[", "4 stale loaders", analysis.StaleLoader, true},
	}
	jdks := jvmtest.JDKs(t)
	for _, jdk := range slices.Compact([]jvmtest.JDK{jdks[0], jdks[len(jdks)-1]}) {
		for _, c := range cases {
			t.Run(jdk.String()+"/"+c.leak, func(t *testing.T) {
				vm := jdk.Start(t, jvmtest.Program{Source: plantedSource, Flags: []string{"-Xmx128m"}, Args: []string{c.leak}})
				first := leaksOf(t, openFile(t, vm.HeapDump(t))).Rows[0]
				if first.Kind != c.kind || first.Leak != c.proven || first.Share < 0.6 ||
					!strings.Contains(first.Holder, c.holder) || !strings.Contains(first.Summary, c.summary) {
					t.Errorf("first is %s, leak %v, %.2f: %s, held by %s", first.Kind, first.Leak, first.Share, first.Summary, first.Holder)
				}
			})
		}
	}
}

func TestLeaksNamesTheLocalThatExhaustedTheHeap(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		dump := filepath.Join(t.TempDir(), "oom.hprof")
		flags := []string{"-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=" + dump}
		if out, err := jdk.Command(t, jvmtest.Program{Source: plantedSource, Flags: flags, Args: []string{"local"}}).CombinedOutput(); err == nil {
			t.Fatalf("the JVM did not fail: %s", out)
		}
		result := leaksOf(t, openFile(t, dump))
		if first := result.Rows[0]; !first.Leak || first.Class != "java.util.ArrayList" || !strings.Contains(first.Holder, "local in Planted.collect(") {
			t.Errorf("first is a %s, leak %v, held by %s", first.Class, first.Leak, first.Holder)
		}
		if thrower := result.OutOfMemory; thrower == nil || thrower.Name != "main" || !strings.Contains(fmt.Sprint(thrower.Frames), "Planted.collect") {
			t.Errorf("thrown by %+v", thrower)
		}
	})
}

// generation is what bench/tomcat/README.md says of one deployment.
type generation struct {
	verdict analysis.Verdict
	pins    []string // a part of one route of each
	freed   heap.Bytes
}

var generations = map[int64]generation{
	1: {analysis.VerdictLeak, []string{"threadLocals[shop.Shop.CONTEXT]"}, 8_446_240},
	2: {analysis.VerdictLeak, []string{`thread "price-poller"`}, 8_447_144},
	3: {analysis.VerdictLeak, []string{`thread "price-poller"`, "threadLocals[shop.Shop.CONTEXT]"}, 8_447_600},
	4: {analysis.VerdictSoft, []string{"threadLocals[shop.Shop.RECYCLER]"}, 8_447_048},
	5: {verdict: analysis.VerdictCollectable},
	6: {verdict: analysis.VerdictCollectable},
	7: {analysis.VerdictLeak, []string{"threadLocals[shop.Shop.CATALOG]"}, 8_446_632},
	8: {analysis.VerdictLeak, []string{"lassValueMap"}, 8_447_256},
	9: {verdict: analysis.VerdictInUse},
}

func TestALeakingTomcat(t *testing.T) {
	jdk := jvmtest.AtLeast(t, 17)
	for _, program := range []string{"/usr/share/tomcat10/bin/catalina.sh", "curl", "gcore"} {
		jvmtest.Need(t, program)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	listener.Close()
	dir := t.TempDir()
	capture := exec.CommandContext(t.Context(), jvmtest.Path(t, "bench/tomcat/capture"), dir)
	capture.Env = append(capture.Environ(), "JAVA_HOME="+jdk.Home, fmt.Sprint("PORT=", port))
	if out, err := capture.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	for name, loaders := range map[string]int{"all.hprof": 9, "all.core": 9, "live.hprof": 7, "live.core": 7} {
		t.Run(name, func(t *testing.T) {
			snap := openFile(t, filepath.Join(dir, name))
			checkGenerations(t, snap, loaders)
			checkTomcatSuspects(t, leaksOf(t, snap))
		})
	}
	for _, suspect := range leaksOf(t, openFile(t, filepath.Join(dir, "before.hprof"))).Rows {
		if suspect.Leak {
			t.Errorf("before any redeployment, %s is called a leak", suspect.Summary)
		}
	}
}

func within1Percent(got, want heap.Bytes) bool { return max(got-want, want-got) <= want/100 }

func checkGenerations(t *testing.T, snap *snapshot.Snapshot, want int) {
	t.Helper()
	loaders, err := analysis.Loaders(t.Context(), snap, analysis.LoadersOptions{})
	if err != nil {
		t.Fatal(err)
	}
	catalogs := snap.Catalog().Named("shop.Shop$Catalog")
	if len(catalogs) != want {
		t.Errorf("%d deployments, want %d", len(catalogs), want)
	}
	for _, id := range catalogs {
		class := snap.Catalog().Class(id)
		number := class.Static("generation").Int()
		truth := generations[number]
		row := loaders.Rows[slices.IndexFunc(loaders.Rows, func(r analysis.LoaderRow) bool { return r.Address == class.Loader })]
		if row.Verdict != truth.verdict || row.Stale != (number != 9) {
			t.Errorf("generation %d: %s, stale %v; want %s", number, row.Verdict, row.Stale, truth.verdict)
		}
		if truth.pins == nil {
			continue
		}
		var routes []string
		for _, pin := range row.Pins {
			routes = append(routes, pin.Routes...)
		}
		missing := slices.ContainsFunc(truth.pins, func(part string) bool { return !strings.Contains(strings.Join(routes, " "), part) })
		if missing || len(row.Pins) != len(truth.pins) || !within1Percent(row.Freed, truth.freed) {
			t.Errorf("generation %d: %d bytes held by %q; want %d by %q", number, row.Freed, routes, truth.freed, truth.pins)
		}
	}
}

func checkTomcatSuspects(t *testing.T, result analysis.LeaksResult) {
	t.Helper()
	sessions := result.Rows[0]
	inside := sessions.Contents.Inside[0]
	if !strings.Contains(sessions.Summary, "StandardManager.sessions") || sessions.Contents.Entries != 800 ||
		inside.Name != `.attributes["searchResults"]` || inside.Count != 300 || !within1Percent(inside.Retained, 78_758_400) {
		t.Errorf("first is %s, with %+v", sessions.Summary, sessions.Contents)
	}
	var leaks []analysis.SuspectKind
	for _, suspect := range result.Rows {
		if suspect.Leak || suspect.Kind == analysis.ThreadLocalLeak {
			leaks = append(leaks, suspect.Kind)
		}
	}
	if !slices.Equal(leaks, slices.Repeat([]analysis.SuspectKind{analysis.StaleLoader}, 5)) {
		t.Errorf("leaks: %v, want five stale loaders", leaks)
	}
	if len(result.SoftHolders) == 0 || !strings.HasSuffix(result.SoftHolders[0].Class, "WebappClassLoader") {
		t.Errorf("held softly: %+v", result.SoftHolders)
	}
}
