package jvmtest

import (
	"bufio"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"
)

// Workload is the source of the program that fills a heap with known objects.
// Its arguments are a shape and a size in megabytes, such as "service", "8".
const Workload = "bench/workload/Workload.java"

// patience bounds the start of a JVM, and each run of a tool.
const patience = 5 * time.Minute

// Program is a Java program that prints the line READY and then idles until
// its standard input closes.
type Program struct {
	// Source is the file of the main class, which is in the unnamed package.
	// A relative path begins at the root of the repository.
	Source string
	Flags  []string // for the JVM; they override the defaults, which keep a core small
	Args   []string
}

// JVM is a running [Program]. It is killed when its test ends.
type JVM struct {
	JDK    JDK
	PID    int
	Dir    string   // its working directory, which is removed when its test ends
	Output []string // the lines that it printed before READY
}

// Start runs a program with an empty environment, and waits until it is ready.
func (j JDK) Start(tb testing.TB, p Program) *JVM {
	tb.Helper()
	cmd := j.Command(tb, p)
	_, err := cmd.StdinPipe() // held open, so that the program also ends if the test binary dies
	check(tb, err)
	output, err := cmd.StdoutPipe()
	check(tb, err)
	cmd.Stderr = cmd.Stdout
	check(tb, cmd.Start())
	kill := func() { _ = cmd.Process.Kill() } // it may have ended by itself
	tb.Cleanup(func() {
		kill()
		_ = cmd.Wait() // reports the kill
	})
	defer time.AfterFunc(patience, kill).Stop()

	vm := &JVM{JDK: j, PID: cmd.Process.Pid, Dir: cmd.Dir}
	lines := bufio.NewScanner(output)
	for lines.Scan() {
		if lines.Text() == "READY" {
			go func() { // a full pipe would block the JVM
				for lines.Scan() {
					continue
				}
			}()
			return vm
		}
		vm.Output = append(vm.Output, lines.Text())
	}
	tb.Fatalf("%v ended before it was ready:\n%s", cmd, strings.Join(vm.Output, "\n"))
	return nil
}

// Command returns the command that [JDK.Start] would run, in a new temporary
// directory. It is for programs that end by themselves, or crash.
func (j JDK) Command(tb testing.TB, p Program) *exec.Cmd {
	tb.Helper()
	defaults := []string{
		"-Xmx256m", "-XX:CompressedClassSpaceSize=64m", "-XX:ReservedCodeCacheSize=32m",
		"-cp", j.Compile(tb, p.Source),
	}
	main := strings.TrimSuffix(filepath.Base(p.Source), ".java")
	cmd := exec.Command(j.Tool("java"), slices.Concat(defaults, p.Flags, []string{main}, p.Args)...)
	cmd.Env, cmd.Dir = []string{}, tb.TempDir()
	return cmd
}

// compiled keeps class files in memory, since no directory outlives a test.
var compiled struct {
	sync.Mutex
	classes map[[2]string]fstest.MapFS
}

// Compile returns a temporary directory with the classes of a source file, named as
// in [Program]. It runs javac once for each JDK and source in a test binary.
func (j JDK) Compile(tb testing.TB, source string, javacFlags ...string) string {
	tb.Helper()
	if !filepath.IsAbs(source) {
		source = Path(tb, source)
	}
	compiled.Lock()
	defer compiled.Unlock()
	dir, key := tb.TempDir(), [2]string{j.Home, source + strings.Join(javacFlags, " ")}
	if classes, ok := compiled.classes[key]; ok {
		check(tb, os.CopyFS(dir, classes))
		return dir
	}
	flags := []string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC", "-g", "-nowarn", "-encoding", "UTF-8", "-d", dir}
	Run(tb, j.Tool("javac"), slices.Concat(flags, javacFlags, []string{source})...)

	classes := fstest.MapFS{}
	check(tb, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			classes[path] = &fstest.MapFile{}
			classes[path].Data, err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	if compiled.classes == nil {
		compiled.classes = map[[2]string]fstest.MapFS{}
	}
	compiled.classes[key] = classes
	return dir
}

// Run runs a program to its end and returns all that it printed. The test
// fails if the program does.
func Run(tb testing.TB, program string, args ...string) string {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		tb.Fatalf("%v: %v\n%s", cmd, err, output)
	}
	return string(output)
}
