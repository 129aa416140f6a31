package mapped

import (
	"errors"
	"runtime/debug"
)

// ErrFault means that mapped memory could not be read.
var ErrFault = errors.New("a file shrank or became unreadable while it was in use")

type aborted struct{ err error }

// Guard runs f and turns a memory fault or an [Abort] in it into an error.
// Other panics pass through. It holds for the calling goroutine only, so every
// goroutine that touches a mapping needs its own.
func Guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case aborted:
			err = cause.err
		case interface{ Addr() uintptr }:
			err = ErrFault
		default:
			panic(cause)
		}
	}()
	return f()
}

// Guarded is [Guard] for a function with a result.
func Guarded[T any](f func() (T, error)) (result T, err error) {
	err = Guard(func() error {
		result, err = f()
		return err
	})
	return result, err
}

// Abort makes the innermost [Guard] return err. It is for mapped memory that
// turns out to be unusable, such as a block with a wrong checksum, where an
// error result on every read would be the only alternative.
func Abort(err error) { panic(aborted{err}) }
