package main

import (
	"errors"
	"os"
)

// errPipeClosed means that the reader of the output wants no more, as head does.
var errPipeClosed = errors.New("the output was closed")

// stdout is standard output. On a terminal it takes the progress bar's place.
type stdout struct {
	meter *meter
	used  bool
}

func (s *stdout) Write(b []byte) (int, error) {
	if !s.used && isTerminal(os.Stdout) {
		s.meter.stop()
	}
	s.used = true
	n, err := os.Stdout.Write(b)
	if isClosedPipe(err) {
		return n, errPipeClosed
	}
	return n, err
}
