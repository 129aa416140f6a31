package unpack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
)

// The JDK writes a gzip file as many small members, none of which states its
// length. So the file is cut into pieces, and each worker inflates from the first
// thing in its piece that looks like a member. That counts only if the piece
// before it ends there. Whatever the workers could not do, such as the one large
// member of an ordinary gzip file, is inflated in turn.
const (
	gzipMagic = "\x1f\x8b\x08"

	pieceBytes = 256 << 10
	// maxPieceOutput bounds the memory of one worker.
	maxPieceOutput = 16 << 20
	// maxMemberOutput is the most that the JDK puts in one member.
	maxMemberOutput = 1 << 20
)

// memberReader inflates one member at a time.
type memberReader struct {
	in      bytes.Reader
	members gzip.Reader
}

func (m *memberReader) open(data []byte, at int) error {
	m.in.Reset(data[at:])
	err := m.members.Reset(&m.in)
	m.members.Multistream(false)
	return err
}

// gzipPiece is the members that begin in [from, stop).
type gzipPiece struct {
	memberReader
	from, stop int
	end        int // of the last member in output
	output     bytes.Buffer
}

type gzipFile struct {
	data  []byte
	sink  *sink
	task  *progress.Task
	next  int // the first member that has not been written
	fault error
}

func inflateGzip(ctx context.Context, data []byte, s *sink, task *progress.Task) error {
	g := &gzipFile{data: data, sink: s, task: task}
	fed := 0
	err := parallel.Pipeline(ctx, parallel.Stages[gzipPiece]{
		Feed: func(p *gzipPiece) (bool, error) {
			p.from = max(fed, g.next)
			p.stop = min(p.from+pieceBytes, len(data))
			fed = p.stop
			return p.from < p.stop, nil
		},
		Work:   func(p *gzipPiece) error { p.speculate(data); return nil },
		Commit: g.commit,
	})
	return cmp.Or(err, g.fault)
}

// findMember returns the first place in [from, stop) that begins like a member
// of the JDK's, which has no time stamp, or stop.
func findMember(data []byte, from, stop int) int {
	const flagsAt, timeAt, timeEnd, commentFlag = 3, 4, 8, 0x10
	for ; from < stop; from++ {
		i := bytes.Index(data[from:min(stop+len(gzipMagic)-1, len(data))], []byte(gzipMagic))
		if i < 0 {
			break
		}
		from += i
		if h := data[from:]; len(h) >= timeEnd && h[flagsAt]&^commentFlag == 0 && binary.LittleEndian.Uint32(h[timeAt:]) == 0 {
			return from
		}
	}
	return stop
}

func (p *gzipPiece) speculate(data []byte) {
	p.from = findMember(data, p.from, p.stop)
	p.output.Reset()
	for p.end = p.from; p.end < p.stop && p.output.Len() < maxPieceOutput && p.open(data, p.end) == nil; {
		n, err := p.output.ReadFrom(io.LimitReader(&p.members, maxMemberOutput+1))
		if err != nil || n > maxMemberOutput {
			p.output.Truncate(p.output.Len() - int(n))
			return
		}
		p.end = len(data) - p.in.Len()
	}
}

func (g *gzipFile) commit(p *gzipPiece) error {
	if p.from == g.next {
		_, _ = g.sink.Write(p.output.Bytes()) // the sink keeps its error
		g.advance(p.end)
	}
	for g.next < p.stop && g.sink.err == nil {
		g.inflateInTurn(&p.memberReader)
	}
	return g.sink.err
}

func (g *gzipFile) advance(to int) {
	g.task.Add(int64(to - g.next))
	g.next = to
}

// inflateInTurn writes the next member, or as much of it as can be read.
func (g *gzipFile) inflateInTurn(m *memberReader) {
	start, written := g.next, g.sink.size
	err := m.open(g.data, start)
	if err == nil {
		err = copyStream(g.sink, readerFunc(func(p []byte) (int, error) {
			defer func() { g.advance(len(g.data) - m.in.Len()) }()
			return m.members.Read(p)
		}))
	}
	if err == nil || g.sink.err != nil {
		return
	}
	resume := len(g.data)
	if !errors.Is(err, io.ErrUnexpectedEOF) && g.sink.size-written <= maxMemberOutput {
		resume = findMember(g.data, start+1, len(g.data))
	}
	if g.advance(resume); resume < len(g.data) {
		g.blankMember(written)
	}
	if padding := len(bytes.TrimLeft(g.data[start:], "\x00")) == 0; !padding {
		g.fault = cmp.Or(g.fault, fmt.Errorf("offset %#x: %w", start, err))
	}
}

// blankMember replaces the output of a corrupt member, which began at written,
// with as many zeros as its trailer states. Later records so keep their offsets.
func (g *gzipFile) blankMember(written int64) {
	size := int64(binary.LittleEndian.Uint32(g.data[max(g.next-4, 0):]))
	if written > 0 && size <= maxMemberOutput {
		g.sink.size, g.sink.err = written+size, g.sink.File.Truncate(written)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }
