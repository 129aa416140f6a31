package unpack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/heapscan/heapscan/internal/disk"
)

// MaxBytes is the most that a snapshot may inflate to.
const MaxBytes = 4 << 40

// ErrTooLarge means that the plain snapshot would pass [Output.Limit].
var ErrTooLarge = errors.New("the snapshot inflates to more than the limit of 4 TiB")

const (
	holeBytes = 64 << 10
	// spaceStep is how much is written between checks for free space, and so
	// about how much of the disk is always left to others.
	spaceStep = 64 << 20
)

var zeros [holeBytes]byte

// Output is where a plain snapshot goes.
type Output struct {
	File  *os.File // empty at first
	Dir   string   // that holds File
	Limit int64    // at most [MaxBytes]
}

// sink writes a plain snapshot. It leaves holes for runs of zeros, of which a
// core has gigabytes, and refuses early what is no snapshot. Its first error
// stays, which tells it from an error in the compressed input.
type sink struct {
	Output
	ctx       context.Context
	head      []byte
	size      int64
	allowance int64 // bytes that may be written before the next check for space
	err       error
}

func (s *sink) Write(p []byte) (int, error) {
	if s.err == nil {
		s.err = s.write(p)
	}
	if s.err != nil {
		return 0, s.err
	}
	return len(p), nil
}

func (s *sink) write(p []byte) error {
	if len(s.head) < HeadBytes {
		if s.head = append(s.head, p[:min(len(p), HeadBytes)]...); len(s.head) >= HeadBytes {
			if _, err := Detect(s.head); err != nil {
				return err
			}
		}
	}
	if s.size+int64(len(p)) > s.Limit {
		return ErrTooLarge
	}
	for len(p) > 0 {
		data := 0
		for data < len(p) && !bytes.HasPrefix(p[data:], zeros[:]) {
			data = min(data+holeBytes, len(p))
		}
		if err := s.put(p[:data]); err != nil {
			return err
		}
		done := min(data+holeBytes, len(p))
		s.size, p = s.size+int64(done), p[done:]
	}
	return s.ctx.Err()
}

func (s *sink) put(data []byte) error {
	if s.allowance -= int64(len(data)); s.allowance < 0 {
		if err := disk.Require(s.Dir, spaceStep); err != nil {
			return fmt.Errorf("%w; choose another place with --index-dir", err)
		}
		s.allowance = spaceStep / 2
	}
	_, err := s.File.WriteAt(data, s.size)
	return err
}

func (s *sink) finish() error {
	if s.err != nil {
		return s.err
	}
	return s.File.Truncate(s.size)
}
