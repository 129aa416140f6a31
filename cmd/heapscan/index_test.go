package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// succeed runs heapscan, and returns all that it printed.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), "heapscan", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return string(out)
}

func TestDamagedIndexIsRebuiltInTheSameRun(t *testing.T) {
	dump, dir := manyRows(t), t.TempDir()
	succeed(t, "index", dump, "--index-dir", dir)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "objects*"))
	data, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)/4]++
	if err := os.WriteFile(files[0], data, 0o600); err != nil {
		t.Fatal(err)
	}
	out := succeed(t, "instances", "--class", "Item", "--where", "id >= 10", "--count", dump, "--index-dir", dir)
	if !strings.Contains(out, "starting again") || !strings.HasSuffix(out, "\n49990\n") {
		t.Errorf("got %q", out)
	}
}

// The kills are spread over the time of one whole build, from inflating to the graph.
func TestKilledBuildLeavesTheRightAnswerAndNoLitter(t *testing.T) {
	const kills = 12
	dump := filepath.Join(t.TempDir(), "tangle.hprof.gz")
	succeed(t, "generate", "--objects", "200000", "--shape", "tangle", "--compress", "gzip", "-o", dump)
	build := func(dir string) []string { return []string{"index", "--graph", dump, "--index-dir", dir} }
	outcome := func(dir string) (answer string, files []string) {
		succeed(t, build(dir)...)
		files, _ = filepath.Glob(filepath.Join(dir, "*", "*"))
		for i := range files {
			files[i] = filepath.Base(files[i])
		}
		return succeed(t, "histogram", "--retained", "--format", "csv", dump, "--index-dir", dir), files
	}
	start := time.Now()
	wantAnswer, wantFiles := outcome(t.TempDir())
	whole := time.Since(start)

	for i := range kills {
		dir := t.TempDir()
		killed := exec.CommandContext(t.Context(), "heapscan", build(dir)...)
		if err := killed.Start(); err != nil {
			t.Fatal(err)
		}
		time.Sleep(whole * time.Duration(i) / kills)
		_ = killed.Process.Kill()
		_ = killed.Wait()
		if answer, files := outcome(dir); answer != wantAnswer || !slices.Equal(files, wantFiles) {
			t.Errorf("after kill %d the files are %q, not %q, or the answer differs:\n%s", i, files, wantFiles, answer)
		}
	}
}
