package hotspot_test

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/snapshot"
)

func openCaptured(t *testing.T, vm *jvmtest.JVM) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.OpenLive(t.Context(), snapshot.JVM{PID: vm.PID}, snapshot.Options{IndexDir: t.TempDir()})
	if errors.Is(err, os.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		jvmtest.Lack(t, "to attach: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	return snap
}

// stack is a thread's frames, spelled "Class.method:line", and the methods whose frames hold a Stacks$Held.
type stack struct {
	frames, holders []string
	jniLocals       []string // their classes
	note            string
}

func readStacks(t *testing.T, snap *snapshot.Snapshot) map[string]*stack {
	t.Helper()
	roots, err := snap.Source().Roots(t.Context())
	if err != nil || len(roots.Warnings) > 0 {
		t.Fatal(err, roots)
	}
	objects, err := snap.Objects(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	reader := jdk.New(objects.Heap())
	byName, stacks := map[string]*stack{}, make([]stack, len(roots.Threads))
	for i, thread := range roots.Threads {
		stacks[i].note = thread.Note
		for _, n := range thread.Frames {
			f := roots.Frames[n]
			stacks[i].frames = append(stacks[i].frames, spellFrame(f.Class+"."+f.Method, fmt.Sprint(f.Line)))
		}
		if o, ok := reader.Find(thread.Addr); ok {
			described, _ := reader.Thread(o)
			byName[described.Name] = &stacks[i]
		}
	}
	for _, root := range roots.Roots {
		if o, ok := reader.Find(root.Addr); ok && root.Kind == heap.RootJNILocal {
			stacks[root.Thread].jniLocals = append(stacks[root.Thread].jniLocals, reader.Class(o.Class).Name)
		} else if ok && root.Frame >= 0 && reader.Class(o.Class).Name == "Stacks$Held" {
			holder := roots.Frames[roots.Threads[root.Thread].Frames[root.Frame]]
			stacks[root.Thread].holders = append(stacks[root.Thread].holders, holder.Method)
		}
	}
	return byName
}

// spellFrame drops the address from the name of a hidden class, which tools spell differently.
func spellFrame(method, line string) string {
	return regexp.MustCompile(`[/+](0x)?[0-9a-f]+\.`).ReplaceAllString(method, ".") + ":" + strings.TrimLeft(line, "0")
}

// parseThreadDump reads the output of Thread.print or Thread.dump_to_file.
func parseThreadDump(text string) map[string][]string {
	header := regexp.MustCompile(`^(?:#\d+ )?"([^"]*)"`)
	frame := regexp.MustCompile(`^\s+(?:at )?(?:java\.base/)?(\S+)\([^:]*(?::(\d+))?\)$`)
	stacks, name := map[string][]string{}, ""
	for line := range strings.SplitSeq(text, "\n") {
		if match := header.FindStringSubmatch(line); match != nil {
			name = match[1]
		} else if strings.Contains(line, "Mounted virtual thread") {
			name = "mounted"
		} else if match := frame.FindStringSubmatch(line); match != nil {
			stacks[name] = append(stacks[name], spellFrame(match[1], match[2]))
		}
	}
	return stacks
}

func ownFrames(frames []string) []string {
	return slices.DeleteFunc(slices.Clone(frames), func(f string) bool { return !strings.HasPrefix(f, "Stacks.") })
}

func TestStacksAreThoseThatTheJVMPrints(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		program := jvmtest.Program{
			Source: "core/hotspot/testdata/Stacks.java",
			Flags:  []string{"-Xbatch", "-XX:CompileCommand=dontinline,Stacks::leaf"},
		}
		if jdk.Version >= 21 {
			program.Args = []string{"virtual"}
			program.Flags = append(program.Flags, "-Djdk.virtualThreadScheduler.parallelism=3")
		}
		vm := jdk.Start(t, program)
		printed := parseThreadDump(vm.Jcmd(t, "Thread.print"))
		stacks := readStacks(t, openCaptured(t, vm))
		if len(printed["compiled"]) == 0 {
			t.Fatalf("Thread.print was not understood: %v", printed)
		}
		for name, want := range printed {
			// These two can move between the two looks.
			if name == "mounted" || name == "running" {
				continue
			}
			if got := stacks[name]; got == nil || got.note != "" || !slices.Equal(got.frames, want) {
				t.Errorf("thread %q:\n got %q\nwant %q", name, got, want)
			}
		}
		if got, want := stacks["running"].frames, printed["running"]; len(got) < 3 || !slices.Equal(got[len(got)-3:], want[len(want)-3:]) {
			t.Errorf("the running thread:\n got %q\nwant %q", stacks["running"], want)
		}

		if got := stacks["main"].jniLocals; !slices.Contains(got, "java.lang.String[]") {
			t.Errorf("the launcher's JNI locals lack the arguments of main: %q", got)
		}

		holders := map[string][]string{
			"interpreted": slices.Repeat([]string{"interpreted"}, 4), "initializer": {"interpreted"},
			"compiled": {"outer"}, "deoptimized": {"speculate"},
		}
		if jdk.Version >= 21 {
			checkVirtualStacks(t, vm, stacks)
			holders["virtual interpreted"], holders["virtual mounted"] = holders["interpreted"], slices.Repeat([]string{"thaw"}, 41)
		}
		for name, want := range holders {
			if got := stacks[name].holders; !strings.Contains(strings.Join(got, " "), strings.Join(want, " ")) {
				t.Errorf("in thread %q the objects are held by %q, want %q", name, got, want)
			}
		}
	})
}

