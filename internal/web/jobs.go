package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/internal/render"
)

const (
	// patience is how long a page waits for its jobs before it shows their progress instead.
	patience = 200 * time.Millisecond
	// chartPatience is shorter, since the overview is of use without its chart.
	chartPatience = 20 * time.Millisecond
	// keptJobs is how many answers are kept of those that depend on a URL.
	keptJobs = 64
)

// errPending says that a page lacks an answer that is being worked out.
var errPending = errors.New("the answer is not ready yet")

// job is work that is done once, and goes on when the request that began it has gone.
type job[T any] struct {
	key     string
	lasting bool // its answer is never forgotten
	compute func(context.Context) (T, error)
}

// outcome is the answer of a job, once done is closed.
type outcome struct {
	done  chan struct{}
	value any
	err   error
}

// jobs runs the jobs of a server, and follows the progress of all its work.
type jobs struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex
	lasting  map[string]*outcome
	passing  recent[*outcome]
	finished int
	tasks    []progress.Event // those under way, the oldest first
}

func newJobs(parent context.Context) *jobs {
	j := &jobs{lasting: map[string]*outcome{}, passing: recent[*outcome]{capacity: keptJobs}}
	j.ctx, j.cancel = context.WithCancel(progress.Listen(parent, func(e progress.Event) {
		if e.Notice != "" {
			progress.Noticef(parent, "%s", e.Notice)
		} else if e.Task != "" {
			j.note(e)
		}
	}))
	return j
}

// start begins the job, unless it has begun already.
func (j job[T]) start(all *jobs) *outcome {
	all.mu.Lock()
	defer all.mu.Unlock()
	if o, ok := all.lasting[j.key]; ok {
		return o
	}
	if o, ok := all.passing.get(j.key); ok {
		return o
	}
	o := &outcome{done: make(chan struct{})}
	if j.lasting {
		all.lasting[j.key] = o
	} else {
		all.passing.put(j.key, o)
	}
	all.running.Go(func() {
		o.value, o.err = j.compute(all.ctx)
		all.mu.Lock()
		defer all.mu.Unlock()
		close(o.done)
		all.finished++
	})
	return o
}

// wait returns the job's answer, or the cause for which ctx ended first.
func (j job[T]) wait(ctx context.Context, all *jobs) (none T, err error) {
	o := j.start(all)
	select {
	case <-o.done:
	case <-ctx.Done():
	}
	select {
	case <-o.done:
		return o.value.(T), o.err
	default:
		return none, context.Cause(ctx)
	}
}

func (j *jobs) note(e progress.Event) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch i := slices.IndexFunc(j.tasks, func(t progress.Event) bool { return t.Task == e.Task }); {
	case i >= 0 && e.Ended:
		j.tasks = slices.Delete(j.tasks, i, i+1)
	case i >= 0:
		j.tasks[i] = e
	case !e.Ended:
		j.tasks = append(j.tasks, e)
	}
}

// activity is what the server is busy with.
type activity struct {
	Finished int          `json:"finished"` // jobs so far; a page that waits is loaded again when this grows
	Task     string       `json:"task"`
	Share    render.Share `json:"share"` // of the task
}

func (j *jobs) activity() activity {
	j.mu.Lock()
	defer j.mu.Unlock()
	now := activity{Finished: j.finished}
	if len(j.tasks) > 0 {
		now.Task, now.Share = j.tasks[0].Task, render.ShareOf(j.tasks[0].Done, j.tasks[0].Total)
	}
	return now
}

func (j *jobs) serveProgress(w http.ResponseWriter) {
	reply{http.StatusOK, contentTypes[render.JSON], render.AppendJSON(nil, j.activity())}.write(w)
}

// recent keeps the values that were used last. It is safe for concurrent use.
type recent[T any] struct {
	capacity int
	mu       sync.Mutex
	entries  []entry[T] // the latest first
}

type entry[T any] struct {
	key   string
	value T
}

func (r *recent[T]) get(key string) (none T, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.entries, func(e entry[T]) bool { return e.key == key })
	if i < 0 {
		return none, false
	}
	found := r.entries[i]
	r.entries = slices.Insert(slices.Delete(r.entries, i, i+1), 0, found)
	return found.value, true
}

func (r *recent[T]) put(key string, value T) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = slices.Insert(r.entries[:min(len(r.entries), r.capacity-1)], 0, entry[T]{key, value})
}
