package analysis_test

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/snapshot"
)

// workloadOrders is the number of orders in the workload "service 1".
const workloadOrders = (1 << 20) / 700

func TestWorkloadOfTheFixture(t *testing.T) {
	checkWorkload(t, openFile(t, jvmtest.Path(t, "testdata/jdk17-g1.hprof.gz")))
}

func TestWorkloadAsDumpAndCore(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		vm := jdk.Start(t, jvmtest.Program{Source: jvmtest.Workload, Args: []string{"service", "1"}})
		dump := openFile(t, vm.HeapDump(t))
		checkWorkload(t, dump)

		// Another run, with twice the orders and other addresses.
		vm = jdk.Start(t, jvmtest.Program{Source: jvmtest.Workload, Args: []string{"service", "2"}})
		vm.Jcmd(t, "GC.run")
		core := openRunning(t, vm)
		checkWorkers(t, core)
		changes := diffOf(t, dump, core, analysis.DiffOptions{Class: "Workload*"})
		if got, want := changes["Workload$Customer"].CountDelta, int64((2<<20)/700/10-workloadOrders/10); got != want {
			t.Errorf("the customers grew by %d, want %d", got, want)
		}
		for class := range changes {
			if strings.Contains(class, "Lambda") || strings.Contains(class, "Needle") {
				t.Errorf("%s changed by %+v", class, changes[class])
			}
		}
		if class := inspected(t, core, "Workload"); len(class.Fields) == 0 {
			t.Errorf("the class object in a core has no fields: %+v", class)
		}
	})
}

func openRunning(t *testing.T, vm *jvmtest.JVM) *snapshot.Snapshot {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has cores of running JVMs")
	}
	snap, err := snapshot.OpenLive(t.Context(), snapshot.JVM{PID: vm.PID}, snapshot.Options{IndexDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	return snap
}

func inspected(t *testing.T, snap *snapshot.Snapshot, target string) analysis.Inspection {
	t.Helper()
	return ask(t, analysis.Inspect, snap, analysis.InspectOptions{Target: target, Referrers: &analysis.Page{}}).Rows[0]
}

func checkWorkload(t *testing.T, snap *snapshot.Snapshot) {
	t.Helper()
	checkWorkers(t, snap)

	counts := map[string]int64{}
	for _, row := range ask(t, analysis.Waste, snap, analysis.WasteOptions{}).Rows {
		counts[string(row.Kind)+" "+row.Field] += row.Count
	}
	const tagged = (workloadOrders + 1) / 2
	for finding, want := range map[string]int64{
		"duplicate-strings Workload$Order.tags[*]": tagged - 4,
		"empty-collections Workload$Order.tags":    workloadOrders - tagged,
		"sparse-collections Workload$Order.tags":   tagged,
		"boxed-numbers static Workload.AUDIT[*]":   (workloadOrders + 4) / 5,
	} {
		if counts[finding] != want {
			t.Errorf("%s: found %d, want %d", finding, counts[finding], want)
		}
	}

	statics := inspected(t, snap, "Workload").Statics
	list, _ := statics.Get("NEEDLE_LIST")
	entries := inspected(t, snap, list.(analysis.Ref).Address.String()).Contents.Entries
	needle := inspected(t, snap, entries[7].Address.String())
	if label, _ := needle.Fields.Get("label"); len(entries) != 1000 || label != "needle-7" || needle.Referrers[0].Entry != "[7]" {
		t.Errorf("of %d needles, the eighth is %+v with the referrers %+v", len(entries), needle, needle.Referrers)
	}
}

// checkWorkers looks for the 2 MiB in a frame of each worker, and the 1 MiB in its thread local.
func checkWorkers(t *testing.T, snap *snapshot.Snapshot) {
	t.Helper()
	const arrayHeader = 16
	workers := ask(t, analysis.Threads, snap, analysis.ThreadsOptions{Name: "worker-", Group: analysis.GroupAll}).Rows
	if len(workers) != 1 || workers[0].Count != 4 || workers[0].State != "TIMED_WAITING" || !workers[0].Daemon || workers[0].ContextLoader == nil {
		t.Fatalf("the workers are %+v", workers)
	}
	if !slices.ContainsFunc(workers[0].Frames, func(f analysis.StackFrame) bool {
		return f.Class == "Workload" && f.Retained >= 4*(2<<20+arrayHeader)
	}) {
		t.Errorf("no frame holds the arrays: %+v", workers[0].Frames)
	}
	local := ask(t, analysis.ThreadLocals, snap, analysis.ThreadLocalsOptions{}).Rows[0]
	if local.Name != "static Workload.BUFFER" || local.Threads != 4 || local.Retained>>20 != 4 {
		t.Errorf("the largest thread local is %+v", local)
	}
}

func TestVirtualThreadsAreGrouped(t *testing.T) {
	const count = 500
	jvmtest.Each(t, 21, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		vm := jdk.Start(t, jvmtest.Program{Source: "testdata/jdk/Stacks.java", Args: []string{"virtual", "500"}})
		for _, snap := range []*snapshot.Snapshot{openFile(t, vm.HeapDump(t)), openRunning(t, vm)} {
			format := snap.Catalog().Info.Format
			result := ask(t, analysis.Threads, snap, analysis.ThreadsOptions{Sort: analysis.OrderCount})
			group := result.Rows[0]
			serves := slices.ContainsFunc(group.Frames, func(f analysis.StackFrame) bool { return f.Method == "serve" })
			// The dumps of JDK 21 have no stacks of virtual threads.
			if result.Virtual != count || group.Count != count || group.State != "WAITING" || serves == (group.Note != "") {
				t.Errorf("%s: of %d virtual threads, the first group is %+v", format, result.Virtual, group)
			}
			if local := ask(t, analysis.ThreadLocals, snap, analysis.ThreadLocalsOptions{}).Rows[0]; local.Threads != count {
				t.Errorf("%s: the largest thread local is %+v", format, local)
			}
		}
	})
}

func TestThreadThatRanOutOfMemory(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		flags := []string{"-Xmx32m", "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=oom.hprof"}
		cmd := jdk.Command(t, jvmtest.Program{Source: "testdata/jdk/Stacks.java", Flags: flags, Args: []string{"oom"}})
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		rows := ask(t, analysis.Threads, openFile(t, filepath.Join(cmd.Dir, "oom.hprof")), analysis.ThreadsOptions{OutOfMemory: true}).Rows
		if len(rows) != 1 || rows[0].Name != "importer" || rows[0].Frames[1].Method != "fill" || rows[0].Frames[1].Retained < heap.Bytes(20<<20) {
			t.Errorf("got %+v", rows)
		}
	})
}

func TestDirectBuffersAreKeptApart(t *testing.T) {
	got := map[string]heap.Bytes{}
	snap := openFile(t, jvmtest.Path(t, "testdata/jdk/specimens.hprof.zst"))
	for _, row := range ask(t, analysis.Waste, snap, analysis.WasteOptions{}).Buffers {
		if row.Field == "Specimens$Specimen.subject" {
			got[row.Memory] += row.Capacity
		}
	}
	if len(got) != 3 || got["allocated"] != 4096 || got["mapped"] != 8192 || got["view"] != 4096+8192 {
		t.Errorf("got %v", got)
	}
}
