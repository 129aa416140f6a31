package disk

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

func openUnnamed(dir string) (*os.File, error) {
	if _, err := os.Stat(descriptors); err != nil {
		return nil, err
	}
	return os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
}

// descriptors is the only way to name an unnamed file without privileges: see open(2).
const descriptors = "/proc/self/fd/"

func linkUnnamed(f *os.File, path string) error {
	from := descriptors + strconv.Itoa(int(f.Fd()))
	if err := unix.Linkat(unix.AT_FDCWD, from, unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW); err != nil {
		return &fs.PathError{Op: "create", Path: path, Err: err}
	}
	return nil
}

// Allocate makes f size bytes long and reserves the space where the file
// system can, so that a write through a mapping cannot fail for lack of it.
func Allocate(f *os.File, size int64) error {
	err := unix.Fallocate(int(f.Fd()), 0, 0, size)
	if size == 0 || errors.Is(err, unix.EOPNOTSUPP) {
		return f.Truncate(size)
	}
	return os.NewSyscallError("reserve disk space", err)
}
