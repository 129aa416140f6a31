package hprof_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
	"github.com/heapscan/heapscan/internal/scan"
	"github.com/heapscan/heapscan/sagen"
)

// smallHeap has some dozens of objects of every kind, and a thread.
func smallHeap(options sagen.Options) []byte {
	b := sagen.NewBuilderWith(options)
	node := b.Class("a.Node", "next", "int id")
	var last any
	for i := range 15 {
		last = node.New("id", i, "next", b.Objects(last, fmt.Sprint("text ", i)))
	}
	b.Root(b.NewArray("byte", 600))
	b.Thread("main").Frame("a.Node", "run", 3, last)
	return b.Bytes()
}

var framings = map[string]sagen.Options{
	"one segment":   {},
	"many segments": {SegmentSize: 500},
	"narrow ids":    {SegmentSize: 500, IDSize: 4},
}

func TestCutAtAnyByte(t *testing.T) {
	for name, options := range framings {
		t.Run(name, func(t *testing.T) {
			data := smallHeap(options)
			whole := mustRead(t, data)
			for size := range data {
				var want []heap.Addr
				for _, h := range whole.objects {
					if o, _ := whole.Object(h.Place); len(o.Record) > 0 && int(h.Place)+len(o.Record) <= size {
						want = append(want, h.Addr)
					}
				}
				c, err := tryRead(t, data[:size], hprof.Options{})
				if err != nil {
					if size > int(whole.objects[0].Place) {
						t.Fatalf("cut at %d: %v", size, err)
					}
					continue
				}
				var got []heap.Addr
				for _, h := range c.objects {
					if c.className(h) != heap.ClassClass {
						got = append(got, h.Addr)
					}
				}
				if !slices.Equal(got, want) || !mentions(c.warnings, "cut off") {
					t.Fatalf("cut at %d: %d objects, want %d; warnings %v", size, len(got), len(want), c.warnings)
				}
			}
		})
	}
}

// missing returns the places of the records of whole that c lacks.
func missing(whole, c contents) []heap.Place {
	var lost []heap.Place
	rest := c.objects
	for _, h := range whole.objects {
		for len(rest) > 0 && rest[0].Place < h.Place {
			rest = rest[1:]
		}
		if len(rest) == 0 || rest[0].Place != h.Place {
			lost = append(lost, h.Place)
		}
	}
	return lost
}

func TestBadByteCostsOnlyItsNeighbours(t *testing.T) {
	const fileHeader, near = 31, 768
	for name, options := range framings {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			data := smallHeap(options)
			whole := mustRead(t, data)
			random := rand.New(rand.NewPCG(1, 2))
			for at := fileHeader; at < len(data); at++ {
				sound := data[at]
				for _, data[at] = range []byte{sound ^ 1, byte(random.Uint32())} {
					c, err := tryRead(t, data, hprof.Options{})
					if err != nil {
						t.Fatalf("%#x at %#x: %v", data[at], at, err)
					}
					switch lost := missing(whole, c); {
					case len(lost) <= 1:
					case !c.damaged():
						// An array that grew to end at another record leaves a valid dump.
						i := slices.IndexFunc(whole.objects, func(h heap.Header) bool { return h.Place == lost[0] })
						if c.objects[i-1].Length <= whole.objects[i-1].Length {
							t.Errorf("%#x at %#x costs the objects at %#x, without a warning", data[at], at, lost)
						}
					case int(lost[0]) < at-near || int(lost[len(lost)-1]) > at+near:
						t.Errorf("%#x at %#x costs the objects at %#x; warnings %v", data[at], at, lost, c.warnings)
					}
				}
				data[at] = sound
			}
		})
	}
}

func TestBadSegmentHeaderCostsNothing(t *testing.T) {
	data := smallHeap(framings["many segments"])
	whole := mustRead(t, data)
	spans, _ := whole.Spans()
	for _, span := range []heap.Span{spans[0], spans[len(spans)/2], spans[len(spans)-1]} {
		for at := span.Start - 9; at < span.Start; at++ {
			sound := data[at]
			for _, data[at] = range []byte{0x00, 0x01, 0x02, 0x05, 0x0C, 0x1C, 0x2C, 0x7F, 0xFF} {
				c, err := tryRead(t, data, hprof.Options{})
				if err != nil || !slices.Equal(c.objects, whole.objects) {
					t.Errorf("%#x at %#x: %d of %d objects; %v, warnings %v", data[at], at, len(c.objects), len(whole.objects), err, c.warnings)
				}
			}
			data[at] = sound
		}
	}
}

