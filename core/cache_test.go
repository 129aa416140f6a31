package core_test

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/core"
)

func TestCacheReadsWhatItsMemoryDoes(t *testing.T) {
	// The second range takes the same slots as the first, and ends inside a page.
	const far = 1 << 30
	dump := core.Dump{Process: &core.Process{Arch: core.AMD64}, Ranges: []core.Range{{Start: 0x1000, End: 0x4000}, {Start: far + 0x1000, End: far + 0x2800}}}
	file, err := core.Open(streamed(dump, func(at core.Addr) byte { return byte(at % 251) }), nil)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		cache := &core.Cache{Memory: file}
		for range 20 {
			at := core.Addr(rapid.IntRange(0, 1).Draw(t, "range")*far + rapid.IntRange(0, 0x5000).Draw(t, "at"))
			n := rapid.Int64Range(1, 0x1800).Draw(t, "n")
			want, wantErr := core.Read(file, at, n)
			got, err := core.Read(cache, at, n)
			if !bytes.Equal(got, want) || (err == nil) != (wantErr == nil) {
				t.Fatalf("the %d bytes at %s differ: %v, want %v", n, at, err, wantErr)
			}
			covers := func(r core.Range) bool { return r.Contains(at) && r.Contains(at+core.Addr(n-1)) }
			if err == nil && !slices.ContainsFunc(cache.Touched(), covers) {
				t.Fatalf("the %d bytes at %s are not in %v", n, at, cache.Touched())
			}
		}
	})
}
