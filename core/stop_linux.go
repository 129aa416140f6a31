package core

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/heapscan/heapscan/internal/mapped"
)

// Stopped is the [Memory] of a process whose threads are all stopped.
type Stopped struct {
	*Live
	calls    chan func()   // for the tracing thread
	resumed  chan struct{} // closed once the process runs again
	expiring atomic.Bool   // the stop is to end, so Peek fails
}

var errResumed = errors.New("the process is no longer stopped")

// stopping lets one process be stopped at a time, since the way in which
// signals are treated meanwhile holds for this whole program.
var stopping sync.Mutex

// Stop stops every thread of the process, calls work, and resumes them. It
// returns how long they were stopped.
//
// When ctx ends or the limit passes (zero is none), the process is resumed at
// once, even if work is blocked; the error is then that of ctx, or
// [ErrPauseTooLong]. If this program dies, the kernel resumes it.
//
// No other goroutine may be waiting for the process as its child meanwhile.
func (l *Live) Stop(ctx context.Context, limit time.Duration, work func(context.Context, *Stopped) error) (time.Duration, error) {
	stopping.Lock()
	defer stopping.Unlock()
	defer ignoreJobControl()()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if limit > 0 {
		var release context.CancelFunc
		ctx, release = context.WithTimeoutCause(ctx, limit, ErrPauseTooLong)
		defer release()
	}

	s := &Stopped{calls: make(chan func()), resumed: make(chan struct{})}
	context.AfterFunc(ctx, func() { s.expiring.Store(true) })
	stopped := make(chan error, 1)
	var pause time.Duration
	goOnDisposableThread(func() {
		defer close(s.resumed)
		start, t := time.Now(), tracer{pid: l.process.PID}
		var err error
		s.Live, err = t.stop(ctx)
		stopped <- err
		if err == nil {
			s.serve(ctx)
		}
		t.resume()
		pause = time.Since(start)
	})

	err := <-stopped
	if err == nil {
		err = work(ctx, s)
	}
	if ctx.Err() != nil { // what work read may be from after the stop
		err = context.Cause(ctx)
	}
	cancel()
	<-s.resumed
	return pause, err
}

func (s *Stopped) serve(ctx context.Context) {
	for {
		select {
		case call := <-s.calls:
			call()
		case <-ctx.Done():
			return
		}
	}
}

// Trace runs f on the one thread from which the kernel allows [Stopped.Peek].
// The process stays stopped until f returns, so f must return when a Peek fails.
func (s *Stopped) Trace(f func() error) error {
	result := make(chan error, 1)
	select {
	case s.calls <- func() { result <- mapped.Guard(f) }:
		return <-result
	case <-s.resumed:
		return errResumed
	}
}

// Peek implements [Memory] with PTRACE_PEEKDATA. It works only under [Stopped.Trace].
func (s *Stopped) Peek(at Addr) (word [WordSize]byte, err error) {
	if s.expiring.Load() {
		return word, errResumed
	}
	_, err = unix.PtracePeekData(s.process.PID, uintptr(at), word[:])
	if errors.Is(err, unix.ESRCH) {
		return word, fmt.Errorf("process %d has ended, or is not traced by this thread", s.process.PID)
	}
	return word, readError(s.process.PID, at, err)
}

// goOnDisposableThread runs f on a thread that ends with it. The kernel then
// lets go of whatever that thread still traces, such as a thread that never
// reached its stop and so cannot be detached.
func goOnDisposableThread(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		// The main thread never ends, so it is kept busy until another is found.
		defer runtime.UnlockOSThread()
		started := make(chan struct{})
		goOnDisposableThread(func() {
			close(started)
			f()
		})
		<-started
	}()
}

// ignoreJobControl keeps Ctrl-Z from suspending this program, and with it the
// pause, until restore is called. Package os/signal cannot give these signals
// their default action back.
func ignoreJobControl() (restore func()) {
	type action struct{ handler, flags, restorer, mask uint64 } // the kernel's struct sigaction
	const ignore = 1
	swap := func(signal syscall.Signal, next action) (previous action) {
		// It fails only for an invalid signal or pointer.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
			uintptr(unsafe.Pointer(&next)), uintptr(unsafe.Pointer(&previous)), unsafe.Sizeof(next.mask), 0, 0)
		return previous
	}
	saved := map[syscall.Signal]action{}
	for _, signal := range []syscall.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		saved[signal] = swap(signal, action{handler: ignore})
	}
	return func() {
		for signal, previous := range saved {
			swap(signal, previous)
		}
	}
}