func TestBadBytesInRealDumps(t *testing.T) {
	for _, name := range []string{"jdk8-parallel", "jdk25-compact"} {
		data := readPlain(t, "../testdata/"+name+".hprof.gz")
		whole := mustRead(t, data)
		random := rand.New(rand.NewPCG(3, 4))
		const badBytes = 200
		for range badBytes {
			data[int(whole.objects[random.IntN(len(whole.objects))].Place)+random.IntN(25)] = byte(random.Uint32())
		}
		c := mustRead(t, data)
		if n := len(missing(whole, c)); n > 2*badBytes || !c.damaged() {
			t.Errorf("%s: %d bad bytes cost %d objects; warnings %v", name, badBytes, n, c.warnings)
		}
	}
}

func TestUnfinishedSegmentOfJDK8(t *testing.T) {
	data := readPlain(t, "../testdata/jdk8-parallel.hprof.gz")
	whole := mustRead(t, data)
	spans, _ := whole.Spans()
	binary.BigEndian.PutUint32(data[spans[0].Start-4:], 0)
	kept := len(whole.objects) - 1

	c := mustRead(t, data[:whole.objects[kept].Place+5])
	if !slices.Equal(c.objects, whole.objects[:kept]) || !mentions(c.warnings, "cut off") {
		t.Fatalf("%d objects, want %d; warnings %v", len(c.objects), kept, c.warnings)
	}
	roots := c.roots(t)
	system := heap.Root{Addr: c.class(t, "java.lang.System").Addr, Thread: -1, Frame: -1, Kind: heap.RootClass}
	if !slices.Contains(roots.Roots, system) || len(roots.Threads) < 5 || !mentions(roots.Warnings, "stand in") {
		t.Errorf("%d roots, %d threads, warnings %v", len(roots.Roots), len(roots.Threads), roots.Warnings)
	}
}

// JDK 25 leaves a main file without a heap and parts of whole segments, any of which can end early.
func TestJoinedParts(t *testing.T) {
	data := readPlain(t, "../testdata/jdk25-compact.hprof.gz")
	whole := mustRead(t, data)
	spans, _ := whole.Spans()
	for _, span := range spans[1 : len(spans)-1] {
		cut, want := (span.Start+span.End)/2, 0
		for _, h := range whole.objects {
			if o, _ := whole.Object(h.Place); h.Place+heap.Place(len(o.Record)) <= cut || h.Place > span.End {
				want++
			}
		}
		c := mustRead(t, slices.Concat(data[:cut], data[span.End:spans[len(spans)-1].End]))
		if got := len(c.objects); got < want-2 || got > want+1 || !c.damaged() {
			t.Errorf("a part ends at %#x: %d objects, want %d; warnings %v", cut, got, want, c.warnings)
		}
	}
}

// The main file of JDK 25 lacks what was still in its buffer: the last names, and the records that give them to classes.
func TestPartsAfterACutMainFile(t *testing.T) {
	data := readPlain(t, "../testdata/jdk25-compact.hprof.gz")
	whole := mustRead(t, data)
	spans, _ := whole.Spans()
	c := mustRead(t, slices.Concat(data[:1<<20], data[spans[0].Start-9:]))
	lines := fmt.Sprintf("unnamed_class_%v[]", whole.class(t, "Workload$Line[]").Addr)
	if len(c.objects) != len(whole.objects) || c.histogram()[lines] != whole.histogram()["Workload$Line[]"] || !mentions(c.warnings, "lacks the names") {
		t.Errorf("%d of %d objects, %s: %v; warnings %v", len(c.objects), len(whole.objects), lines, c.histogram()[lines], c.warnings)
	}
}

func FuzzOpen(f *testing.F) {
	for _, s := range []spelling{wideIDs, narrowIDs} {
		f.Add(s.file("1.0.2", pointNames(s), s.record(0x0C, s.instance(0x1000, baseID, int32(1)), pointClasses(s))))
		f.Add(smallHeap(sagen.Options{IDSize: s.idSize, SegmentSize: 300}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := tryRead(t, data, hprof.Options{File: bytes.NewReader(data)})
		if err != nil {
			return
		}
		for _, h := range c.objects {
			if o, err := c.Object(h.Place); err != nil || o.Header != h || h.Size <= 0 {
				t.Fatalf("Object gives %+v, %v; the scan gave %+v", o.Header, err, h)
			}
		}
		for _, job := range []scan.Job[[]heap.Header]{{ChunkBytes: 200}, {Remote: true}} {
			if got, _ := listObjects(t, c, job); !slices.Equal(got, c.objects) {
				t.Fatalf("chunks of %d bytes, remote %v: the objects differ", job.ChunkBytes, job.Remote)
			}
		}
		roots := c.roots(t)
		for _, root := range roots.Roots {
			if root.Frame >= 0 && int(roots.Threads[root.Thread].Frames[root.Frame]) >= len(roots.Frames) {
				t.Fatalf("%+v has no frame", root)
			}
		}
	})
}
