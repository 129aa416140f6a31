// Package progress carries news of long work from the library, which never
// prints, to whoever is waiting. The listener travels in the context.
package progress

import (
	"context"
	"fmt"
	"sync"
)

// Event is a step of a task, or a notice.
type Event struct {
	Task        string // such as "scanning"; empty for a notice
	Done, Total int64  // in the task's own units
	Ended       bool   // the task's last event

	// Notice is something that the user should know even where no progress is
	// shown, such as the place and size of a file that was kept.
	Notice string
}

type listenerKey struct{}

// Listen returns a context under which work reports to listen, one call at a time.
// A nil listen silences the work.
func Listen(ctx context.Context, listen func(Event)) context.Context {
	var mu sync.Mutex
	return context.WithValue(ctx, listenerKey{}, func(e Event) {
		if listen != nil {
			mu.Lock()
			defer mu.Unlock()
			listen(e)
		}
	})
}

func send(ctx context.Context, e Event) {
	if listen, ok := ctx.Value(listenerKey{}).(func(Event)); ok {
		listen(e)
	}
}

// Noticef sends a notice.
func Noticef(ctx context.Context, format string, args ...any) {
	send(ctx, Event{Notice: fmt.Sprintf(format, args...)})
}

// Task is a piece of work of known size. It is safe for concurrent use.
type Task struct {
	mu    sync.Mutex
	event Event
	send  func(Event)
}

// Start announces a task of total units.
func Start(ctx context.Context, name string, total int64) *Task {
	t := &Task{event: Event{Task: name, Total: total}, send: func(e Event) { send(ctx, e) }}
	t.Add(0)
	return t
}

// Add reports n more units as done. Call it for a batch, not for each object.
func (t *Task) Add(n int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.event.Done = min(t.event.Done+n, t.event.Total)
	t.send(t.event)
}

// End reports that the task is over, finished or not.
func (t *Task) End() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.event.Ended = true
	t.send(t.event)
}
