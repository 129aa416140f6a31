package index

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
)

// Identity tells one snapshot from another without reading all of it.
type Identity [sha256.Size]byte

const (
	samples     = 32
	sampleBytes = 4 << 10
)

// Identify hashes the size, the modification time and evenly spread blocks of each file.
func Identify(files ...*os.File) (Identity, error) {
	hash := sha256.New()
	block := make([]byte, sampleBytes)
	for _, f := range files {
		info, err := f.Stat()
		if err != nil {
			return Identity{}, err
		}
		hash.Write(fmt.Appendln(nil, info.Size(), info.ModTime().UnixNano()))
		last := max(0, info.Size()-sampleBytes)
		for i := range int64(samples) {
			n, err := f.ReadAt(block, last*i/(samples-1))
			if err != nil && !errors.Is(err, io.EOF) {
				return Identity{}, err
			}
			hash.Write(block[:n])
		}
	}
	return Identity(hash.Sum(nil)), nil
}
