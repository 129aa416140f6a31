package core

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// PageSize is the least size of a page. A core holds this much of the start of
// each mapped library, even where it omits the rest.
const PageSize = 4096

const (
	dynamicEntrySize = 16
	symbolSize       = 24
)

// Library is a shared library as the process had loaded it.
type Library struct {
	Path     string
	Base     Addr // of its ELF header
	programs []elf.Prog64
}

// OpenLibrary reads the headers of the library whose first mapping is first.
func OpenLibrary(m Memory, first Mapping) (*Library, error) {
	page, err := Read(m, first.Start, PageSize)
	if err != nil {
		return nil, err
	}
	header, err := parseHeader(page)
	if err != nil {
		return nil, fmt.Errorf("no ELF header of a 64-bit library is at %s", first.Start)
	}
	programs, err := parsePrograms(page, header)
	if err != nil {
		return nil, fmt.Errorf("the library at %s has no table of segments in its first page", first.Start)
	}
	return &Library{Path: first.Path, Base: first.Start, programs: programs}, nil
}

// Segments returns where the library's segments lie that have a flag such as [elf.PF_W].
func (l *Library) Segments(flag elf.ProgFlag) []Range {
	var ranges []Range
	for _, p := range l.programs {
		if elf.ProgType(p.Type) == elf.PT_LOAD && elf.ProgFlag(p.Flags)&flag != 0 {
			ranges = append(ranges, l.place(p))
		}
	}
	return ranges
}

func (l *Library) place(p elf.Prog64) Range {
	start := l.Base + Addr(p.Vaddr)
	return Range{start, start + Addr(p.Memsz)}
}

// Symbols returns the addresses of the dynamic symbols that the library
// defines and whose names begin with prefix.
func (l *Library) Symbols(m Memory, prefix string) (map[string]Addr, error) {
	dynamic, err := l.dynamicEntries(m)
	if err != nil {
		return nil, err
	}
	count, err := l.symbolCount(m, dynamic)
	if err != nil {
		return nil, err
	}
	symbols, err := Read(m, l.absolute(dynamic[elf.DT_SYMTAB]), count*symbolSize)
	if err != nil {
		return nil, err
	}
	names, err := Read(m, l.absolute(dynamic[elf.DT_STRTAB]), int64(dynamic[elf.DT_STRSZ]))
	if err != nil {
		return nil, err
	}
	const maxName = 256
	found := make(map[string]Addr)
	for symbol := range slices.Chunk(symbols, symbolSize) {
		name := names[min(int(binary.LittleEndian.Uint32(symbol)), len(names)):]
		if value := binary.LittleEndian.Uint64(symbol[8:]); value != 0 && bytes.HasPrefix(name, []byte(prefix)) {
			found[cString(name[:min(len(name), maxName)])] = l.Base + Addr(value)
		}
	}
	return found, nil
}

func (l *Library) dynamicEntries(m Memory) (map[elf.DynTag]uint64, error) {
	i := slices.IndexFunc(l.programs, func(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_DYNAMIC })
	if i < 0 {
		return nil, errors.New("the library has no dynamic section")
	}
	section := l.place(l.programs[i])
	table, err := Read(m, section.Start, min(section.Len(), PageSize)/dynamicEntrySize*dynamicEntrySize)
	if err != nil {
		return nil, err
	}
	entries := make(map[elf.DynTag]uint64)
	for entry := range slices.Chunk(table, dynamicEntrySize) {
		tag := elf.DynTag(binary.LittleEndian.Uint64(entry))
		if tag == elf.DT_NULL {
			break
		}
		entries[tag] = binary.LittleEndian.Uint64(entry[WordSize:])
	}
	return entries, nil
}

// absolute returns the address in a dynamic entry. The loader of glibc has
// added the base already, and that of musl has not.
func (l *Library) absolute(entry uint64) Addr {
	if Addr(entry) >= l.Base {
		return Addr(entry)
	}
	return l.Base + Addr(entry)
}

// symbolCount works out what only the hash tables record. The old kind states
// it. In the GNU kind, the last symbol ends the chain of the highest bucket.
func (l *Library) symbolCount(m Memory, dynamic map[elf.DynTag]uint64) (int64, error) {
	var err error
	numbers := func(at Addr, n uint32) []uint32 {
		var b []byte
		if err == nil {
			b, err = Read(m, at, 4*int64(n))
		}
		values := make([]uint32, max(4, len(b)/4))
		decode(b, 0, values[:len(b)/4])
		return values
	}
	if table, ok := dynamic[elf.DT_HASH]; ok {
		count := numbers(l.absolute(table), 2)[1]
		return int64(count), err
	}
	table := l.absolute(dynamic[elf.DT_GNU_HASH])
	header := numbers(table, 4)
	bucketCount, firstHashed, bloomWords := header[0], header[1], header[2]
	buckets := table + 16 + WordSize*Addr(bloomWords)
	chains := buckets + 4*Addr(bucketCount)
	last := slices.Max(numbers(buckets, bucketCount))
	if last < firstHashed {
		return int64(firstHashed), err
	}
	for range PageSize {
		if numbers(chains+4*Addr(last-firstHashed), 1)[0]&1 != 0 {
			break
		}
		last++
	}
	return int64(last) + 1, err
}
