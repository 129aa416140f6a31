package index

import (
	"errors"

	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/mapped"
)

// spill is a working array that is written to a file in order and then mapped,
// so that the system can evict it.
type spill struct {
	file *disk.Pending
	view mapped.View
}

func (s *spill) create(dir string) (err error) {
	s.file, err = disk.Temp(dir)
	return err
}

func spillValues[T any](s *spill, values []T) error {
	_, err := s.file.Write(mapped.Bytes(values))
	return err
}

func (s *spill) mapBack() (err error) {
	s.view, err = mapped.Map(s.file.File)
	return err
}

func (s *spill) close() error {
	if s.file == nil {
		return nil
	}
	return errors.Join(s.view.Close(), s.file.Close())
}
