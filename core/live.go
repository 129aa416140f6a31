package core

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ErrPauseTooLong means that a process was resumed before the work on it was done.
var ErrPauseTooLong = errors.New("the pause reached its limit")

// maxWindow keeps a window of a live process in the second-level cache.
const maxWindow = 256 << 10

// Live is the [Memory] of a process on this machine. Reading it neither stops
// the process nor gives a consistent view: see [Live.Stop] for that.
type Live struct {
	process Process
	regions []Region
}

// Region is one of the kernel's readable mappings.
type Region struct {
	Mapping            // Path is empty unless a file is mapped
	Executable, Shared bool
}

// Process implements [Memory]. It has threads only while the process is stopped.
func (l *Live) Process() *Process { return &l.process }

// Regions returns the readable mappings in ascending order. They must not be modified.
func (l *Live) Regions() []Region { return l.regions }

// Window implements [Memory], with one system call.
func (l *Live) Window(at, end Addr, buf *[]byte) ([]byte, error) {
	i := find(l.process.Held, at)
	if i < 0 {
		return nil, &MissingError{Addr: at}
	}
	n := int(min(min(max(end, at), l.process.Held[i].End)-at, maxWindow))
	if buf == nil {
		buf = new([]byte)
	}
	*buf = slices.Grow((*buf)[:0], n)[:n]
	if n == 0 {
		return nil, nil
	}
	n, err := readProcess(l.process.PID, at, *buf)
	if err != nil {
		return nil, err
	}
	return (*buf)[:n], nil
}

// Peek implements [Memory]. It always fails, since only a stopped process can be peeked at.
func (l *Live) Peek(Addr) ([WordSize]byte, error) {
	return [WordSize]byte{}, fmt.Errorf("process %d is not stopped", l.process.PID)
}

// parseMaps takes the regions from the text of /proc/PID/maps: see proc_pid_maps(5).
func (l *Live) parseMaps(text string) error {
	for line := range strings.Lines(text) {
		region, readable, err := parseRegion(strings.TrimSuffix(line, "\n"))
		if err != nil {
			return fmt.Errorf("the memory map of process %d has the line %q: %w", l.process.PID, line, err)
		}
		// A running process can change its map between two reads of the file.
		if n := len(l.regions); n > 0 && region.Start < l.regions[n-1].End {
			continue
		}
		if region.Path != "" {
			l.process.Mappings = append(l.process.Mappings, region.Mapping)
		}
		if readable {
			l.regions = append(l.regions, region)
			l.process.Held = append(l.process.Held, region.Range)
		}
	}
	l.process.Held = Union(l.process.Held, 0)
	l.process.Taken = time.Now()
	return nil
}

func parseRegion(line string) (region Region, readable bool, err error) {
	const bounds, permissions, offset, name = 0, 1, 2, 5
	fields := strings.SplitN(line+" ", " ", name+1)
	if len(fields) <= name || len(fields[permissions]) < len("rwxp") {
		return region, false, errors.New("too few fields")
	}
	hex := func(digits string) uint64 {
		n, bad := strconv.ParseUint(digits, 16, 64)
		err = errors.Join(err, bad)
		return n
	}
	start, end, _ := strings.Cut(fields[bounds], "-")
	region.Range = Range{Addr(hex(start)), Addr(hex(end))}
	region.Offset = int64(hex(fields[offset]))
	region.Executable, region.Shared = fields[permissions][2] == 'x', fields[permissions][3] == 's'
	path := strings.TrimSpace(fields[name])
	if strings.HasPrefix(path, "/") {
		region.Path = strings.TrimSuffix(path, " (deleted)")
	}
	// The kernel's own pages, such as [vvar], cannot be read from outside.
	return region, fields[permissions][0] == 'r' && !strings.HasPrefix(path, "[v"), err
}
