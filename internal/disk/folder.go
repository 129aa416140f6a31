package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFiles is [WriteFile] for several files in one folder, which is made if
// need be. Neither the folder nor any file appears until write has written them
// all. Other files in the folder are left alone.
func WriteFiles(dir string, names []string, replace bool, write func([]*os.File) error) (err error) {
	staging := dir
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		staging = filepath.Dir(filepath.Clean(dir))
	} else if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	pending, files := make([]*Pending, len(names)), make([]*os.File, len(names))
	for i, name := range names {
		if err := checkTarget(filepath.Join(dir, name), replace); err != nil {
			return err
		}
		if pending[i], err = Temp(staging); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, pending[i].Close()) }()
		files[i] = pending[i].File
	}
	if err := write(files); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for i, name := range names {
		if err := pending[i].Publish(filepath.Join(dir, name), replace); err != nil {
			return err
		}
	}
	return nil
}

// checkTarget refuses a path that is taken, unless a regular file is there and may be replaced.
func checkTarget(path string, replace bool) error {
	if err := refuseExisting(path); err != nil && !replace {
		return err
	}
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, and is never replaced", path)
	}
	return nil
}
