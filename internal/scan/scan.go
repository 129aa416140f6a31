// Package scan drives a pass over the objects of a [heap.Source].
//
// The source's spans are cut into chunks, which are decoded in parallel and
// committed in snapshot order. A chunk that begins inside a span starts at a
// guessed boundary. It counts only once the chunk before it ends there, and is
// otherwise decoded again, so the result is always that of one sequential pass.
package scan

import (
	"context"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
)

// Job describes a pass. S holds the results of one chunk. A few S exist at a
// time; each begins as a zero value and is reused.
type Job[S any] struct {
	Task string        // the name under which progress is reported
	Want heap.ClassSet // the classes whose instances are visited

	// Chunks, if set, are proven chunks from an earlier pass, or some of them.
	Chunks []Chunk
	// ChunkBytes is the size at which spans are cut otherwise. Zero is the default.
	ChunkBytes int
	// Remote makes the pass sequential, and reads each word that the decoder
	// needs with [heap.Source.Peek].
	Remote bool
	// Decoder, if set, replaces the source's own. It is called after Begin.
	Decoder func(*S) heap.Decoder

	// Begin empties the state for chunk i. It can be called again before Commit.
	Begin func(state *S, i int)
	// Visit takes the next batch of the chunk, on any goroutine.
	Visit func(*S, Batch)
	// Commit takes each finished chunk, with its proven bounds, in snapshot
	// order on the goroutine that called [Run].
	Commit func(*S, Chunk) error
}

// Batch is a run of objects. Its slices are valid during the call that receives it.
type Batch struct {
	Headers []heap.Header
	Window  []byte     // holds each object's header, and often its whole record
	At      heap.Place // of the window's first byte
}

// Report says what a pass did. After an error it covers the committed chunks.
type Report struct {
	Objects   int64 // passed, wanted or not
	Reads     int64 // system calls of a remote pass
	BytesRead int64 // fetched by a remote pass, or in the windows of any other

	Covered, Total int64      // bytes of the spans
	End            heap.Place // every object before it has been committed

	skipped, harmless gaps
}

// Warnings says which bytes could not be read.
func (r *Report) Warnings() []heap.Warning {
	var warnings []heap.Warning
	if r.skipped.count > 0 {
		warnings = append(warnings, heap.Damagef("%s; the objects there are missing", r.skipped))
	}
	if r.harmless.count > 0 {
		warnings = append(warnings, heap.Warnf("%s; no live object is known to be there", r.harmless))
	}
	return warnings
}

func (r *Report) add(part *Report) {
	r.Objects += part.Objects
	r.Reads += part.Reads
	r.BytesRead += part.BytesRead
	r.skipped.merge(part.skipped)
	r.harmless.merge(part.harmless)
}

// Run makes one pass over src.
func Run[S any](ctx context.Context, src heap.Source, job Job[S]) (Report, error) {
	spans, err := mapped.Guarded(src.Spans)
	if err != nil {
		return Report{}, err
	}
	p := pass[S]{job: job, src: src, spans: spans}
	if job.Chunks != nil {
		p.plan = proven(spans, job.Chunks)
	} else {
		p.plan = cut(spans, job.ChunkBytes)
	}
	for _, chunk := range p.plan {
		p.report.Total += chunk.bytes
	}
	p.task = progress.Start(ctx, job.Task, p.report.Total)
	defer p.task.End()

	if job.Remote {
		err = mapped.Guard(func() error { return p.runInTurn(ctx) })
	} else {
		err = parallel.Ordered(ctx, len(p.plan), p.speculate, p.commit)
	}
	return p.report, err
}

type pass[S any] struct {
	job    Job[S]
	src    heap.Source
	spans  []heap.Span
	plan   []planned
	task   *progress.Task
	report Report
}

// attempt is one decoding of one chunk.
type attempt[S any] struct {
	state  S
	reader *reader
	made   bool
	bounds Chunk
}

func (p *pass[S]) runInTurn(ctx context.Context) error {
	var a attempt[S]
	for i := range p.plan {
		if err := ctx.Err(); err != nil {
			return err
		}
		a.made = false
		if err := p.commit(i, &a); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass[S]) speculate(i int, a *attempt[S]) error {
	chunk := p.plan[i]
	from, found := chunk.From, true
	if chunk.inside {
		span := p.spans[spanAt(p.spans, from)]
		from, found = p.src.Resync(span, from, min(from+maxGuessDistance, span.End))
	}
	// A failure after a guess may be the guess's fault. If not, it recurs in commit.
	a.made = found && p.decode(i, a, from) == nil
	return nil
}

func (p *pass[S]) commit(i int, a *attempt[S]) error {
	chunk := p.plan[i]
	from := chunk.From
	if chunk.inside {
		from = p.report.End
	}
	if !a.made || a.bounds.From != from {
		if err := p.decode(i, a, from); err != nil {
			return err
		}
	}
	if err := p.job.Commit(&a.state, a.bounds); err != nil {
		return err
	}
	p.report.add(&a.reader.report)
	p.report.End = a.bounds.Stop
	p.report.Covered += chunk.bytes
	p.task.Add(chunk.bytes)
	return nil
}

func (p *pass[S]) decode(i int, a *attempt[S], from heap.Place) error {
	if a.reader == nil {
		a.reader = newReader(p.src, p.job.Remote, func(b Batch) { p.job.Visit(&a.state, b) })
	}
	p.job.Begin(&a.state, i)
	switch {
	case p.job.Decoder != nil:
		a.reader.decoder = p.job.Decoder(&a.state)
	case a.reader.decoder == nil:
		a.reader.decoder = p.src.NewDecoder(p.job.Want)
	}
	end, err := a.reader.read(p.spans, Chunk{from, p.plan[i].Stop})
	a.bounds = Chunk{from, end}
	return err
}
