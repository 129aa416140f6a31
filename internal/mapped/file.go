// Package mapped provides memory mappings: read-only views of files, flat
// working arrays, and the guard under which they are touched.
package mapped

import (
	"fmt"
	"os"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// View is a read-only mapping of a whole file.
type View []byte

// Map maps f as it is now. The view outlives f, until [View.Close].
func Map(f *os.File) (View, error) {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return nil, err
	}
	data, err := mmap.Map(f, mmap.RDONLY, 0)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", f.Name(), err)
	}
	return View(data), nil
}

// Close unmaps the view.
func (v View) Close() error {
	if len(v) == 0 {
		return nil
	}
	data := mmap.MMap(v)
	return data.Unmap()
}

// Cast views b, which must be aligned for T, as values in the machine's byte
// order. T must hold no pointers.
func Cast[T any](b []byte) []T {
	var zero T
	n := len(b) / int(unsafe.Sizeof(zero))
	if n == 0 {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), n)
}

// Bytes is the inverse of [Cast].
func Bytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*SizeOf[T]())
}

// SizeOf returns the bytes that one T takes in a slice.
func SizeOf[T any]() int {
	var zero T
	return int(unsafe.Sizeof(zero))
}
