//go:build !linux

package disk

import (
	"errors"
	"os"
)

func openUnnamed(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func linkUnnamed(*os.File, string) error { return errors.ErrUnsupported }

// Allocate makes f size bytes long.
func Allocate(f *os.File, size int64) error { return f.Truncate(size) }
