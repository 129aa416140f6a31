// Package disk writes files that are private, and whole or absent.
package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// TempPattern matches the temporary names that a killed process can leave in a
// folder. On Linux a file has no name until it is whole, so as a rule there are none.
const TempPattern = ".heapscan-*.tmp"

// Pending is a file, readable by its owner alone, that is not in place yet.
// Close removes it unless it was published.
type Pending struct {
	*os.File
	dir  string
	temp string // its temporary name; empty while it has none
}

// Temp creates a pending file in dir, open for reading and writing.
func Temp(dir string) (*Pending, error) {
	if f, err := openUnnamed(dir); err == nil {
		return &Pending{File: f, dir: dir}, nil
	}
	f, err := os.CreateTemp(dir, TempPattern)
	if err != nil {
		return nil, fmt.Errorf("cannot write in %s: %w", dir, cause(err))
	}
	return &Pending{File: f, dir: dir, temp: f.Name()}, nil
}

// Publish gives the file its name, which must be on the same file system. If
// that is taken and replace is not set, the error matches [fs.ErrExist]. The file stays open.
func (p *Pending) Publish(path string, replace bool) error {
	if p.temp == "" {
		if err := linkUnnamed(p.File, path); !replace || !errors.Is(err, fs.ErrExist) {
			return err
		}
		temp := filepath.Join(p.dir, strings.Replace(TempPattern, "*", rand.Text(), 1))
		if err := linkUnnamed(p.File, temp); err != nil {
			return err
		}
		p.temp = temp
	}
	if !replace {
		if err := refuseExisting(path); err != nil {
			return err
		}
	}
	if err := rename(p, path); err != nil {
		return err
	}
	p.temp = ""
	return nil
}

// Close closes the file, and removes it unless it was published.
func (p *Pending) Close() error {
	err := p.File.Close()
	if p.temp != "" {
		err = errors.Join(err, os.Remove(p.temp))
		p.temp = ""
	}
	return err
}

// WriteFile makes the file at path from what write writes, or leaves path as
// it was. Unless replace is set it refuses an existing file, before it calls
// write, with an error that matches [fs.ErrExist].
func WriteFile(path string, replace bool, write func(*os.File) error) (err error) {
	if err := checkTarget(path, replace); err != nil {
		return err
	}
	p, err := Temp(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	if err := write(p.File); err != nil {
		return err
	}
	return p.Publish(path, replace)
}

func refuseExisting(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	}
	return nil
}

// cause strips the operation and the temporary name from a file error.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
