package hotspot_test

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/core/hotspot"
	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/mapped"
)

func TestSampleOnEachJDK(t *testing.T) {
	jvmtest.Each(t, 8, func(t *testing.T, jdk jvmtest.JDK) {
		t.Helper()
		_, takeCore := startForCore(t, jdk, sampleProgram(t, jdk, "-XX:+UseSerialGC"))
		checkSample(t, openSnapshot(t, takeCore()), jdk.Version)
	})
}

// movedCore opens a core as if on a machine that has none of its files. It also returns the true path of libjvm.so.
func movedCore(t *testing.T, corePath string) (file *core.File, library string) {
	t.Helper()
	f, err := os.Open(corePath)
	ok(t, err)
	defer f.Close()
	view, err := mapped.Map(f)
	ok(t, err)
	t.Cleanup(func() { view.Close() })
	file, err = core.Open(view, nil)
	ok(t, err)
	for i, m := range file.Process().Mappings {
		if path.Base(m.Path) == "libjvm.so" {
			library = m.Path
		}
		file.Process().Mappings[i].Path = "/gone/server/" + path.Base(m.Path)
	}
	return file, library
}

func TestCoreAloneIsEnough(t *testing.T) {
	jdk := jvmtest.AtLeast(t, 17)
	_, takeCore := startForCore(t, jdk, sampleProgram(t, jdk))
	corePath := takeCore()
	file, _ := movedCore(t, corePath)
	alone, withFiles := openSource(t, file, hotspot.Options{}), openSnapshot(t, corePath).Source()
	if !reflect.DeepEqual(answers(t, alone), answers(t, withFiles)) {
		t.Error("the answers differ without the JDK's files")
	}
}

// TestLibraryLookup needs a core that omits libjvm.so, which is the kernel's of JDK 8.
func TestLibraryLookup(t *testing.T) {
	jdk := jvmtest.JDKs(t)[0]
	if jdk.Version != 8 || !jvmtest.KernelCores() {
		t.Skip("needs JDK 8, and a kernel that writes cores into a process's directory")
	}
	file, library := movedCore(t, jdk.Start(t, sampleProgram(t, jdk)).Abort(t))
	sysroot := func(library string) hotspot.Options {
		root := t.TempDir()
		ok(t, os.MkdirAll(filepath.Join(root, "gone/server"), 0o700))
		ok(t, os.Symlink(library, filepath.Join(root, "gone/server/libjvm.so")))
		return hotspot.Options{Sysroot: root}
	}
	byHome, byRoot := openSource(t, file, hotspot.Options{JavaHome: jdk.Home}), openSource(t, file, sysroot(library))
	if !reflect.DeepEqual(answers(t, byHome), answers(t, byRoot)) {
		t.Error("the answers differ between --java-home and --sysroot")
	}

	_, err := hotspot.Open(t.Context(), file, hotspot.Options{})
	wantError(t, err, "/gone/server/libjvm.so", "java.vm.version 25.", "--java-home")
	_, err = hotspot.Open(t.Context(), file, sysroot(jdk.Tool("java")))
	if _, refused := errors.AsType[*core.FileError](err); !refused || !strings.Contains(err.Error(), "another build") {
		t.Errorf("with another file as the library: %v", err)
	}
}
