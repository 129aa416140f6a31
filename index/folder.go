package index

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/disk"
	"github.com/heapscan/heapscan/internal/progress"
)

const (
	folderSuffix = ".heapscan"
	fileSuffix   = ".idx"
	lockName     = "lock"
	lockRetry    = 50 * time.Millisecond
	// maxBaseName leaves room for a suffix within the usual limit on a file name.
	maxBaseName = 200
)

// folders returns where the index of the snapshot at path may be, the preferred place first.
func folders(path, indexDir string) ([]string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	base, hash := filepath.Base(path), sha256.Sum256([]byte(absolute))
	if len(base) > maxBaseName {
		base = "snapshot"
	}
	name := fmt.Sprintf("%s-%x%s", base, hash[:6], folderSuffix)
	if indexDir != "" {
		return []string{filepath.Join(indexDir, name)}, nil
	}
	places := []string{path + folderSuffix}
	if cache, err := os.UserCacheDir(); err == nil {
		places = append(places, filepath.Join(cache, "heapscan", name))
	}
	return places, nil
}

// checkTrusted refuses a link and another user's folder, through which someone
// else could read the heap's secrets or plant answers.
func checkTrusted(dir string) error {
	info, err := os.Lstat(dir)
	if err == nil && (!info.IsDir() || !disk.Owned(info)) {
		return fmt.Errorf("%s is not a folder of this user's own", dir)
	}
	return err
}

// lockFolder makes the first usable of dirs, and waits until no other process builds in it.
func lockFolder(ctx context.Context, dirs []string) (dir string, unlock func() error, err error) {
	var refusals []error
	for _, dir := range dirs {
		lock := flock.New(filepath.Join(dir, lockName), flock.SetPermissions(0o600))
		locked, err := claim(dir, lock)
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		if !locked {
			progress.Noticef(ctx, "waiting for another heapscan that is building the index in %s", dir)
			if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
				return "", nil, err
			}
		}
		_, _ = removeMatching(dir, disk.TempPattern) // what a killed build left; failing costs only space
		return dir, lock.Close, nil
	}
	return "", nil, fmt.Errorf("no place for the index; choose one with --index-dir: %w", errors.Join(refusals...))
}

func claim(dir string, lock *flock.Flock) (locked bool, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return false, err
	}
	if err := checkTrusted(dir); err != nil {
		return false, err
	}
	probe, err := disk.Temp(dir)
	if err != nil {
		return false, err
	}
	if err := probe.Close(); err != nil {
		return false, err
	}
	return lock.TryLock()
}

// Folder is an index on disk.
type Folder struct {
	Path string     `json:"path"`
	Size heap.Bytes `json:"size"`
}

// Remove deletes the index of the snapshot at path, which need not exist any
// more, and returns what it deleted. Files that heapscan did not write stay.
func Remove(path, indexDir string) ([]Folder, error) {
	dirs, err := folders(path, indexDir)
	if err != nil {
		return nil, err
	}
	var removed []Folder
	for _, dir := range dirs {
		if checkTrusted(dir) != nil {
			continue
		}
		size, err := removeMatching(dir, "*"+fileSuffix, unpackedName, disk.TempPattern, lockName)
		if err == nil {
			err = os.Remove(dir)
		}
		if err != nil {
			return removed, err
		}
		removed = append(removed, Folder{dir, heap.Bytes(size)})
	}
	return removed, nil
}

func removeMatching(dir string, patterns ...string) (size int64, err error) {
	err = eachMatch(dir, patterns, func(info fs.FileInfo) error {
		size += info.Size()
		return os.Remove(filepath.Join(dir, info.Name()))
	})
	return size, err
}

func eachMatch(dir string, patterns []string, visit func(fs.FileInfo) error) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		for _, name := range names {
			info, err := os.Lstat(filepath.Join(dir, name))
			if err == nil {
				err = visit(info)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
