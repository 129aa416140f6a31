package core_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/internal/jvmtest"
)

const (
	subjectVariable = "HEAPSCAN_TEST_SUBJECT"
	page            = 4096
)

// TestSubject is the process that the other tests stop. It maps 16 pages,
// counts its short-lived threads in the first word, and SIGUSR1 in the second.
func TestSubject(t *testing.T) {
	if os.Getenv(subjectVariable) == "" {
		t.Skip("runs as a child of the other tests")
	}
	memory, err := syscall.Mmap(-1, 0, 16*page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON)
	if err != nil {
		t.Fatal(err)
	}
	memory[0], memory[5*page] = 1, 1
	counters := (*[2]atomic.Uint64)(unsafe.Pointer(&memory[0]))
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	fmt.Println(uintptr(unsafe.Pointer(counters)))
	for parent := os.Getppid(); os.Getppid() == parent; {
		go func() {
			runtime.LockOSThread()
			counters[0].Add(1)
		}()
		select {
		case <-signals:
			counters[1].Add(1)
		case <-time.After(100 * time.Microsecond):
		}
	}
}

type subject struct {
	*core.Live
	threads, signals core.Addr
}

func startSubject(t *testing.T) subject {
	t.Helper()
	cmd := exec.Command(os.Args[0], "-test.run=^TestSubject$")
	cmd.Env = []string{subjectVariable + "=1"}
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var at uint64
	if _, err := fmt.Fscan(out, &at); err != nil {
		t.Fatal(err)
	}
	live, err := core.OpenLive(cmd.Process.Pid)
	if errors.Is(err, os.ErrPermission) {
		jvmtest.Lack(t, "ptrace: "+err.Error())
	} else if err != nil {
		t.Fatal(err)
	}
	return subject{live, core.Addr(at), core.Addr(at) + core.WordSize}
}

func (s subject) word(t *testing.T, at core.Addr) uint64 {
	t.Helper()
	data, err := core.Read(s, at, core.WordSize)
	if err != nil {
		t.Fatal(err)
	}
	return binary.LittleEndian.Uint64(data)
}

func (s subject) awaitAbove(t *testing.T, at core.Addr, value uint64) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); s.word(t, at) <= value; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the word at %s stays at %d", at, value)
		}
	}
}

func TestStopHoldsEveryThreadAndLosesNoSignal(t *testing.T) {
	s := startSubject(t)
	for round := range uint64(20) {
		var count uint64
		if err := syscall.Kill(s.Process().PID, syscall.SIGUSR1); err != nil {
			t.Fatal(err)
		}
		_, err := s.Stop(t.Context(), 0, func(_ context.Context, stopped *core.Stopped) error {
			count = s.word(t, s.threads)
			time.Sleep(2 * time.Millisecond)
			return stopped.Trace(func() error {
				word, err := stopped.Peek(s.threads)
				if got := binary.LittleEndian.Uint64(word[:]); got != count {
					t.Errorf("the count went from %d to %d during a stop", count, got)
				}
				return err
			})
		})
		if err != nil {
			t.Fatal(err)
		}
		s.awaitAbove(t, s.threads, count)
		s.awaitAbove(t, s.signals, round)
	}
}

func TestLimitResumesWhileWorkIsBlocked(t *testing.T) {
	s := startSubject(t)
	_, err := s.Stop(t.Context(), 100*time.Millisecond, func(context.Context, *core.Stopped) error {
		s.awaitAbove(t, s.threads, s.word(t, s.threads))
		return nil
	})
	if !errors.Is(err, core.ErrPauseTooLong) {
		t.Errorf("Stop = %v, want ErrPauseTooLong", err)
	}
}

func TestLimitEndsPeeking(t *testing.T) {
	s := startSubject(t)
	_, err := s.Stop(t.Context(), 50*time.Millisecond, func(_ context.Context, stopped *core.Stopped) error {
		return stopped.Trace(func() (err error) {
			for err == nil {
				_, err = stopped.Peek(s.threads)
			}
			return err
		})
	})
	if !errors.Is(err, core.ErrPauseTooLong) {
		t.Errorf("Stop = %v, want ErrPauseTooLong", err)
	}
	s.awaitAbove(t, s.threads, s.word(t, s.threads))
}

func TestWrittenListsOnlyTouchedPages(t *testing.T) {
	s := startSubject(t)
	pages := func(from, to core.Addr) core.Range {
		return core.Range{Start: s.threads + from*page, End: s.threads + to*page}
	}
	got, err := s.Written([]core.Range{pages(0, 16)})
	if want := []core.Range{pages(0, 1), pages(5, 6)}; err != nil || !slices.Equal(got, want) {
		t.Errorf("Written = %v, %v; want %v", got, err, want)
	}
}

func TestGDBReadsADumpOfAStoppedProcess(t *testing.T) {
	gdb, s := jvmtest.Need(t, "gdb"), startSubject(t)
	out, err := os.Create(filepath.Join(t.TempDir(), "core"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	var want string
	_, err = s.Stop(t.Context(), 0, func(ctx context.Context, stopped *core.Stopped) error {
		p := stopped.Process()
		want = fmt.Sprintf("=%d %d %d=", len(p.Threads), p.Threads[0].Registers[p.Arch.SP], s.word(t, s.threads))
		dump := core.Dump{Process: p, Ranges: []core.Range{{Start: s.threads, End: s.threads + page}}}
		_, err := dump.Write(ctx, out, stopped)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	command := fmt.Sprintf(`printf "=%%d %%lu %%lu=\n", $_inferior_thread_count, $rsp, *(long *)%s`, s.threads)
	if got := jvmtest.Run(t, gdb, "-batch", "-nx", "-c", out.Name(), "-ex", command); !strings.Contains(got, want) {
		t.Errorf("gdb does not print the threads, stack pointer and count %s:\n%s", want, got)
	}
}

func TestOpenLiveNamesAMissingProcess(t *testing.T) {
	const beyondPIDMax = 1<<22 + 1
	if _, err := core.OpenLive(beyondPIDMax); err == nil || !strings.Contains(err.Error(), "there is no process") {
		t.Errorf("OpenLive = %v", err)
	}
}
