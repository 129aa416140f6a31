package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	// A command gets no further run once it has had fewestRuns and taken enough time.
	fewestRuns = 3
	enough     = 10 * time.Second
	// memoryPoll is how often a process's memory is read. A shorter peak can be missed.
	memoryPoll = 10 * time.Millisecond
)

// sample is the cost of one run of a command.
type sample struct {
	seconds float64 // wall time of the whole process
	peak    int64   // the most bytes of RssAnon + RssShmem
	err     error
}

func (b *bench) command(words ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, words[0], words[1:]...)
	cmd.Env = append(os.Environ(), "HEAPSCAN_INDEX_DIR="+b.indexDir())
	return cmd
}

// once runs a command. With a nil stdout, the output goes to the null device.
func (b *bench) once(stdout io.Writer, command ...string) (s sample) {
	var stderr bytes.Buffer
	cmd := b.command(command...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	start := time.Now()
	if s.err = cmd.Start(); s.err != nil {
		return s
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for poll := time.Tick(memoryPoll); ; {
		select {
		case <-poll:
			s.peak = max(s.peak, privateMemory(cmd.Process.Pid))
		case err := <-ended:
			if s.seconds = time.Since(start).Seconds(); err != nil {
				s.err = fmt.Errorf("%v: %w\n%s", cmd, err, &stderr)
			}
			return s
		}
	}
}

// privateMemory returns zero for a process that has ended.
func privateMemory(pid int) (total int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for line := range strings.Lines(string(status)) {
		var name string
		var kilobytes int64
		if _, err := fmt.Sscan(line, &name, &kilobytes); err == nil && (name == "RssAnon:" || name == "RssShmem:") {
			total += kilobytes << 10
		}
	}
	return total
}

// output runs a command and returns what it printed.
func (b *bench) output(command ...string) (string, error) {
	var stdout strings.Builder
	err := b.once(&stdout, command...).err
	return stdout.String(), err
}

// median runs a command several times, each after a call of reset unless that is nil.
func (b *bench) median(reset func() error, command ...string) sample {
	return b.repeat(func() sample {
		if reset != nil {
			if err := reset(); err != nil {
				return sample{err: err}
			}
		}
		return b.once(nil, command...)
	})
}

// repeat returns the median time, the slower of two, with the highest peak.
func (b *bench) repeat(run func() sample) sample {
	var samples []sample
	var peak int64
	for start := time.Now(); len(samples) < b.runs && (len(samples) < fewestRuns || time.Since(start) < enough); {
		s := run()
		if s.err != nil {
			return s
		}
		samples, peak = append(samples, s), max(peak, s.peak)
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.seconds, b.seconds) })
	return sample{seconds: samples[len(samples)/2].seconds, peak: peak}
}

func (b *bench) binary() string   { return filepath.Join(b.work, "heapscan") }
func (b *bench) indexDir() string { return filepath.Join(b.work, "index") }
func (b *bench) outPath() string  { return filepath.Join(b.work, "out") }
func (b *bench) dropIndex() error { return os.RemoveAll(b.indexDir()) }
func (b *bench) dropOut() error   { return os.RemoveAll(b.outPath()) }

// heapscan returns a command line. In args, which is split at spaces, FILE
// stands for the input and OUT for a path to write.
func (b *bench) heapscan(args, input string) []string {
	command := append([]string{b.binary()}, strings.Fields(args)...)
	for i, word := range command {
		switch word {
		case "FILE":
			command[i] = b.input(input)
		case "OUT":
			command[i] = b.outPath()
		}
	}
	return command
}

// fresh times heapscan with no index. The index of its last run stays.
func (b *bench) fresh(args, input string) sample {
	return b.median(b.dropIndex, b.heapscan(args, input)...)
}

// again times heapscan with the index as it is. The output of its last run stays.
func (b *bench) again(args, input string) sample {
	return b.median(b.dropOut, b.heapscan(args, input)...)
}

// plainWrite times a write of so many bytes into the scratch folder.
func (b *bench) plainWrite(size int64) reference {
	defer os.RemoveAll(b.outPath())
	return reference{"write", b.median(b.dropOut,
		"dd", "if=/dev/zero", "of="+b.outPath(), "bs=1M", "iflag=count_bytes", fmt.Sprint("count=", size))}
}

// diskUse returns the bytes in a file, or in a folder's files.
func diskUse(path string) (total int64, err error) {
	err = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	})
	return total, err
}
