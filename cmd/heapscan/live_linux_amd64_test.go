package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jvmtest"
)

// invocation is one run of the program, which testscript has put on the path.
type invocation struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func invoke(t *testing.T, args ...string) *invocation {
	t.Helper()
	run := &invocation{Cmd: exec.Command("heapscan", args...)}
	run.Dir = t.TempDir()
	run.Env = append(os.Environ(), "HEAPSCAN_INDEX_DIR="+run.Dir)
	run.Stdout, run.Stderr = &run.stdout, &run.stderr
	return run
}

// onPID is [invoke] with --pid.
func onPID(t *testing.T, pid int, args ...string) *invocation {
	t.Helper()
	return invoke(t, append(slices.Clone(args), "--pid", strconv.Itoa(pid))...)
}

// expect runs the program, and checks its status and that it said something on standard error.
func (run *invocation) expect(t *testing.T, status int, said string) *invocation {
	t.Helper()
	err := run.Run()
	if strings.Contains(run.stderr.String(), "cannot attach") && !strings.Contains(said, "attach") {
		jvmtest.Lack(t, "to attach: "+run.stderr.String())
	}
	if run.ProcessState.ExitCode() != status || !regexp.MustCompile(said).Match(run.stderr.Bytes()) {
		t.Fatalf("%v: %v, want status %d and %q\n%s", run.Args, err, status, said, &run.stderr)
	}
	return run
}

type jsonRow struct {
	Class, Mode    string
	Count, Matches int64
	Shallow        heap.Bytes
}

func (run *invocation) rows(t *testing.T) []jsonRow {
	t.Helper()
	var table struct{ Rows []jsonRow }
	if err := json.Unmarshal(run.stdout.Bytes(), &table); err != nil {
		t.Fatalf("%v: %v", run.Args, err)
	}
	return table.Rows
}

const stoppedNotice = `was stopped for \d`

func startBusy(t *testing.T, jdk jvmtest.JDK, mood string) *jvmtest.JVM {
	t.Helper()
	// C1 leaves the check for null to the processor however often it fails.
	return jdk.Start(t, jvmtest.Program{
		Source: "cmd/heapscan/testdata/Busy.java", Args: []string{mood}, Flags: []string{"-Xmx64m", "-XX:TieredStopAtLevel=1"},
	})
}

