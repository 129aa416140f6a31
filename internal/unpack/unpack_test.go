package unpack

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/heapscan/heapscan/heap"
)

// sample is a dump's header, then noise with decoy gzip headers and runs of zeros.
func sample(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	for at := 1000; at < size-1000; at += 30_000 {
		copy(data[at:], gzipMagic+"\x00\x00\x00\x00\x00\x04\x03")
	}
	clear(data[size/2:][:size/4])
	clear(data[size-size/8:])
	copy(data, "JAVA PROFILE 1.0.2\x00")
	return data
}

func gzipped(data []byte, memberBytes int) (file []byte, starts []int) {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	for member := range slices.Chunk(data, memberBytes) {
		starts = append(starts, out.Len())
		w.Reset(&out)
		_, _ = w.Write(member)
		_ = w.Close()
	}
	return out.Bytes(), starts
}

func zipped(entries ...[]byte) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i, content := range entries {
		entry, _ := w.Create(string(rune('a' + i)))
		_, _ = entry.Write(content)
	}
	_ = w.Close()
	return out.Bytes()
}

func inflate(t *testing.T, compressed []byte, limit int64) ([]byte, []heap.Warning, error) {
	t.Helper()
	dir := t.TempDir()
	f, err := os.Create(filepath.Join(dir, "plain"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	kind, err := Detect(compressed)
	if err != nil {
		t.Fatal(err)
	}
	warnings, err := Inflate(t.Context(), kind, compressed, Output{f, dir, limit})
	plain, _ := os.ReadFile(f.Name())
	return plain, warnings, err
}

func forms(data []byte) map[string][]byte {
	one, _ := gzipped(data, len(data))
	many, _ := gzipped(data, 100_000)
	encoder, _ := zstd.NewWriter(nil)
	return map[string][]byte{
		"gzip": one, "many members": many, "padded": append(slices.Clip(many), make([]byte, 512)...),
		"zstd": encoder.EncodeAll(data, nil), "zip": zipped([]byte("a log"), data),
	}
}

func TestEveryFormInflatesWhole(t *testing.T) {
	data := sample(3 << 20)
	for name, compressed := range forms(data) {
		if plain, warnings, err := inflate(t, compressed, MaxBytes); err != nil || len(warnings) > 0 || !bytes.Equal(plain, data) {
			t.Errorf("%s: %d bytes, %v, %v", name, len(plain), warnings, err)
		}
		if _, _, err := inflate(t, compressed, 1<<20); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s past the limit: %v", name, err)
		}
	}
}

func TestACutOffFileGivesWhatItHolds(t *testing.T) {
	data := sample(3 << 20)
	for name, compressed := range forms(data) {
		plain, warnings, err := inflate(t, compressed[:len(compressed)/2], MaxBytes)
		if name == "zip" {
			if err == nil || !strings.Contains(err.Error(), "table of contents") {
				t.Errorf("zip: %v", err)
			}
			continue
		}
		if err != nil || len(plain) < len(data)/4 || !bytes.HasPrefix(data, plain) ||
			len(warnings) != 1 || !warnings[0].Damage || !strings.Contains(warnings[0].Message, "cut off") {
			t.Errorf("%s: %d bytes, %v, %v", name, len(plain), warnings, err)
		}
	}
}

func TestACorruptMemberCostsOnlyItself(t *testing.T) {
	const member = 20_000
	data := append([]byte("JAVA PROFILE 1.0.2\x00"), bytes.Repeat([]byte("some records, "), 50_000)...)
	compressed, starts := gzipped(data, member)
	compressed[starts[3]+30] ^= 0x55
	clear(data[3*member:][:member])
	if plain, warnings, err := inflate(t, compressed, MaxBytes); err != nil || len(warnings) != 1 || !bytes.Equal(plain, data) {
		t.Errorf("%d bytes of %d, %v, %v", len(plain), len(data), warnings, err)
	}
}

func TestOtherContentIsNamed(t *testing.T) {
	tar := append(append(make([]byte, 257), "ustar"...), make([]byte, 1000)...)
	for want, head := range map[string]string{
		"empty":           "",
		"PHD":             "\x00\x12portable heap dump",
		"JFR":             "FLR\x00\x00\x02",
		"tar archive":     string(tar),
		"thread dump":     "4242:\n2026-01-01 10:00:00\nFull thread dump OpenJDK",
		"Windows":         "MDMP\x93\xa7",
		"macOS":           "\xcf\xfa\xed\xfe\x0c",
		"HPROF header":    "JAVA PRO",
		`with "\x1b[2Jx"`: "\x1b[2Jx",
	} {
		if _, err := Detect([]byte(head)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %s", err, want)
		}
	}
	tarball, _ := gzipped(tar, len(tar))
	for want, compressed := range map[string][]byte{
		"tar archive":              tarball,
		"none of its 1 entries":    zipped([]byte("a log")),
		"several snapshots (a, b)": zipped(sample(4096), sample(4096)),
	} {
		if _, _, err := inflate(t, compressed, MaxBytes); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to say %s", err, want)
		}
	}
}
