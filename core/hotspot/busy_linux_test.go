package hotspot_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
)

const (
	busySource = "core/hotspot/testdata/Busy.java"
	busyLinks  = 100_000
)

var busyRounds = flag.Int("busy", 0, "take this many cores of a busy JVM for every JDK and collector")

func busyProgram(mode string, options ...option) jvmtest.Program {
	p := jvmtest.Program{Source: busySource, Flags: []string{"-Xmx64m"}, Args: []string{mode}}
	for _, o := range options {
		p.Flags = append(p.Flags, o.flags...)
	}
	return p
}

// chainLength follows Busy's links for as long as they are in order.
func chainLength(o opened) int64 {
	h := o.objects.Heap()
	link, found := h.Find(h.Class(h.Named("Busy")[0]).Static("FIRST").Addr())
	var n int64
	for ; found && h.Get(link, "position").Int() == n; n++ {
		link, found = h.Follow(link, "next")
	}
	return n
}

func hasWarning(o opened, part string) bool {
	return slices.ContainsFunc(o.Warnings(), func(w heap.Warning) bool { return strings.Contains(w.Message, part) })
}

// TestBusyJVM takes cores at arbitrary moments. Each must be right, or say that it may not be.
func TestBusyJVM(t *testing.T) {
	smallZ := option{name: "small", flags: []string{"-Xmx96m"}}
	rows := []row{
		{serial, usual}, {parallel, usual}, {g1, usual}, {g1, compact}, {parallel, compact},
		{zgc, smallZ}, {generationalZGC, smallZ}, {shenandoah, usual}, {generationalShenandoah, compact},
	}
	quick := map[int]string{8: parallel.name, 17: zgc.name, 21: shenandoah.name, 25: g1.name}
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		for _, r := range rows {
			rounds := *busyRounds
			if quick[jdk.Version] == r.collector.name {
				rounds = max(rounds, 1)
			}
			for round := 0; round < rounds && r.collector.in(jdk) && r.layout.in(jdk); round++ {
				mode := []string{"churn", "churn", "compact"}[round%3]
				t.Run(fmt.Sprint(r, ", ", mode), func(t *testing.T) { checkBusy(t, jdk, busyProgram(mode, r.collector, r.layout)) })
			}
		}
	})
}

func checkBusy(t *testing.T, jdk jvmtest.JDK, p jvmtest.Program) {
	t.Helper()
	skipIfLacking(t, jdk, p.Flags)
	_, takeCore := startForCore(t, jdk, p)
	core := openSnapshot(t, takeCore())
	counted, chained := core.tallies(heap.Unreachable)["Busy$Link"].Count, chainLength(core)
	t.Logf("%d links counted, %d chained; %q", counted, chained, core.Warnings())
	switch {
	case hasWarning(core, "unreliable"):
	case chained != busyLinks:
		t.Errorf("the chain breaks after %d links", chained)
	case counted != busyLinks && !hasWarning(core, "was moving objects"):
		t.Errorf("%d links are counted, with no warning", counted)
	default:
		core.wantNoDamage(t)
	}
}

func TestCrashOnOutOfMemory(t *testing.T) {
	if !jvmtest.KernelCores() {
		t.Skip("the kernel does not write cores into a process's directory")
	}
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		collector := map[int]option{8: g1, 11: serial, 17: parallel, 21: shenandoah}[jdk.Version]
		p := busyProgram("exhaust", collector, option{flags: []string{"-XX:+CrashOnOutOfMemoryError"}})
		skipIfLacking(t, jdk, p.Flags)
		cmd := jdk.Command(t, p)
		if output, err := cmd.CombinedOutput(); err == nil {
			t.Fatalf("the JVM did not crash:\n%s", output)
		}
		core := openSnapshot(t, jvmtest.CoreIn(t, cmd.Dir))
		core.wantNoDamage(t)
		held := core.tallies(heap.Strong)
		if held["Busy$Link"].Count != busyLinks || held["long[]"].Bytes < 40<<20 {
			t.Errorf("the heap holds %v of links and %v of long[]", held["Busy$Link"], held["long[]"])
		}
		if signal := core.Catalog().Info.Signal; signal != "SIGABRT" {
			t.Errorf("the signal is %q", signal)
		}
	})
}

func TestDeadObjectsOfAnUnloadedClass(t *testing.T) {
	concurrent := option{flags: []string{"-XX:+ExplicitGCInvokesConcurrent", "-XX:G1HeapWastePercent=100"}}
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		vm, takeCore := startForCore(t, jdk, busyProgram("unload", g1, concurrent))
		vm.Jcmd(t, "VM.version") // the first attach allocates
		want := vm.Histogram(t, "-all")
		core := openSnapshot(t, takeCore())
		if len(core.Catalog().Named("Busy$Plugin")) > 0 {
			t.Fatal("the class was not unloaded")
		}
		if warnings := core.Warnings(); len(warnings) > 0 {
			t.Error(warnings)
		}
		compareCounts(t, core.tallies(heap.Unreachable), want, false)
	})
}
