package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/heapscan/heapscan/internal/mapped"
)

// Fallback is the [Memory] of a core together with files that the process had
// mapped and that the core omits. A file is opened when it is first needed, and
// used only if it agrees with the parts of it that the core does hold.
type Fallback struct {
	*File
	files map[string]func() (*backing, error)

	mu    sync.Mutex
	views []mapped.View
}

// backing is a file that has been checked.
type backing struct {
	data []byte
	// writable is where the process may have changed its copy, which the file cannot stand in for.
	writable []Range
}

// FileError says that a core omits a part of a mapped file, and that no copy of the file was found.
type FileError struct {
	Path  string   // as the process knew it
	Tried []string // each place that was looked at, with what was wrong
}

// Error implements the error interface.
func (e *FileError) Error() string {
	return fmt.Sprintf("the core omits parts of %s, and no matching copy was found (%s)", e.Path, strings.Join(e.Tried, "; "))
}

// WithFiles returns the memory of f, completed from files. For the path of each
// mapped file, places lists where a copy may be, or nothing if it is not to be read.
func (f *File) WithFiles(places func(path string) []string) *Fallback {
	b := &Fallback{File: f, files: make(map[string]func() (*backing, error))}
	for _, m := range f.process.Mappings {
		if _, known := b.files[m.Path]; known {
			continue
		}
		if candidates := places(m.Path); len(candidates) > 0 {
			b.files[m.Path] = sync.OnceValues(func() (*backing, error) { return b.open(m, candidates) })
		}
	}
	return b
}

// Close unmaps the files that were opened. It leaves the core alone.
func (b *Fallback) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	var err error
	for _, view := range b.views {
		err = errors.Join(err, view.Close())
	}
	b.views = nil
	return err
}

// Window implements [Memory].
func (b *Fallback) Window(at, end Addr, _ *[]byte) ([]byte, error) {
	window, missing := b.File.Window(at, end, nil)
	if missing == nil || find(b.lost, at) >= 0 {
		return window, missing
	}
	m, ok := b.process.MappingAt(at)
	if !ok || b.files[m.Path] == nil {
		return nil, missing
	}
	file, err := b.files[m.Path]()
	if err != nil {
		return nil, err
	}
	window = file.part(m, Range{at, min(max(at, end), m.End)})
	if len(window) == 0 || slices.ContainsFunc(file.writable, func(r Range) bool { return r.Contains(at) }) {
		return nil, missing
	}
	return window, nil
}

// part returns what the file has of r, which lies in m.
func (f *backing) part(m Mapping, r Range) []byte {
	rest := f.data[min(m.Offset, int64(len(f.data))):]
	rest = rest[min(r.Start-m.Start, Addr(len(rest))):]
	return rest[:min(r.End-r.Start, Addr(len(rest)))]
}

func (b *Fallback) open(first Mapping, candidates []string) (*backing, error) {
	failure := &FileError{Path: first.Path}
	for _, path := range candidates {
		view, err := mapRegular(path)
		if err == nil {
			file := &backing{data: view}
			if err = b.check(first, file); err == nil {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.views = append(b.views, view)
				return file, nil
			}
			view.Close()
		}
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		failure.Tried = append(failure.Tried, fmt.Sprintf("%s: %v", path, err))
	}
	return nil, failure
}

// mapRegular does not open a pipe or a device, since the path comes from the core.
func mapRegular(path string) (mapped.View, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return mapped.Map(file)
}

var (
	errOtherBuild = errors.New("another build")
	errUnchecked  = errors.New("the core holds nothing to check it against")
)

// check compares a file with the core. A library's first page must be equal: it
// has the size and place of every segment and, as a rule, the build id. Of other
// files the core holds just what the process wrote to, so most of that must be equal.
func (b *Fallback) check(first Mapping, file *backing) error {
	if first.Offset == 0 {
		if library, err := OpenLibrary(b.File, first); err == nil {
			file.writable = library.Segments(elf.PF_W)
			return b.checkLibrary(library, first, file)
		}
	}
	if bytes.HasPrefix(file.data, []byte(elf.ELFMAG)) {
		return errUnchecked
	}
	var same, different int
	for _, m := range b.process.Mappings {
		if m.Path == first.Path {
			s, d := b.compare(m, m.Range, file)
			same, different = same+s, different+d
		}
	}
	switch {
	case same+different == 0:
		return errUnchecked
	case different > same/4:
		return errOtherBuild
	}
	return nil
}

func (b *Fallback) checkLibrary(library *Library, first Mapping, file *backing) error {
	fixed := []Range{{first.Start, first.Start + PageSize}}
	for _, p := range library.programs {
		if elf.ProgType(p.Type) == elf.PT_NOTE { // a tool that edits a library moves the build id
			fixed = append(fixed, library.place(p))
		}
	}
	for _, r := range fixed {
		if m, ok := b.process.MappingAt(r.Start); ok && m.Path == first.Path {
			if _, different := b.compare(m, Range{r.Start, min(r.End, m.End)}, file); different > 0 {
				return errOtherBuild
			}
		}
	}
	return nil
}

// compare counts the words of r, which lies in m, on which the core and the
// file agree and disagree. Words that are zero in both prove nothing.
func (b *Fallback) compare(m Mapping, r Range, file *backing) (same, different int) {
	for _, held := range b.process.HeldWithin(r) {
		ours, _ := Read(b.File, held.Start, held.Len())
		theirs := file.part(m, held)
		for at := 0; at+WordSize <= len(ours); at += WordSize {
			var word uint64
			if at+WordSize <= len(theirs) {
				word = binary.LittleEndian.Uint64(theirs[at:])
			}
			if word != binary.LittleEndian.Uint64(ours[at:]) {
				different++
			} else if word != 0 {
				same++
			}
		}
	}
	return same, different
}
