package jvmtest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// KernelCores reports whether the kernel writes a core into the directory of a
// process that crashes, and lets the processes that the test starts from now on do so.
func KernelCores() bool {
	pattern, err := os.ReadFile("/proc/sys/kernel/core_pattern")
	if err != nil || !strings.HasPrefix(string(pattern), "core") || strings.Contains(string(pattern), "/") {
		return false
	}
	return unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}) == nil
}

// Abort ends the JVM with SIGABRT, and returns the path of the core that the
// kernel writes, which is sparse and so far cheaper than that of [JVM.Core].
// [KernelCores] must have returned true before the JVM was started.
func (vm *JVM) Abort(tb testing.TB) string {
	tb.Helper()
	check(tb, unix.Kill(vm.PID, unix.SIGABRT))
	for {
		err := unix.Waitid(unix.P_PID, vm.PID, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			check(tb, err)
			return CoreIn(tb, vm.Dir)
		}
	}
}

// CoreIn returns the path of the core that the kernel wrote into a directory.
func CoreIn(tb testing.TB, dir string) string {
	tb.Helper()
	cores, err := filepath.Glob(filepath.Join(dir, "core*"))
	check(tb, err)
	if len(cores) != 1 {
		tb.Fatalf("%s holds %d cores, not one", dir, len(cores))
	}
	return cores[0]
}