// await polls until done, for up to a minute.
func await(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Microsecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func isTraced(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !bytes.Contains(status, []byte("TracerPid:\t0\n"))
}

// checkUnharmed waits until each of Busy's threads has got further.
func checkUnharmed(t *testing.T, vm *jvmtest.JVM, after string) {
	t.Helper()
	beats := func() int64 {
		info, err := os.Stat(filepath.Join(vm.Dir, "beats"))
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	before := beats()
	await(t, "the JVM to run on after "+after, func() bool { return beats() >= before+2 && !isTraced(vm.PID) })
}

// eachMood runs a test on an idle JVM, and on a busy one of the oldest and the newest JDK.
func eachMood(t *testing.T, test func(*testing.T, *jvmtest.JVM)) {
	t.Helper()
	jdks := jvmtest.JDKs(t)
	newest := jdks[len(jdks)-1]
	t.Run("idle", func(t *testing.T) { test(t, startBusy(t, newest, "idle")) })
	for _, jdk := range slices.Compact([]jvmtest.JDK{jdks[0], newest}) {
		t.Run("busy-"+jdk.String(), func(t *testing.T) { test(t, startBusy(t, jdk, "busy")) })
	}
}

func TestJVMRunsOnAfterQueriesAndErrors(t *testing.T) {
	eachMood(t, func(t *testing.T, vm *jvmtest.JVM) {
		t.Helper()
		needles := []string{"instances", "--class", "Busy$Needle", "--format", "ndjson"}
		for _, more := range [][]string{nil, {"--fields"}, {"--mode", "remote", "--max-pause", "2m"}} {
			run := onPID(t, vm.PID, slices.Concat(needles, more)...).expect(t, exitDone, stoppedNotice)
			if got := bytes.Count(run.stdout.Bytes(), []byte("\n")); got != 1000 {
				t.Errorf("%v found %d needles", run.Args, got)
			}
			checkUnharmed(t, vm, "a query")
		}
		if run := onPID(t, vm.PID, append(needles, "--count")...).expect(t, exitDone, stoppedNotice); run.stdout.String() != "1000\n" {
			t.Errorf("the count is %q", &run.stdout)
		}
		onPID(t, vm.PID, "threads").expect(t, exitDone, stoppedNotice)
		onPID(t, vm.PID, "histogram", "--class", "NoSuchClass").expect(t, exitFailed, "NoSuchClass")
		checkUnharmed(t, vm, "an error")

		for _, args := range [][]string{{"capture", "-o", "late.core"}, {"histogram"}, {"histogram", "--mode", "remote"}} {
			run := onPID(t, vm.PID, append(args, "--max-pause", "1ms")...).expect(t, exitFailed, "reached its limit of 1ms")
			checkNothingLeft(t, run)
			checkUnharmed(t, vm, "a pause that was too long")
		}
	})
}

func checkNothingLeft(t *testing.T, run *invocation) {
	t.Helper()
	if left, _ := filepath.Glob(filepath.Join(run.Dir, "*")); len(left) > 0 {
		t.Errorf("%v left %v", run.Args, left)
	}
}

func TestJVMRunsOnAfterHeapscanIsEnded(t *testing.T) {
	eachMood(t, func(t *testing.T, vm *jvmtest.JVM) {
		t.Helper()
		onPID(t, vm.PID, "histogram").expect(t, exitDone, stoppedNotice)
		commands := [][]string{{"capture", "-o", "app.core"}, {"histogram"}, {"histogram", "--mode", "remote"}}
		caught := 0
		// The delays run from the seizing of the first thread to about the end of a capture.
		for i, delay := 0, time.Duration(0); delay < 60*time.Millisecond; i, delay = i+1, delay*4/3+50*time.Microsecond {
			for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
				run := onPID(t, vm.PID, commands[i%len(commands)]...)
				if err := run.Start(); err != nil {
					t.Fatal(err)
				}
				ended := make(chan error, 1)
				go func() { ended <- run.Wait() }()
				await(t, "the stop", func() bool { return len(ended) > 0 || isTraced(vm.PID) })
				time.Sleep(delay)
				if isTraced(vm.PID) {
					caught++
				}
				_ = run.Process.Signal(signal) // it may have finished
				<-ended
				checkUnharmed(t, vm, fmt.Sprintf("%v, %v into %v", signal, delay, run.Args))
			}
		}
		if caught < 10 {
			t.Errorf("only %d signals were sent during a stop", caught)
		}
		vm.Jcmd(t, "GC.run") // needs every thread to reach a safepoint
	})
}

func TestJVMIsReadBetweenCollections(t *testing.T) {
	vm := startBusy(t, jvmtest.AtLeast(t, 8), "collecting")
	for range 5 {
		run := onPID(t, vm.PID, "instances", "--class", "Busy$Needle", "--count").expect(t, exitDone, stoppedNotice)
		if run.stdout.String() != "1000\n" || strings.Contains(run.stderr.String(), "warning: the") {
			t.Errorf("the count is %q\n%s", &run.stdout, &run.stderr)
		}
	}
	checkUnharmed(t, vm, "waiting for its collections")
}

func TestCtrlZDoesNotProlongTheStop(t *testing.T) {
	vm := startBusy(t, jvmtest.AtLeast(t, 8), "idle")
	onPID(t, vm.PID, "histogram").expect(t, exitDone, stoppedNotice)
	run := onPID(t, vm.PID, "bench-modes", "--budget", "1s")
	run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // an orphaned group ignores the signal
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = run.Process.Kill(), run.Wait() }()
	await(t, "the stop", func() bool { return isTraced(vm.PID) })
	if err := run.Process.Signal(syscall.SIGTSTP); err != nil {
		t.Fatal(err)
	}
	checkUnharmed(t, vm, "Ctrl-Z")
}

func TestJVMRunsWhileOutputWaits(t *testing.T) {
	vm := startBusy(t, jvmtest.AtLeast(t, 8), "idle")
	onPID(t, vm.PID, "histogram").expect(t, exitDone, stoppedNotice)
	run := onPID(t, vm.PID, "instances", "--class", "long[]", "--format", "csv", "--max-pause", "1h")
	run.Stdout = nil
	rows, err := run.StdoutPipe()
	if err = errors.Join(err, run.Start()); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = run.Process.Kill(), run.Wait() }()
	if _, err := rows.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	checkUnharmed(t, vm, "the first of far more rows than a pipe holds")
}