func checkVirtualStacks(t *testing.T, vm *jvmtest.JVM, stacks map[string]*stack) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "threads")
	vm.Jcmd(t, "Thread.dump_to_file", path)
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	dumped := parseThreadDump(string(text))
	for _, name := range []string{"virtual interpreted", "virtual compiled", "virtual mounted"} {
		// That dump hides the JDK's own plumbing.
		want := ownFrames(dumped[name])
		if got := stacks[name]; got == nil || got.note != "" || len(want) == 0 || !slices.Equal(ownFrames(got.frames), want) {
			t.Errorf("thread %q:\n got %q\nwant %q", name, got, want)
		}
	}
}

func writeAgentJar(t *testing.T) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "agent.jar"))
	if err != nil {
		t.Fatal(err)
	}
	jar := zip.NewWriter(file)
	manifest, err := jar.Create("META-INF/MANIFEST.MF")
	if err == nil {
		_, err = fmt.Fprint(manifest, "Premain-Class: Instrumented\nCan-Retransform-Classes: true\n")
	}
	if err := errors.Join(err, jar.Close(), file.Close()); err != nil {
		t.Fatal(err)
	}
	return file.Name()
}

func TestMethodsAndRedefinitions(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		snap := openCaptured(t, jdk.Start(t, jvmtest.Program{Source: "core/hotspot/testdata/Instrumented.java", Flags: []string{
			"-javaagent:" + writeAgentJar(t), "-Xbatch", "-XX:CompileCommand=exclude,*::excluded", "-XX:CompileCommand=dontinline,*::hot",
		}}))
		catalog := snap.Catalog()
		for name, want := range map[string]int{"Instrumented$Patched": 2, "Instrumented$Work": 0} {
			if ids := catalog.Named(name); len(ids) != 1 || catalog.Class(ids[0]).Redefinitions != want {
				t.Fatalf("want one %s, redefined %d times; got the classes %v", name, want, ids)
			}
		}
		got, err := snap.Source().Methods(catalog.Named("Instrumented$Work")[0])
		want := []heap.Method{
			{Name: "<init>", Signature: "()V"},
			{Name: "cold", Signature: "(I)I"},
			{Name: "excluded", Signature: "(I)I", NotC1Compilable: true, NotC2Compilable: true},
			{Name: "foreign", Signature: "()V", Native: true},
			{Name: "hot", Signature: "(I)I", Compiled: true, Tier: 4},
			{Name: "missing", Signature: "()V", Abstract: true},
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("Methods = %+v, %v\nwant %+v", got, err, want)
		}
	})
}
