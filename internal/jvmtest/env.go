// Package jvmtest starts real JVMs for tests, and takes snapshots of them.
//
// The JDKs are those of HEAPSCAN_JDKS, a path list of JDK homes. A test that
// lacks a JDK or a tool is skipped with the reason, or fails where CI=true.
package jvmtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
)

// JDK is an installed JDK.
type JDK struct {
	Home    string
	Version int // the feature release: 8, 11, 17
}

// String returns a name for subtests and files, such as "jdk17".
func (j JDK) String() string { return fmt.Sprintf("jdk%d", j.Version) }

// Tool returns the path of one of the JDK's programs, such as "jhsdb".
func (j JDK) Tool(name string) string { return filepath.Join(j.Home, "bin", name) }

// JDKs returns the JDKs of HEAPSCAN_JDKS, oldest first.
func JDKs(tb testing.TB) []JDK {
	tb.Helper()
	var jdks []JDK
	for _, home := range filepath.SplitList(os.Getenv("HEAPSCAN_JDKS")) {
		jdks = append(jdks, openJDK(tb, home))
	}
	if len(jdks) == 0 {
		Lack(tb, "a JDK: set HEAPSCAN_JDKS to a path list of JDK homes")
	}
	slices.SortStableFunc(jdks, func(a, b JDK) int { return a.Version - b.Version })
	return jdks
}

// openJDK follows links to the real home, and asks the launcher for its
// version, since not every JDK has a release file. That starts no JVM.
func openJDK(tb testing.TB, home string) JDK {
	tb.Helper()
	java, err := exec.LookPath(JDK{Home: home}.Tool("java"))
	check(tb, err)
	java, err = filepath.EvalSymlinks(java)
	check(tb, err)
	version := Run(tb, java, "-fullversion")
	match := regexp.MustCompile(`version "(?:1\.)?(\d+)`).FindStringSubmatch(version)
	if match == nil {
		tb.Fatalf("%s gives no version: %s", java, version)
	}
	return JDK{filepath.Dir(filepath.Dir(java)), int(number(tb, match[1]))}
}

// Each runs test as a subtest for every JDK of at least the given version.
func Each(t *testing.T, version int, test func(*testing.T, JDK)) {
	t.Helper()
	AtLeast(t, version)
	for _, jdk := range JDKs(t) {
		if jdk.Version >= version {
			t.Run(jdk.String(), func(t *testing.T) { test(t, jdk) })
		}
	}
}

// AtLeast returns the oldest JDK of at least the given version.
func AtLeast(tb testing.TB, version int) JDK {
	tb.Helper()
	jdks := JDKs(tb)
	i := slices.IndexFunc(jdks, func(j JDK) bool { return j.Version >= version })
	if i < 0 {
		Lack(tb, fmt.Sprintf("JDK %d or later in HEAPSCAN_JDKS", version))
	}
	return jdks[i]
}

// Need returns the path of a program, given by name or by path.
func Need(tb testing.TB, program string) string {
	tb.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lack(tb, program)
	}
	return path
}

// Lack ends a test that cannot run without what: it is skipped, or fails where CI=true.
func Lack(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") == "true" {
		tb.Fatalf("needs %s", what)
	}
	tb.Skipf("needs %s", what)
}

// Path returns the absolute path of a file that is given, with slashes, from
// the root of the repository.
func Path(tb testing.TB, file string) string {
	tb.Helper()
	dir, err := os.Getwd()
	check(tb, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "internal", "jvmtest")); err == nil {
			return filepath.Join(dir, filepath.FromSlash(file))
		}
	}
	tb.Fatal("the working directory is outside the repository")
	return ""
}

func number(tb testing.TB, digits string) int64 {
	tb.Helper()
	n, err := strconv.ParseInt(digits, 10, 64)
	check(tb, err)
	return n
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
