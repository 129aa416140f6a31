package disk

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Require fails if the file system of dir has less than size bytes free.
func Require(dir string, size int64) error {
	free, err := freeSpace(dir)
	if err != nil {
		return fmt.Errorf("free space in %s: %w", dir, err)
	}
	if size > 0 && uint64(size) > free {
		return fmt.Errorf("not enough space in %s: %s needed, %s free",
			dir, humanize.IBytes(uint64(size)), humanize.IBytes(free))
	}
	return nil
}
