package snapshot_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/snapshot"
)

var keep = snapshot.Options{Keep: true}

func expectItems(t *testing.T, path string, options snapshot.Options, want []int64) {
	t.Helper()
	if got, _, err := readItems(t, path, options); err != nil || !slices.Equal(got, want) {
		t.Errorf("%d items, %v; want %d from %d", len(got), err, len(want), want[0])
	}
}

func opensIndexed(t *testing.T, path string, options snapshot.Options) bool {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	defer snap.Close()
	return snap.Indexed() != nil
}

func TestTheIndexIsKeptAndRemoved(t *testing.T) {
	for name, indexDir := range map[string]string{"beside": "", "elsewhere": filepath.Join(t.TempDir(), "new")} {
		dir := t.TempDir()
		path := write(t, filepath.Join(dir, "x.gz"), gzipOf(itemsDump(10, 0)))
		expectItems(t, path, snapshot.Options{Keep: true, IndexDir: indexDir}, counting(10, 0))
		if !opensIndexed(t, path, snapshot.Options{IndexDir: indexDir}) {
			t.Errorf("%s: the index was not kept", name)
		}
		removed, err := index.Remove(path, indexDir)
		files, _ := os.ReadDir(dir)
		if err != nil || len(removed) != 1 || len(files) != 1 || opensIndexed(t, path, snapshot.Options{IndexDir: indexDir}) {
			t.Errorf("%s: removed %v, %v; left %v", name, removed, err, files)
		}
	}
}

func TestAReplacedSnapshotIsIndexedAgain(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x")
	for i, wrap := range []func([]byte) []byte{slices.Clone[[]byte], slices.Clone[[]byte], gzipOf, gzipOf} {
		write(t, path, wrap(itemsDump(100, 1000*i)))
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil { // the same size and time
			t.Fatal(err)
		}
		if opensIndexed(t, path, snapshot.Options{}) {
			t.Errorf("snapshot %d opened with the index of another", i)
		}
		expectItems(t, path, keep, counting(100, 1000*i))
	}
}

func TestADamagedIndexNeverGivesAWrongAnswer(t *testing.T) {
	const count = 5000
	path := write(t, filepath.Join(t.TempDir(), "x.gz"), gzipOf(itemsDump(count, 0)))
	expectItems(t, path, keep, counting(count, 0))
	files, _ := filepath.Glob(filepath.Join(path+".heapscan", "[ou]*"))
	if len(files) != 3 {
		t.Fatal("the index has", files)
	}
	for _, file := range files {
		sound, _ := os.ReadFile(file)
		damaged := [][]byte{nil, sound[:len(sound)/2]}
		for at := len(sound) - 1; at >= 0; at -= len(sound)/12 + 1 {
			damaged = append(damaged, slices.Clone(sound))
			damaged[len(damaged)-1][at] ^= 0x10
		}
		for _, data := range damaged {
			write(t, file, data)
			if got, _, err := readItems(t, path, keep); !errors.Is(err, index.ErrDamaged) && !slices.Equal(got, counting(count, 0)) {
				t.Fatalf("%s: %d items, %v", file, len(got), err)
			}
			expectItems(t, path, keep, counting(count, 0))
		}
	}
}

func TestConcurrentBuildsAgree(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "x.gz"), gzipOf(itemsDump(5000, 0)))
	var builders sync.WaitGroup
	for range 4 {
		builders.Go(func() { expectItems(t, path, keep, counting(5000, 0)) })
	}
	builders.Wait()
	if files, _ := os.ReadDir(path + ".heapscan"); len(files) != 4 {
		t.Errorf("the index holds %v, want the lock, the copy with its record, and the objects", files)
	}
}
