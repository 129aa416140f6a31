package index

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"sync"
	"sync/atomic"

	"github.com/heapscan/heapscan/internal/mapped"
)

// Every index file has one form, in the machine's byte order:
//
//	sections    arrays of fixed-size values, each starting at a multiple of 64
//	directory   one entry for each section: name [24]byte, offset u64, bytes u64
//	checksums   a CRC-32C, u32, for each 4 KiB of the above, which is padded to whole blocks
//	trailer     magic u64, version u64, identity [32]byte, directory offset u64, sections u64
//
// A block is checked when it is first read. Nothing guards the checksums or the
// trailer, since any damage to them shows as a mismatch.
const (
	magic = 0x6e61637370616568 // "heapscan" on a little-endian machine
	// version changes with the form of any file, and with the meaning of any stored figure.
	version = 1

	blockBytes       = 4 << 10
	sectionAlignment = 64
)

var castagnoli = sync.OnceValue(func() *crc32.Table { return crc32.MakeTable(crc32.Castagnoli) })

type sectionEntry struct {
	Name          [24]byte
	Offset, Bytes uint64
}

type trailer struct {
	Magic, Version      uint64
	Identity            Identity
	Directory, Sections uint64
}

// ErrDamaged means that a part of the index failed its checksum. The file has
// been removed, so opening the snapshot again rebuilds it.
var ErrDamaged = errors.New("the index was damaged and has been removed; run the command again")

var errMismatch = errors.New("not an index file of this version and snapshot")

// file is a mapped index file.
type file struct {
	path     string // empty for a temporary file
	view     mapped.View
	body     []byte // all that the checksums cover
	sums     []uint32
	checked  []atomic.Uint32 // one bit for each block
	sections []sectionEntry
}

func mapFile(f *os.File, path string, id Identity) (*file, error) {
	view, err := mapped.Map(f)
	if err != nil {
		return nil, err
	}
	opened := &file{path: path, view: view}
	if err := mapped.Guard(func() error { return opened.parse(id) }); err != nil {
		return nil, errors.Join(err, view.Close())
	}
	return opened, nil
}

func (f *file) parse(id Identity) error {
	const bytesPerBlock = blockBytes + 4
	end := len(f.view) - mapped.SizeOf[trailer]()
	if end <= 0 || end%bytesPerBlock != 0 {
		return errMismatch
	}
	blocks := end / bytesPerBlock
	f.body = f.view[:blocks*blockBytes]
	f.sums = mapped.Cast[uint32](f.view[len(f.body):end])
	f.checked = make([]atomic.Uint32, blocks/32+1)

	t := make([]trailer, 1) // a copy, because the trailer need not be aligned
	copy(mapped.Bytes(t), f.view[end:])
	if t[0].Magic != magic || t[0].Version != version || t[0].Identity != id || t[0].Sections > uint64(len(f.body)) {
		return errMismatch
	}
	directory := sectionEntry{Offset: t[0].Directory, Bytes: t[0].Sections * uint64(mapped.SizeOf[sectionEntry]())}
	entries := arrayAt[sectionEntry](f, directory)
	f.sections = entries.All()
	return nil
}

// check verifies the blocks that hold bytes [from, to).
func (f *file) check(from, to int) {
	for block := from / blockBytes; block*blockBytes < to; block++ {
		if !f.isChecked(uint(block)) {
			f.verify(block)
		}
	}
}

func (f *file) isChecked(block uint) bool { return f.checked[block/32].Load()&(1<<(block%32)) != 0 }

func (f *file) verify(block int) {
	if crc32.Checksum(f.body[block*blockBytes:][:blockBytes], castagnoli()) != f.sums[block] {
		f.condemn()
	}
	f.checked[block/32].Or(1 << (block % 32))
}

// condemn removes a damaged file and aborts the work that met the damage.
func (f *file) condemn() {
	if f.path != "" {
		if err := os.Remove(f.path); err != nil && !errors.Is(err, os.ErrNotExist) {
			mapped.Abort(fmt.Errorf("the index is damaged; delete it and run the command again: %w", err))
		}
	}
	mapped.Abort(ErrDamaged)
}

// array is a section of a file, read as values of T.
type array[T any] struct {
	values []T
	file   *file
	offset int
}

// section returns the named section. A file that lacks it is damaged.
func section[T any](f *file, name string) array[T] {
	for _, entry := range f.sections {
		if string(bytes.TrimRight(entry.Name[:], "\x00")) == name {
			return arrayAt[T](f, entry)
		}
	}
	f.condemn()
	return array[T]{}
}

func arrayAt[T any](f *file, entry sectionEntry) array[T] {
	size := uint64(len(f.body))
	if entry.Offset%sectionAlignment != 0 || entry.Offset > size || entry.Bytes > size-entry.Offset {
		f.condemn()
	}
	return array[T]{mapped.Cast[T](f.body[entry.Offset:][:entry.Bytes]), f, int(entry.Offset)}
}

// Len returns the number of values.
func (a *array[T]) Len() int { return len(a.values) }

// At returns a pointer to value i, in the mapping.
func (a *array[T]) At(i int) *T {
	size := uint(mapped.SizeOf[T]())
	at := uint(a.offset) + uint(i)*size
	if uint(i) < uint(len(a.values)) && at%blockBytes+size <= blockBytes && a.file.isChecked(at/blockBytes) {
		return &a.values[i]
	}
	return &a.Slice(i, i+1)[0]
}

// Slice returns the values [from, to), in the mapping. A range outside the section is damage.
func (a *array[T]) Slice(from, to int) []T {
	if from < 0 || from > to || to > len(a.values) {
		a.file.condemn()
	}
	size := mapped.SizeOf[T]()
	a.file.check(a.offset+from*size, a.offset+to*size)
	return a.values[from:to]
}

// All checks the whole section and returns it, for a pass over much of it.
func (a *array[T]) All() []T { return a.Slice(0, len(a.values)) }

// wholeSection checks the named section and returns it.
func wholeSection[T any](f *file, name string) []T {
	values := section[T](f, name)
	return values.All()
}

// decodeSection reads a section that encodeSection wrote.
func decodeSection[T any](f *file, name string) (value T) {
	if gob.NewDecoder(bytes.NewReader(wholeSection[byte](f, name))).Decode(&value) != nil {
		f.condemn()
	}
	return value
}
