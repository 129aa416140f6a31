package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func freeSpace(dir string) (free uint64, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	return free, err
}

// rename closes and reopens the file, because Windows cannot rename one that os.OpenFile holds.
func rename(p *Pending, path string) (err error) {
	if err := errors.Join(p.File.Close(), os.Rename(p.temp, path)); err != nil {
		return err
	}
	p.File, err = os.Open(path)
	return err
}

// Owned reports true: on Windows a folder's access list decides who may use it.
func Owned(fs.FileInfo) bool { return true }
