package sagen

import (
	"debug/elf"
	"encoding/binary"

	"github.com/heapscan/heapscan/core"
)

// exporter writes the vmStructs tables into the library, with the dynamic symbols that describe them.
type exporter struct {
	*arena
	symbols []elf.Sym64
	names   []byte
}

// export defines the symbol gHotSpotVM<name> as a word that holds value.
func (e *exporter) export(name string, value core.Addr) {
	const someSection = 1
	e.symbols = append(e.symbols, elf.Sym64{
		Name: uint32(len(e.names)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_OBJECT), Shndx: someSection,
		Value: uint64(e.add(value) - e.base), Size: core.WordSize,
	})
	e.names = append(e.names, "gHotSpotVM"+name+"\x00"...)
}

// table exports entries that have one word for each column, and an entry of nulls after them.
func (e *exporter) table(name string, entries []core.Addr, columns ...string) {
	e.export(name+"s", e.add(append(entries, make([]core.Addr, len(columns))...)))
	e.export(name+"EntryArrayStride", core.Addr(len(columns)*core.WordSize))
	for i, column := range columns {
		e.export(name+"Entry"+column+"Offset", core.Addr(i*core.WordSize))
	}
}

// finishLibrary adds the tables and the ELF headers. Nothing may be added to the JVM afterwards.
func (v *jvm) finishLibrary() {
	e := &exporter{arena: &v.library, symbols: make([]elf.Sym64, 1), names: []byte{0}}
	var fields, types, constants []core.Addr
	for _, m := range v.members {
		isStatic, offset, address := core.Addr(0), m.at, core.Addr(0)
		if m.static {
			isStatic, offset, address = 1, 0, m.at
		}
		fields = append(fields, e.cString(m.owner), e.cString(m.name), e.cString(m.cType), isStatic, offset, address)
	}
	for _, t := range vmTypes {
		var super core.Addr
		if t.super != "" {
			super = e.cString(t.super)
		}
		types = append(types, e.cString(t.name), super, 0, 0, 0, core.Addr(v.sizes[t.name]))
	}
	for _, c := range vmConstants {
		constants = append(constants, e.cString(c.name), core.Addr(c.value))
	}
	e.table("Struct", fields, "TypeName", "FieldName", "TypeString", "IsStatic", "Offset", "Address")
	e.table("Type", types, "TypeName", "SuperclassName", "IsOopType", "IsIntegerType", "IsUnsigned", "Size")
	e.table("IntConstant", constants, "Name", "Value")
	e.table("LongConstant", nil, "Name", "Value")
	e.link()

	for _, a := range []*arena{&v.library, &v.native} {
		a.alloc(alignUp(len(a.data), core.PageSize) - len(a.data))
	}
}

// link makes the arena a loaded shared library of one segment.
func (e *exporter) link() {
	// The hash table has one bucket, whose chain runs through every symbol.
	hash := []uint32{1, uint32(len(e.symbols)), uint32(len(e.symbols) - 1), 0}
	for i := range len(e.symbols) - 1 {
		hash = append(hash, uint32(i))
	}
	entries := []elf.Dyn64{
		{Tag: int64(elf.DT_HASH), Val: uint64(e.add(hash))},
		{Tag: int64(elf.DT_SYMTAB), Val: uint64(e.add(e.symbols))},
		{Tag: int64(elf.DT_SYMENT), Val: elf.Sym64Size},
		{Tag: int64(elf.DT_STRTAB), Val: uint64(e.add(e.names))},
		{Tag: int64(elf.DT_STRSZ), Val: uint64(len(e.names))},
		{Tag: int64(elf.DT_NULL)},
	}
	dynamic, dynamicSize := uint64(e.add(entries)-e.base), uint64(binary.Size(entries))
	size, flags := uint64(len(e.data)), uint32(elf.PF_R|elf.PF_W)
	programs := []elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Flags: flags, Filesz: size, Memsz: size, Align: core.PageSize},
		{Type: uint32(elf.PT_DYNAMIC), Flags: flags, Off: dynamic, Vaddr: dynamic, Filesz: dynamicSize, Memsz: dynamicSize, Align: core.WordSize},
	}
	headerSize := binary.Size(elf.Header64{})
	header := elf.Header64{
		Type: uint16(elf.ET_DYN), Machine: uint16(core.AMD64.Machine), Version: uint32(elf.EV_CURRENT),
		Phoff: uint64(headerSize), Ehsize: uint16(headerSize), Phentsize: uint16(binary.Size(programs[0])), Phnum: uint16(len(programs)),
	}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	e.put(e.base, header)
	e.put(e.base+core.Addr(headerSize), programs)
}
