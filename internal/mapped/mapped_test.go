package mapped

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestGuardCatchesAFileThatShrinks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a mapped file shrink")
	}
	f, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.Truncate(1 << 20); err != nil {
		t.Fatal(err)
	}
	view, err := Map(f)
	if err != nil {
		t.Fatal(err)
	}
	defer view.Close()
	if err := f.Truncate(0); err != nil {
		t.Fatal(err)
	}
	if _, err := Guarded(func() (byte, error) { return view[len(view)-1], nil }); !errors.Is(err, ErrFault) {
		t.Errorf("got %v, want ErrFault", err)
	}
}

func TestScratchTurnsToFilesPastItsBudget(t *testing.T) {
	const n = smallArray
	dir := t.TempDir()
	s := NewScratch(dir, 4*n)
	inMemory, inFile := Make[uint32](s, n), Make[uint32](s, n)
	inMemory[n-1], inFile[n-1] = 1, 2
	if s.memory != 4*n || len(s.arrays) != 2 || inFile[0] != 0 || inFile[n-1] != 2 {
		t.Errorf("%d bytes in memory, %d arrays", s.memory, len(s.arrays))
	}
	if Free(s, inMemory[:0]); s.memory != 0 {
		t.Errorf("%d bytes in memory after Free", s.memory)
	}
	s.Close()
	if left, _ := os.ReadDir(dir); len(left) > 0 || len(s.arrays) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
