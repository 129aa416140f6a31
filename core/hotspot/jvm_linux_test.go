package hotspot_test

import (
	"os/exec"
	"testing"

	"github.com/heapscan/heapscan/internal/jvmtest"
)

// startForCore starts a program, and returns a function that takes its core and
// may end it. That is the kernel's where the machine allows, and otherwise gcore's.
func startForCore(t *testing.T, jdk jvmtest.JDK, p jvmtest.Program) (*jvmtest.JVM, func() string) {
	t.Helper()
	kernel := jvmtest.KernelCores()
	vm := jdk.Start(t, p)
	if kernel {
		return vm, func() string { return vm.Abort(t) }
	}
	return vm, func() string { return vm.Core(t) }
}

// skipIfLacking skips a test whose options the JDK refuses, as some lack Shenandoah.
func skipIfLacking(t *testing.T, jdk jvmtest.JDK, flags []string) {
	t.Helper()
	if output, err := exec.Command(jdk.Tool("java"), append(flags, "-version")...).CombinedOutput(); err != nil {
		t.Skipf("this JDK lacks the combination: %s", output)
	}
}

// sampleProgram has its method hold compiled, and starts a virtual thread where there are any.
func sampleProgram(t *testing.T, jdk jvmtest.JDK, flags ...string) jvmtest.Program {
	t.Helper()
	p := jvmtest.Program{Source: "core/hotspot/testdata/Sample.java", Flags: append([]string{
		"-Xmx32m", "-XX:-UsePerfData", "-javaagent:" + writeAgentJar(t),
		"-Xcomp", "-XX:TieredStopAtLevel=1", "-XX:CompileCommand=quiet", "-XX:CompileCommand=compileonly,Sample::hold",
	}, flags...)}
	if jdk.Version >= 21 {
		p.Args = []string{"virtual"}
	}
	return p
}
