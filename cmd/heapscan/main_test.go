package main

import (
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/sagen"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

// heaps holds the heaps that a script can ask for. A test file adds its own from init.
var heaps = map[string]func(*sagen.Builder){}

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"heapscan": main}) }

// TestScripts runs testdata/script/*.txtar. Beside the commands of testscript there are:
//
//	heap NAME                 writes the heap of that name to NAME.hprof
//	status N PROGRAM ARG...   is exec for a program that must exit with status N
//	truncate FILE N           cuts N bytes off a file
//
// $TESTDATA and $EXAMPLES are those folders of the repository.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), UpdateScripts: *update, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", jvmtest.Path(t, "testdata"))
			env.Setenv("EXAMPLES", jvmtest.Path(t, "examples"))
			env.Setenv("HEAPSCAN_INDEX_DIR", filepath.Join(env.WorkDir, "indexes"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"heap": writeHeap, "status": wantStatus, "truncate": truncate},
	})
}

func writeHeap(ts *testscript.TestScript, _ bool, args []string) {
	b := sagen.NewBuilder()
	heaps[args[0]](b)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".hprof"), b.Bytes(), 0o600))
}

func wantStatus(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec(args[1], args[2:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("want exit status %s, got %v", args[0], err)
	}
}

func truncate(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))-n)))
}

func TestEveryCommandHasHelp(t *testing.T) {
	for _, c := range newApp().commands {
		if c.summary == "" || c.group == "" || len(c.examples) == 0 {
			t.Errorf("%s needs a summary, a group and an example", c.name)
		}
		flags := newCall(t.Context(), c).flags()
		for _, example := range c.examples {
			for word := range strings.FieldsSeq(example) {
				if word == "|" || word == "--" {
					break
				}
				if name, _, _ := strings.Cut(word, "="); strings.HasPrefix(word, "--") && findFlag(flags, name) == nil {
					t.Errorf("the example %q has the unknown flag %s", example, word)
				}
			}
		}
	}
}