func TestOtherProcessesAreNotStopped(t *testing.T) {
	sleeper := exec.Command("sleep", "60")
	if err := sleeper.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = sleeper.Process.Kill(), sleeper.Wait() }()
	run := onPID(t, sleeper.Process.Pid, "capture", "-o", "sleep.core").expect(t, exitFailed, "not a HotSpot JVM")
	if strings.Contains(run.stderr.String(), "stopped") {
		t.Errorf("it was stopped: %s", &run.stderr)
	}
	checkNothingLeft(t, run)
}

// hideJDK changes the paths in a core's notes, so that no file of its JDK can be found.
func hideJDK(t *testing.T, path string, jdk jvmtest.JDK) (size int) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(data, []byte(jdk.Home+"/")) {
		t.Fatalf("%s does not name %s: %v", path, jdk.Home, err)
	}
	data = bytes.ReplaceAll(data, []byte(jdk.Home+"/"), []byte(jdk.Home+"~"))
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return len(data)
}

func checkCapture(t *testing.T, jdk jvmtest.JDK, maxBytes int, flags ...string) {
	t.Helper()
	// Most of this heap is only reserved. A full collection is to leave no dead object, which jcmd would not count.
	all := append([]string{"-Xmx2g", "-XX:MarkSweepDeadRatio=0"}, flags...)
	vm := jdk.Start(t, jvmtest.Program{Source: jvmtest.Workload, Args: []string{"service", "32"}, Flags: all})
	want := vm.Histogram(t)
	path := filepath.Join(t.TempDir(), "app.core")
	onPID(t, vm.PID, "capture", "-o", path).expect(t, exitDone, stoppedNotice)
	if size := hideJDK(t, path, jdk); size > maxBytes {
		t.Errorf("the capture of a heap of under 50 MiB has %d MiB", size>>20)
	}

	histogram := []string{"histogram", "--class", "Workload$*", "--format", "json"}
	for _, run := range []*invocation{invoke(t, append(histogram, path)...), onPID(t, vm.PID, histogram...)} {
		rows := run.expect(t, exitDone, "").rows(t)
		for _, row := range rows {
			// ZGC keeps dead arrays, and a lambda's name has an address.
			if strings.Contains(row.Class, "Lambda") || len(flags) > 0 && strings.HasSuffix(row.Class, "[]") {
				continue
			}
			if got := (jvmtest.Tally{Count: row.Count, Bytes: row.Shallow}); got != want[row.Class] {
				t.Errorf("%v: %s has %+v, and the JVM says %+v", run.Args, row.Class, got, want[row.Class])
			}
		}
		if !slices.ContainsFunc(rows, func(row jsonRow) bool { return row.Class == "Workload$Needle" }) {
			t.Errorf("%v finds no needles", run.Args)
		}
	}
	for want, args := range map[string][]string{
		"ORDER_CACHE": {"leaks"}, "Workload.java:": {"threads"}, "plantNeedle": {"classes", "--class", "Workload", "--methods"},
	} {
		if run := invoke(t, append(args, path)...).expect(t, exitDone, `^(heapscan: kept .*\n)*$`); !strings.Contains(run.stdout.String(), want) {
			t.Errorf("%v does not show %s:\n%s", run.Args, want, &run.stdout)
		}
	}
}

func TestCaptureGivesTheJVMsCountsWithNoJDK(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		checkCapture(t, jdk, 160<<20)
	})
}

func TestCaptureHoldsOneViewOfZGCsHeap(t *testing.T) {
	checkCapture(t, jvmtest.AtLeast(t, 17), 200<<20, "-XX:+UseZGC")
}

func TestBenchModesSeeOneHeapOfABusyJVM(t *testing.T) {
	vm := startBusy(t, jvmtest.AtLeast(t, 8), "busy")
	run := onPID(t, vm.PID, "bench-modes", "--class", "byte[]", "--budget", "200ms", "--format", "json").expect(t, exitDone, stoppedNotice)
	if rows := run.rows(t); len(rows) != 3 || rows[1].Matches == 0 || rows[1].Matches != rows[2].Matches {
		t.Errorf("the modes found %+v", rows)
	}
	checkUnharmed(t, vm, "bench-modes")
}
