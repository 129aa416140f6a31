package main

import (
	"cmp"
	"errors"
	"io"
	"reflect"

	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/internal/script"
)

// show writes the result of an analysis in the chosen format, and applies
// --fail-if. A result without rows is its own only row. For text, layout
// replaces the plain table, unless it is nil.
func show[T any](c *call, result T, layout func(*render.Page, T)) error {
	rows, _ := render.Split(result)
	gate, err := c.newGate(rows.Type().Elem())
	if err != nil {
		return err
	}
	if err := gate.check(rows); err != nil {
		return err
	}
	if limit := c.limit(); limit > 0 && c.failIf != "" {
		result = render.Cut(result, limit)
	}
	rows, summary := render.Split(result)
	if summary = c.withWarnings(summary); c.format == render.Text && layout != nil {
		err = render.WritePage(c.stdout, func(p *render.Page) { layout(p, result) })
	} else {
		out := render.NewStream(c.stdout, rows.Type().Elem(), render.Options{Format: c.format})
		if err = out.Write(rows.Interface()); err == nil {
			err = out.Close(summary)
		}
	}
	return cmp.Or(gate.report(), err)
}

// stream is [show] for rows that come in batches. produce may ignore the limit,
// and returns what follows the rows: a struct with keys such as total and warnings.
// columns is [render.Options.Columns].
func stream[R, S any](c *call, columns []string, produce func(emit func([]R) error) (S, error)) error {
	gate, err := c.newGate(reflect.TypeFor[R]())
	if err != nil {
		return err
	}
	var w io.Writer = c.stdout
	if c.failIf != "" {
		w = outlastPipe{w}
	}
	out := render.NewStream(w, reflect.TypeFor[R](), render.Options{Format: c.format, Columns: columns})
	limit, shown := c.limit(), 0
	rest, err := produce(func(rows []R) error {
		if err := gate.check(reflect.ValueOf(rows)); err != nil {
			return err
		}
		if limit > 0 {
			rows = rows[:min(len(rows), limit-shown)]
		}
		shown += len(rows)
		return out.Write(rows)
	})
	if err != nil {
		return err
	}
	err = out.Close(c.withWarnings(render.Summarize(rest, shown)))
	return cmp.Or(gate.report(), err)
}

// withWarnings gives a summary every warning so far.
func (c *call) withWarnings(summary render.Summary) render.Summary {
	c.noteSnapshotWarnings()
	c.warn(summary.Warnings...)
	summary.Warnings = c.warnings
	return summary
}

// outlastPipe discards what a closed pipe refuses, so that --fail-if sees every row.
type outlastPipe struct{ io.Writer }

func (w outlastPipe) Write(b []byte) (int, error) {
	if n, err := w.Writer.Write(b); !errors.Is(err, errPipeClosed) {
		return n, err
	}
	return len(b), nil
}

// gate applies --fail-if. A nil gate passes every row.
type gate struct {
	call      *call
	condition *script.Condition
	held      int64
	first     string // the first row for which it held
}

func (c *call) newGate(row reflect.Type) (*gate, error) {
	if c.failIf == "" {
		return nil, nil
	}
	condition, err := script.NewCondition(c.ctx, c.failIf, row)
	if err != nil {
		return nil, usageError{err}
	}
	return &gate{call: c, condition: condition}, nil
}

func (g *gate) check(rows reflect.Value) error {
	for i := 0; g != nil && i < rows.Len(); i++ {
		holds, err := g.condition.Holds(rows.Index(i))
		if err != nil {
			return err
		}
		if holds {
			if g.held++; g.held == 1 {
				g.call.held, g.first = true, render.Brief(rows.Index(i).Interface())
			}
		}
	}
	return nil
}

// report says whether the condition held, or fails if it could not be decided.
func (g *gate) report() error {
	if g == nil {
		return nil
	}
	if g.held > 0 {
		g.call.stdout.meter.stop()
		notify("--fail-if holds for " + render.Plural(g.held, "row") + ", first for " + g.first)
	}
	return g.condition.Err()
}
