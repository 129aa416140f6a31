package snapshot_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

func TestANamedPipe(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	go func() { _ = os.WriteFile(path, gzipOf(itemsDump(100, 0)), 0o600) }()
	expectItems(t, path, keep, counting(100, 0))
	if _, err := os.Stat(path + ".heapscan"); err == nil {
		t.Error("a pipe's index was kept")
	}
}

func TestTheIndexIsPrivate(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "x.gz"), gzipOf(itemsDump(10, 0)))
	expectItems(t, path, keep, counting(10, 0))
	err := filepath.Walk(path+".heapscan", func(name string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

// mount gives a test a small file system, where it has the privilege.
func mount(t *testing.T, dir string, flags uintptr) error {
	t.Helper()
	err := syscall.Mount("tmpfs", dir, "tmpfs", flags, "size=256k")
	if err == nil && flags == 0 {
		t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	}
	return err
}

func TestAnUnusableFolderSendsTheIndexToTheCache(t *testing.T) {
	for name, spoil := range map[string]func(t *testing.T, folder string) error{
		"a link": func(t *testing.T, folder string) error { t.Helper(); return os.Symlink(t.TempDir(), folder) },
		"a file": func(_ *testing.T, folder string) error { return os.WriteFile(folder, nil, 0o600) },
		"another user's": func(_ *testing.T, folder string) error {
			return errors.Join(os.Mkdir(folder, 0o777), os.Chown(folder, os.Geteuid()+1, -1))
		},
		"read-only": func(t *testing.T, folder string) error {
			t.Helper()
			return errors.Join(os.Mkdir(folder, 0o700), mount(t, folder, 0), mount(t, folder, syscall.MS_REMOUNT|syscall.MS_RDONLY))
		},
	} {
		t.Run(name, func(t *testing.T) {
			cache := t.TempDir()
			t.Setenv("XDG_CACHE_HOME", cache)
			path := write(t, filepath.Join(t.TempDir(), "x"), itemsDump(10, 0))
			if err := spoil(t, path+".heapscan"); err != nil {
				t.Skip("setting this up needs root:", err)
			}
			expectItems(t, path, keep, counting(10, 0))
			beside, _ := filepath.Glob(path + ".heapscan/*")
			cached, _ := filepath.Glob(cache + "/heapscan/x-*.heapscan/objects.idx")
			if len(beside) > 0 || len(cached) != 1 || !opensIndexed(t, path, snapshot.Options{}) {
				t.Errorf("beside: %v; in the cache: %v", beside, cached)
			}
		})
	}
}

func TestAFullDisk(t *testing.T) {
	small := t.TempDir()
	if err := mount(t, small, 0); err != nil {
		t.Skip("mounting a small file system needs root:", err)
	}
	// The first passes the check for space and runs out while writing; the others are refused at once.
	for name, data := range map[string][]byte{"x": itemsDump(70_000, 0), "y": itemsDump(200_000, 0), "z.gz": gzipOf(itemsDump(20_000, 0))} {
		path := write(t, filepath.Join(t.TempDir(), name), data)
		write(t, filepath.Join(small, "ballast"), make([]byte, 48<<10))
		_, _, err := readItems(t, path, snapshot.Options{Keep: true, IndexDir: small})
		left, _ := filepath.Glob(small + "/*/[^l]*")
		if err == nil || !strings.Contains(err.Error(), "space") || len(left) > 0 {
			t.Errorf("%s: %v; left %v", name, err, left)
		}
	}
}

func TestASnapshotThatShrinksWhileOpen(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "x"), itemsDump(5000, 0))
	snap, err := snapshot.Open(t.Context(), path, snapshot.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer snap.Close()
	if _, err := snap.Objects(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	for _, err = range snap.Instances(t.Context(), "app.Item") {
		t.Log(err)
	}
	if !errors.Is(err, mapped.ErrFault) {
		t.Errorf("got %v", err)
	}
}
