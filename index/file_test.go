package index

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

func TestTheFileFormatByteForByte(t *testing.T) {
	var got bytes.Buffer
	w := newWriter(&got)
	writeSection(w, "two", []uint32{1, 2})
	if err := w.finish(Identity{0xAB}); err != nil {
		t.Fatal(err)
	}

	le := binary.LittleEndian
	want := make([]byte, blockBytes)
	copy(want, "\x01\x00\x00\x00\x02")
	copy(want[64:], "two")
	le.PutUint64(want[64+32:], 8) // its length; its offset is zero
	want = le.AppendUint32(want, crc32.Checksum(want, crc32.MakeTable(crc32.Castagnoli)))
	want = le.AppendUint64(append(want, "heapscan"...), version)
	want = append(append(want, 0xAB), make([]byte, 31)...)
	want = le.AppendUint64(le.AppendUint64(want, 64), 1)
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("the file ends\n%x, want\n%x", got.Bytes()[blockBytes:], want[blockBytes:])
	}
}

// inMemory writes sections and opens them, with no file.
func inMemory(t *testing.T, write func(*writer)) *file {
	t.Helper()
	var data bytes.Buffer
	w := newWriter(&data)
	write(w)
	if err := w.finish(Identity{}); err != nil {
		t.Fatal(err)
	}
	f := &file{view: mapped.View(data.Bytes())}
	if err := f.parse(Identity{}); err != nil {
		t.Fatal(err)
	}
	return f
}

func TestObjectNumbersPast31Bits(t *testing.T) {
	const first = 1<<32 - 10
	addrs := []heap.Addr{0x1000, 0x1010, 0x1013, 0x9000_0000, 0x1_0000_0008}
	f := inMemory(t, func(w *writer) {
		scratch := newScratch(t.TempDir())
		defer scratch.Close()
		byAddress, byClass := newAddressBuilder(scratch, 0), newBitmapBuilder(scratch, 2)
		byAddress.add(addrs, first)
		byAddress.layOut()
		byAddress.write(w)
		byClass.add([]heap.ClassID{0, 1, 0, 0, 1}, first)
		byClass.write(w)
	})
	byAddress, byClass := readAddresses(f), readBitmaps(f)
	for i, addr := range addrs {
		if got, want := byAddress.node(addr), heap.Node(first+uint32(i)); got != want {
			t.Errorf("%v is number %d, want %d", addr, got, want)
		}
	}
	if got := byClass.of(1).ToArray(); len(got) != 2 || got[0] != first+1 || got[1] != first+4 {
		t.Errorf("class 1 has %v", got)
	}
}

func TestBitmapsAreWrittenAsRoaringWritesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	classes := make([]heap.ClassID, 5*containerSpan)
	for n := range classes {
		switch low := n % containerSpan; n / containerSpan {
		case 0: // one class fills a container
		case 1, 2: // the longest list, and the emptiest set of bits
			classes[n] = heap.ClassID(min(low/(maxListed+n/containerSpan-1), 1) + 1)
		default:
			classes[n] = heap.ClassID(min(random.ExpFloat64(), 7))
		}
	}
	want := make([]roaring.Bitmap, 8)
	for n, class := range classes {
		want[class].AddInt(n)
	}
	stored := readBitmaps(inMemory(t, func(w *writer) {
		scratch := newScratch(t.TempDir())
		defer scratch.Close()
		builder, first := newBitmapBuilder(scratch, len(want)), 0
		for run := range slices.Chunk(classes, 50_000) {
			builder.add(run, heap.Node(first))
			first += len(run)
		}
		builder.write(w)
	}))
	for class := range want {
		if got := stored.of(heap.ClassID(class)); got.Validate() != nil || !got.Equals(&want[class]) {
			t.Errorf("class %d has %d members, want %d", class, got.GetCardinality(), want[class].GetCardinality())
		}
	}
}
