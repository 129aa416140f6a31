package snapshot_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/internal/jvmtest"
)

// The program in the manual is built in a module of its own, as a user would build it.
func TestTheLibraryFromAnotherModule(t *testing.T) {
	read := func(file string) string {
		data, err := os.ReadFile(jvmtest.Path(t, file))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	_, program, _ := strings.Cut(read("docs/library.md"), "```go\n")
	program, _, _ = strings.Cut(program, "```")

	// It starts from this module's requirements, so that the build needs no network.
	const module = "github.com/heapscan/heapscan"
	dir := t.TempDir()
	write(t, filepath.Join(dir, "main.go"), []byte(program))
	write(t, filepath.Join(dir, "go.sum"), []byte(read("go.sum")))
	write(t, filepath.Join(dir, "go.mod"), []byte(strings.Replace(read("go.mod"), module, "example.com/user", 1)))
	var out []byte
	for _, args := range [][]string{
		{"mod", "edit", "-require", module + "@v0.0.0", "-replace", module + "=" + jvmtest.Path(t, ".")},
		{"run", ".", jvmtest.Path(t, "testdata/jdk17-g1.hprof.gz")},
	} {
		command := exec.CommandContext(t.Context(), "go", args...)
		command.Dir = dir
		var err error
		if out, err = command.CombinedOutput(); err != nil {
			t.Fatalf("go %v: %v\n%s", args, err, out)
		}
	}
	if got := strings.Count(string(out), " needle-"); got != 1000 {
		t.Errorf("%d needles, want 1000", got)
	}
}
