package sagen

import (
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Compression is how a snapshot is packed.
type Compression uint8

// The compressions.
const (
	Plain Compression = iota
	Gzip              // in members of at most 1 MiB, as GC.heap_dump -gz=1 writes
	Zstd              // in frames of that size
)

var compressions = choices[Compression]{{"none", Plain}, {"gzip", Gzip}, {"zstd", Zstd}}

// MarshalText writes "none", "gzip" or "zstd".
func (c Compression) MarshalText() ([]byte, error) { return compressions.name(c), nil }

// UnmarshalText is the inverse of [Compression.MarshalText].
func (c *Compression) UnmarshalText(text []byte) error {
	return compressions.parse("compression", text, c)
}

const memberSize = 1 << 20

// writer returns a writer that compresses each write by itself, so that it needs no Close.
func (c Compression) writer(out io.Writer) io.Writer {
	// The constructors fail only for invalid options.
	switch c {
	case Gzip:
		compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed)
		return &members{out, compressor}
	case Zstd:
		compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
		return &members{out, compressor}
	default:
		return out
	}
}

type members struct {
	out        io.Writer
	compressor interface {
		io.WriteCloser
		Reset(io.Writer)
	}
}

func (m *members) Write(data []byte) (int, error) {
	for member := range slices.Chunk(data, memberSize) {
		m.compressor.Reset(m.out)
		if compressor, ok := m.compressor.(*gzip.Writer); ok {
			compressor.Comment = fmt.Sprintf("HPROF BLOCKSIZE=%d", memberSize)
		}
		if _, err := m.compressor.Write(member); err != nil {
			return 0, err
		}
		if err := m.compressor.Close(); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
