package main

import (
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/heapscan/heapscan/internal/progress"
)

const (
	// patience is how long a command runs before its progress is shown.
	patience    = 500 * time.Millisecond
	redrawEvery = 100 * time.Millisecond
	barWidth    = 30
)

// meter shows notices on standard error, and a bar if that is a terminal.
type meter struct {
	mu      sync.Mutex
	off     bool
	started time.Time
	task    string
	bar     *progressbar.ProgressBar
}

func newMeter() *meter {
	return &meter{off: !isTerminal(os.Stderr) || os.Getenv("TERM") == "dumb", started: time.Now()}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (m *meter) listen(e progress.Event) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case e.Notice != "":
		m.clear()
		notify(e.Notice)
	case m.bar != nil && e.Task != m.task: // of tasks that run side by side, one is shown
	case e.Ended:
		m.clear()
	case !m.off && time.Since(m.started) >= patience:
		if m.bar == nil {
			m.task, m.bar = e.Task, newBar(e)
		}
		_ = m.bar.Set64(e.Done) // a bar that cannot be drawn is no reason to stop
	}
}

func newBar(e progress.Event) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(1, e.Total),
		progressbar.OptionSetWriter(os.Stderr),
		progressbar.OptionSetDescription(e.Task),
		progressbar.OptionSetWidth(barWidth),
		progressbar.OptionThrottle(redrawEvery),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionClearOnFinish())
}

// clearBar makes room for a line of text.
func (m *meter) clearBar() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
}

// stop takes the bar off the screen for good.
func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
	m.off = true
}

func (m *meter) clear() {
	if m.bar != nil {
		_ = m.bar.Finish()
		m.bar = nil
	}
}
