package graph

import (
	"context"

	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/progress"
)

// stepsPerReport is how much work passes between two looks at the context.
const stepsPerReport = 1 << 18

// meter counts the steps of a long loop. It reports progress, and calls
// [mapped.Abort] once its context has ended.
type meter struct {
	ctx   context.Context
	task  *progress.Task
	steps int
}

func startMeter(ctx context.Context, name string, steps int) *meter {
	return &meter{ctx: ctx, task: progress.Start(ctx, name, int64(steps))}
}

// quietMeter only watches the context.
func quietMeter(ctx context.Context) *meter { return startMeter(progress.Listen(ctx, nil), "", 0) }

func (m *meter) step() {
	if m.steps++; m.steps == stepsPerReport {
		m.report()
	}
}

func (m *meter) report() {
	if err := m.ctx.Err(); err != nil {
		mapped.Abort(err)
	}
	m.task.Add(int64(m.steps))
	m.steps = 0
}

func (m *meter) end() { m.task.End() }
