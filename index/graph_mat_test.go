package index_test

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/snapshot"
)

// matSize is an object's shallow size by the rules of Eclipse MAT. They differ
// from the JVM's in two ways: a class object has only the size of its static
// values, and an instance has no padding and no field that the VM injects.
func matSize(h *heap.Heap, o heap.Object) (size heap.Bytes) {
	layout := h.Info.Layout
	if id := h.ClassAt(o.Addr); id != heap.NoClass {
		for _, static := range h.Class(id).Statics {
			if static.Name != "<signers>" && static.Name != "<protection_domain>" {
				size += heap.Bytes(static.Value.Type.Width(layout.RefSize))
			}
		}
		return layout.Align(size)
	}
	if h.Class(o.Class).IsArray() {
		return o.Size
	}
	size = heap.Bytes(layout.Header)
	for id := range h.Ancestry(o.Class) {
		var own heap.Bytes
		for _, field := range h.Class(id).Fields {
			own += heap.Bytes(field.Type.Width(layout.RefSize))
		}
		size += heap.Layout{Alignment: layout.RefSize}.Align(own)
	}
	return layout.Align(size)
}

// matRetained sums up matSize over the subtree of top.
func matRetained(g *index.Graph, top heap.Node) (size heap.Bytes) {
	for pending := []heap.Node{top}; len(pending) > 0; {
		n := pending[0]
		size += matSize(g.Objects().Heap(), g.Objects().Object(n))
		pending = slices.AppendSeq(pending[1:], g.Children(n).All())
	}
	return size
}

// Once shallow sizes are MAT's, the top of the tree is MAT's to the byte.
func TestLikeMATAgreesWithMAT(t *testing.T) {
	corpus := os.Getenv("HEAPSCAN_CORPUS")
	if corpus == "" {
		t.Skip("HEAPSCAN_CORPUS is not set")
	}
	for _, name := range []string{
		"sun_jdk5_13_x32.hprof", "sun_jdk5_64bit.hprof", "sun_jdk6_18_x64.hprof", "oracle_jdk8_05_x64.hprof", "openjdk_jdk11_04_x64.hprof.gz",
	} {
		t.Run(name, func(t *testing.T) {
			g := openGraph(t, filepath.Join(corpus, name), snapshot.Options{LikeMAT: true, IndexDir: t.TempDir()})
			ours := map[heap.Addr]heap.Bytes{}
			for n := range g.Top(heap.Strong).All() {
				ours[g.Objects().Object(n).Addr] = matRetained(g, n)
			}
			base, _, _ := strings.Cut(name, ".")
			var smallest heap.Bytes
			for _, row := range readTSV(t, filepath.Join(corpus, base+".mat-dominators.tsv"))[1:] {
				addr, badAddr := heap.ParseAddr(row[0])
				want, badSize := strconv.ParseInt(row[2], 10, 64)
				if err := cmp.Or(badAddr, badSize); err != nil {
					t.Fatal(err)
				}
				if smallest = heap.Bytes(want); ours[addr] != smallest {
					t.Errorf("%s at %v retains %d at the top, want %d", row[3], addr, ours[addr], want)
				}
				delete(ours, addr)
			}
			for addr, size := range ours {
				if size > smallest {
					t.Errorf("%v retains %d at the top, where MAT does not have it", addr, size)
				}
			}
		})
	}
}

func readTSV(t *testing.T, path string) [][]string {
	t.Helper()
	f, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	reader := csv.NewReader(f)
	reader.Comma = '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

// MAT's own tests know these figures of a heap that is a textbook's flowgraph.
func TestLikeMATOnItsDominatorTestData(t *testing.T) {
	corpus := os.Getenv("HEAPSCAN_CORPUS")
	if corpus == "" {
		t.Skip("HEAPSCAN_CORPUS is not set")
	}
	g := openGraph(t, filepath.Join(corpus, "sun_jdk5_64bit.hprof"), snapshot.Options{LikeMAT: true, IndexDir: t.TempDir()})
	reachable := func(class string) (nodes []heap.Node) {
		set, err := g.Objects().Heap().SelectSet(class, true)
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range g.Objects().Instances(set).ToArray() {
			if g.Strength(heap.Node(n)) != heap.Unreachable {
				nodes = append(nodes, heap.Node(n))
			}
		}
		return nodes
	}
	if got := len(reachable("java.lang.String")); got != 492 {
		t.Errorf("%d strings are reachable, want 492", got)
	}
	r := reachable("*DominatorTestData$R")[0]
	if children, count, size := g.Children(r).Len(), g.RetainedCount(r), matRetained(g, r); children != 8 || count != 13 || size != 376 {
		t.Errorf("R dominates %d and retains %d objects of %d bytes, want 8, 13 and 376", children, count, size)
	}
}
