package script

import (
	"sync"
	"sync/atomic"
)

// memoSize bounds a memo. A script has few names and patterns, unless it computes them.
const memoSize = 256

// memo keeps the first results of a costly function of a string. It is safe for concurrent use.
type memo[T any] struct {
	results sync.Map
	count   atomic.Int64
}

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	if result, ok := m.results.Load(key); ok {
		return result.(T), nil
	}
	result, err := compute()
	if err == nil && m.count.Add(1) <= memoSize {
		m.results.Store(key, result)
	}
	return result, err
}
