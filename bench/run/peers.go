package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

const peer = "bench/peers/peer"

// jvmti times IterateOverInstancesOfClass inside a new JVM with the large heap.
func (b *bench) jvmti() reference {
	var s sample
	err := b.withLargeJVM(func(pid string) { s = b.repeat(func() sample { return b.selfTimed(peer, "jvmti", pid) }) })
	s.err = cmp.Or(err, s.err)
	return reference{"JVMTI", s}
}

func (b *bench) withLargeJVM(use func(pid string)) error {
	tool := func(name string) string {
		if home := os.Getenv("JAVA_HOME"); home != "" {
			return filepath.Join(home, "bin", name)
		}
		return name
	}
	if _, err := b.output(tool("javac"), "-d", b.work, "bench/workload/Workload.java"); err != nil {
		return err
	}
	jvm := exec.CommandContext(b.ctx, tool("java"), "-Xmx3168m", "-XX:+UseG1GC", "-cp", b.work, "Workload", "service", "2048")
	jvm.Stderr = os.Stderr
	stdin, inErr := jvm.StdinPipe()
	stdout, outErr := jvm.StdoutPipe()
	if err := cmp.Or(inErr, outErr, jvm.Start()); err != nil {
		return err
	}
	pid := strconv.Itoa(jvm.Process.Pid)
	_, err := bufio.NewReader(stdout).ReadString('\n') // READY
	if err == nil {
		_, err = b.output(tool("jcmd"), pid, "GC.run") // the core, too, was taken after a collection
	}
	if err == nil {
		use(pid)
	}
	return cmp.Or(stdin.Close(), jvm.Wait(), err)
}

// selfTimed runs a peer that prints how many needles it found and how long the search took.
func (b *bench) selfTimed(command ...string) (s sample) {
	const allNeedles = 1000
	report, err := b.output(command...)
	var found int
	if _, scanErr := fmt.Sscanf(report, "%d instances %g s", &found, &s.seconds); scanErr != nil || found != allNeedles {
		s.err = cmp.Or(err, fmt.Errorf("%v printed %q", command, report))
	}
	return s
}

func (b *bench) slowPeers() {
	versus := func(work, input, args string, theirs sample) {
		b.printTime(work, input, theirs, reference{"times " + code(args), b.fresh(args, input)}, noLimit)
	}
	versus("VisualVM: instances of a class", large, needles, b.once(nil, peer, "visualvm", b.input(large), "instances", "Workload$Needle"))
	versus("VisualVM: retained sizes", medium, "dominators FILE", b.once(nil, peer, "visualvm", b.input(medium), "retained", "30"))
	versus("Serviceability Agent: instances of a class", mediumCore, needles, b.selfTimed(peer, "sa-core", b.input(mediumCore)))
}

// pauses reports how long a running JVM is stopped, as bench/pauses sees it from inside.
func (b *bench) pauses() {
	report, err := b.output("bench/pauses", b.binary(), b.work)
	stop := func(name string) (s sample, bytes int64) {
		_, line, _ := strings.Cut(report, name+" ")
		if _, scanErr := fmt.Sscan(line, &s.seconds, &bytes); scanErr != nil {
			s.err = cmp.Or(err, fmt.Errorf("bench/pauses printed %q", report))
		}
		return s, bytes
	}
	count, _ := stop("count")
	b.printTime("stop for `instances --count --pid`", "running JVM", count, b.read, 5)
	capture, bytes := stop("capture")
	b.printTime("stop for `capture`, "+size(bytes), "running JVM", capture, b.plainWrite(bytes), 1.5)
}
