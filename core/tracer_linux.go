package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tracer stops and resumes the threads of a process, as ptrace(2) describes.
// All its methods must run on one operating system thread.
//
// Two choices let the process run on if this program is killed at any point.
// PTRACE_SEIZE sends no SIGSTOP, which would outlive the tracer. And a stop is
// only looked at (WNOWAIT), never collected, so a signal that a thread was about
// to take stays with the thread. HotSpot depends on its signals.
type tracer struct {
	pid     int
	seized  map[int]bool
	stopped []int
}

// pollInterval is the wait for threads to reach their stop. A blocking wait
// could not be given up, and a thread in a disk read can take any time.
const pollInterval = 50 * time.Microsecond

// stop stops every thread, and then describes the process.
func (t *tracer) stop(ctx context.Context) (*Live, error) {
	t.seized = map[int]bool{}
	for {
		// A thread can start another until it is stopped itself.
		fresh, err := t.seizeNew()
		if err = errors.Join(err, t.await(ctx, fresh)); err != nil {
			return nil, err
		}
		if len(fresh) == 0 {
			break
		}
	}
	if !slices.Contains(t.stopped, t.pid) {
		return nil, readError(t.pid, 0, unix.ESRCH)
	}
	l, err := mapProcess(t.pid)
	if err != nil {
		return nil, err
	}
	slices.Sort(t.stopped)
	for _, id := range t.stopped {
		thread := Thread{ID: id, Registers: make([]uint64, l.process.Arch.Registers)}
		if err := ptraceInto(unix.PTRACE_GETREGS, id, unsafe.Pointer(&thread.Registers[0])); err != nil {
			return nil, readError(t.pid, 0, err)
		}
		l.process.Threads = append(l.process.Threads, thread)
	}
	return l, nil
}

// seizeNew asks each thread that it has not seen yet to stop, and returns those.
func (t *tracer) seizeNew() (fresh []int, err error) {
	tasks, err := os.ReadDir(procPath(t.pid, "task"))
	if err != nil {
		return nil, readError(t.pid, 0, unix.ESRCH)
	}
	for _, task := range tasks {
		id, err := strconv.Atoi(task.Name())
		if err != nil || t.seized[id] {
			continue
		}
		if err := unix.PtraceSeize(id); err != nil && !t.ended(id) {
			return fresh, explainRefusal(t.pid, id, fmt.Errorf("attach to thread %d: %w", id, err))
		}
		_ = unix.PtraceInterrupt(id) // fails if the thread has ended, which await sees
		t.seized[id], fresh = true, append(fresh, id)
	}
	return fresh, nil
}

// ended reports whether a thread is gone, a zombie or dead.
func (t *tracer) ended(id int) bool {
	status, err := threadStatus(t.pid, id)
	return err != nil || strings.IndexAny(status["State"], "ZX") == 0
}

// await waits until each of the threads has stopped or ended.
func (t *tracer) await(ctx context.Context, threads []int) error {
	const trapped = 4 // CLD_TRAPPED
	for pending := slices.Clone(threads); ; {
		pending = slices.DeleteFunc(pending, func(id int) bool {
			var info unix.Siginfo
			err := unix.Waitid(unix.P_PID, id, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
			if info.Code == trapped {
				t.stopped = append(t.stopped, id)
			}
			return err != nil || info.Signo != 0
		})
		if len(pending) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		interval := unix.NsecToTimespec(pollInterval.Nanoseconds())
		_ = unix.Nanosleep(&interval, nil) // time.Sleep takes a millisecond; an early end is harmless
	}
}

// resume detaches from the stopped threads, each with the signal that it was
// about to take. The others are let go when the calling thread ends.
func (t *tracer) resume() {
	for _, id := range t.stopped {
		var info unix.Siginfo
		if ptraceInto(unix.PTRACE_GETSIGINFO, id, unsafe.Pointer(&info)) != nil {
			continue // it was killed meanwhile
		}
		if info.Code>>8 == unix.PTRACE_EVENT_STOP {
			info.Signo = 0
		}
		_, _, _ = unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_DETACH, uintptr(id), 0, uintptr(info.Signo), 0, 0)
	}
}

func ptraceInto(request, id int, data unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(id), 0, uintptr(data), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
