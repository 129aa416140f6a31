package core

import (
	"slices"
	"sync"
	"sync/atomic"
)

// cachedPages bounds the memory of a [Cache], at 32 MiB.
const cachedPages = 8192

// Cache is a [Memory] over one whose every read is a system call. It serves the
// small reads with which structures are followed from whole pages, and notes
// which memory was read. Reads into the caller's buffer, which are the bulk ones, pass it by.
type Cache struct {
	Memory
	pages [cachedPages]atomic.Pointer[cachedPage]

	mu   sync.Mutex
	read []Range
}

type cachedPage struct {
	at   Addr
	data []byte
}

// Window implements [Memory].
func (c *Cache) Window(at, end Addr, buf *[]byte) ([]byte, error) {
	if buf != nil {
		return c.Memory.Window(at, end, buf)
	}
	if end-at > PageSize {
		return c.fetch(at, end)
	}
	start := at &^ (PageSize - 1)
	slot := &c.pages[start/PageSize%cachedPages]
	page := slot.Load()
	if page == nil || page.at != start {
		data, err := c.fetch(start, start+PageSize)
		if err != nil || len(data) < PageSize {
			return c.fetch(at, end)
		}
		page = &cachedPage{start, data}
		slot.Store(page)
	}
	return slices.Clip(page.data[at-start : min(end-start, PageSize)]), nil
}

func (c *Cache) fetch(at, end Addr) ([]byte, error) {
	data, err := c.Memory.Window(at, end, nil)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read = append(c.read, Range{at, at + Addr(len(data))}.Pages())
	return data, nil
}

// Touched returns the pages that were read through the cache, in ascending order.
func (c *Cache) Touched() []Range {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.read = Union(c.read, 0)
	return slices.Clone(c.read)
}
