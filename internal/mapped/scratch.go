package mapped

import (
	"fmt"
	"sync"
	"unsafe"

	"github.com/edsrzf/mmap-go"

	"github.com/heapscan/heapscan/internal/disk"
)

const (
	// smallArray is the size below which a working array is left to the garbage collector.
	smallArray = 1 << 20
	// defaultBudget applies where the machine's memory is unknown.
	defaultBudget = 4 << 30
)

// Scratch hands out large working arrays that the garbage collector never sees.
// They are anonymous memory up to a budget and files beyond it, so that work
// on a heap larger than RAM is slower, not impossible. It is safe for concurrent use.
type Scratch struct {
	dir    string
	budget int64

	mu     sync.Mutex
	memory int64
	arrays map[*byte]array
}

type array struct {
	data mmap.MMap
	file *disk.Pending // nil for anonymous memory
}

// NewScratch returns a Scratch that holds up to budget bytes in memory, and makes its files in dir.
func NewScratch(dir string, budget int64) *Scratch {
	return &Scratch{dir: dir, budget: budget, arrays: map[*byte]array{}}
}

// Make returns n zero values of T, which must hold no pointers. Untouched pages
// cost no memory. If there is no room, Make calls [Abort].
func Make[T any](s *Scratch, n int) []T {
	size := n * SizeOf[T]()
	if size < smallArray {
		return make([]T, n)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.allocate(size)
	if err != nil {
		Abort(fmt.Errorf("working array of %d bytes: %w", size, err))
	}
	s.arrays[&a.data[0]] = a
	return Cast[T](a.data)
}

func (s *Scratch) allocate(size int) (a array, err error) {
	if s.memory+int64(size) <= s.budget {
		if a.data, err = mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0); err == nil {
			s.memory += int64(size)
			preferHugePages(a.data)
			return a, nil
		}
	}
	if a.file, err = disk.Temp(s.dir); err != nil {
		return a, err
	}
	if err = disk.Allocate(a.file.File, int64(size)); err == nil {
		a.data, err = mmap.Map(a.file.File, mmap.RDWR, 0)
	}
	if err != nil {
		_ = a.file.Close() // the first error is the cause
	}
	return a, err
}

// Free releases an array of [Make], given any slice that begins where it does.
func Free[T any](s *Scratch, values []T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release((*byte)(unsafe.Pointer(unsafe.SliceData(values))))
}

// Close releases every array that is left.
func (s *Scratch) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for start := range s.arrays {
		s.release(start)
	}
}

// release ignores errors: the contents are no longer wanted, and nothing could be done.
func (s *Scratch) release(start *byte) {
	a, ok := s.arrays[start]
	if !ok {
		return
	}
	delete(s.arrays, start)
	if a.file == nil {
		s.memory -= int64(len(a.data))
	}
	_ = a.data.Unmap()
	if a.file != nil {
		_ = a.file.Close()
	}
}
