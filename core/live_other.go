//go:build !linux

package core

import (
	"context"
	"errors"
	"fmt"
	"time"
)

var errNotLinux = fmt.Errorf("%w: running processes can be read only on Linux; write a dump of it and open that", errors.ErrUnsupported)

// OpenLive fails: only Linux processes can be read.
func OpenLive(int) (*Live, error) { return nil, errNotLinux }

func readProcess(int, Addr, []byte) (int, error) { return 0, errNotLinux }

// Auxv fails: only Linux processes can be read.
func (*Live) Auxv() ([]byte, error) { return nil, errNotLinux }

// Written fails: only Linux processes can be read.
func (*Live) Written([]Range) ([]Range, error) { return nil, errNotLinux }

// Stopped is a process whose threads are all stopped.
type Stopped struct{ *Live }

// Stop fails: only Linux processes can be stopped.
func (*Live) Stop(context.Context, time.Duration, func(context.Context, *Stopped) error) (time.Duration, error) {
	return 0, errNotLinux
}

// Trace fails: only Linux processes can be stopped.
func (*Stopped) Trace(func() error) error { return errNotLinux }
