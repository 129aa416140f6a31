// Package core gives access to the memory of a Linux process, from an ELF core
// dump or while the process is stopped, and writes such dumps. It knows nothing
// of what the process was running.
package core

import (
	"fmt"
	"sort"
	"time"
)

// Addr is an address in the process.
type Addr uint64

// String returns the address in hexadecimal.
func (a Addr) String() string { return fmt.Sprintf("%#x", uint64(a)) }

// WordSize is the bytes of a pointer. Only 64-bit little-endian processes are read.
const WordSize = 8

// Memory is the address space of a process that is not running. It is safe for
// concurrent use. Its bytes may be mapped from a file that shrinks, so callers
// run under a guard that turns a memory fault into an error.
type Memory interface {
	// Process describes the process. The result must not be modified.
	Process() *Process
	// Window returns the bytes from at up to end, or a non-empty prefix of
	// them. It copies nothing where it can. Otherwise it reads into *buf, which
	// it may grow, and the bytes are valid until the next call with that buffer;
	// if buf is nil they are the caller's. They must not be modified.
	// If the byte at at is absent, the error is a [*MissingError].
	Window(at, end Addr, buf *[]byte) ([]byte, error)
	// Peek reads the aligned word at an address with one system call.
	Peek(at Addr) ([WordSize]byte, error)
}

// Process is what is known of a process beside the contents of its memory.
type Process struct {
	PID      int
	Command  string    // the start of its command line
	Arch     *Arch     // its processor
	Signal   Signal    // the one that ended it, or zero
	Producer string    // what read its memory, in words
	Taken    time.Time // zero if unknown

	// Root is the folder under which the paths of its mappings are valid on this
	// machine, such as /proc/PID/root. It is empty for a core.
	Root     string
	Mappings []Mapping // of files, in ascending order
	Threads  []Thread

	// Held is the memory that can be read, in ascending order, without overlap.
	Held []Range
	// Lost is how many bytes are missing from the end of a core that was cut off.
	Lost int64
}

// Range is the addresses from Start up to End.
type Range struct{ Start, End Addr }

// Len returns the bytes in r.
func (r Range) Len() int64 { return int64(r.End - r.Start) }

// Contains reports whether at is in r.
func (r Range) Contains(at Addr) bool { return r.Start <= at && at < r.End }

// Mapping is a part of a file that the process had mapped.
type Mapping struct {
	Range
	Offset int64 // of Start in the file
	Path   string
}

// Thread is one thread of the process.
type Thread struct {
	ID int // the kernel's
	// Registers are the general registers in the kernel's order (user_regs_struct).
	// [Arch] says which is which.
	Registers []uint64
}

// MissingError says that the memory at an address is not to be had.
type MissingError struct {
	Addr   Addr
	Reason string // may be empty
}

// Error implements the error interface.
func (e *MissingError) Error() string {
	text := fmt.Sprintf("the memory at %s is missing", e.Addr)
	if e.Reason != "" {
		text += ": " + e.Reason
	}
	return text
}

// Read returns the n bytes at an address, as part of a mapping where it can and
// otherwise in new memory. It allocates no more than twice what is there to read.
func Read(m Memory, at Addr, n int64) ([]byte, error) {
	end := at + Addr(n)
	if n < 0 || end < at {
		return nil, &MissingError{Addr: at, Reason: fmt.Sprintf("no range has %d bytes", n)}
	}
	var all []byte
	for at < end {
		part, err := m.Window(at, end, nil)
		if err != nil {
			return nil, err
		}
		if int64(len(part)) == n {
			return part, nil
		}
		if all == nil { // a wrong length fails before anything is copied
			if _, err := m.Window(end-1, end, nil); err != nil {
				return nil, err
			}
		}
		all = append(all, part...)
		at += Addr(len(part))
	}
	return all, nil
}

// HeldWithin returns the parts of r that can be read, with neighbours joined.
func (p *Process) HeldWithin(r Range) []Range {
	var parts []Range
	first := sort.Search(len(p.Held), func(i int) bool { return p.Held[i].End > r.Start })
	for _, held := range p.Held[first:] {
		part := Range{max(held.Start, r.Start), min(held.End, r.End)}
		if part.Start >= part.End {
			break
		}
		if n := len(parts); n > 0 && parts[n-1].End == part.Start {
			parts[n-1].End = part.End
		} else {
			parts = append(parts, part)
		}
	}
	return parts
}

// MappingAt returns the mapping of a file that contains an address.
func (p *Process) MappingAt(at Addr) (Mapping, bool) {
	i := sort.Search(len(p.Mappings), func(i int) bool { return p.Mappings[i].Start > at }) - 1
	if i < 0 || !p.Mappings[i].Contains(at) {
		return Mapping{}, false
	}
	return p.Mappings[i], true
}
