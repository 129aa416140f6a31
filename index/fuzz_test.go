package index_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

// everything reads all that the index says of each object.
func everything(ctx context.Context, path string) (facts string, err error) {
	snap, err := snapshot.Open(ctx, path, snapshot.Options{Keep: true})
	if err != nil {
		return "", err
	}
	defer snap.Close()
	graph, err := snap.Graph(ctx)
	if err != nil {
		return "", err
	}
	err = snapshot.Guard(func() error {
		objects := graph.Objects()
		facts = fmt.Sprint(objects.Totals(), objects.Instances(snap.Catalog().Exactly(1, 4)), graph.Top(heap.Strong).Page(0, 0), *graph.Roots())
		for n := range heap.Node(objects.Len()) {
			o := objects.Object(n)
			facts += fmt.Sprint(o.Header, objects.Node(o.Addr), graph.Parent(n), graph.Dominator(n), graph.Retained(n), graph.Referrers(n).Page(0, 0))
		}
		return nil
	})
	return facts, err
}

// FuzzIndex damages the files of an index. The answer must stay the same, at once or after one reported failure.
func FuzzIndex(f *testing.F) {
	b := sagen.NewBuilder()
	shared := b.NewArray("byte", 70_000).At(0x13)
	b.Class("app.Main").Static("A", b.Map("k", shared)).Static("B", b.Weak(b.List(shared, "x")))
	b.Thread("main").Frame("app.Main", "main", 1, shared)
	path := b.File(f)
	want, err := everything(f.Context(), path)
	files, _ := filepath.Glob(path + ".heapscan/*.idx")
	if err != nil || len(files) != 2 || want == "" {
		f.Fatal(err, files)
	}
	var sound [2][]byte
	for i, file := range files {
		sound[i], _ = os.ReadFile(file)
	}

	f.Add(false, uint16(0), []byte{0, 0, 1})
	f.Add(true, uint16(0), []byte{0xFF, 0xFF, 0x80, 0xF0, 0xFF, 0x01})
	f.Add(true, uint16(4100), []byte{})
	f.Fuzz(func(t *testing.T, second bool, cut uint16, flips []byte) {
		for i, file := range files {
			data := slices.Clone(sound[i])
			if second == (i == 1) {
				for flips := flips; len(flips) >= 3; flips = flips[3:] {
					back := 1 + int(^binary.LittleEndian.Uint16(flips))%len(data)
					data[len(data)-back] ^= flips[2]
				}
				data = data[:len(data)-int(cut)%len(data)]
			}
			if err := os.WriteFile(file, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got, err := everything(t.Context(), path)
		if errors.Is(err, index.ErrDamaged) {
			got, err = everything(t.Context(), path)
		}
		if err != nil || got != want {
			t.Fatalf("another answer, or %v", err)
		}
	})
}
