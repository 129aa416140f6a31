package hotspot

import (
	"fmt"

	"github.com/heapscan/heapscan/core"
)

// HotSpot describes its own C++ types for debuggers in four arrays
// (runtime/vmStructs.cpp): fields, types, and constants of two widths. Each
// ends with an entry whose first name is null. Dynamic symbols give each array's
// address, its stride and the offsets of an entry's members, for example
//
//	gHotSpotVMStructs, gHotSpotVMStructEntryArrayStride, gHotSpotVMStructEntryTypeNameOffset
//
// Offsets differ even between builds of one release, so none that the tables
// give is written down here, and a variant is chosen by the presence of a name.
const tablePrefix = "gHotSpotVM"

const (
	maxTableEntries = 1 << 16 // a JVM has about a thousand
	maxTypeDepth    = 16
)

// vm is the memory of a JVM with the tables that describe it. It does not change once read.
type vm struct {
	mem     core.Memory
	library *core.Library // libjvm.so

	fields    map[string]field // by "Type::_field"
	types     map[string]vmType
	constants map[string]int64

	// allowance bounds the work of each reader: see [reader.bytes].
	allowance int64
}

// field is a member of a C++ type.
type field struct {
	at       core.Addr // an offset, or the address of a static
	static   bool
	typeName string // may be empty
}

type vmType struct {
	super string
	size  core.Addr
}

func readTables(mem core.Memory, library *core.Library) (*vm, error) {
	symbols, err := library.Symbols(mem, tablePrefix)
	if err != nil {
		return nil, err
	}
	if len(symbols) == 0 {
		return nil, fmt.Errorf("%w: %s has no vmStructs tables", ErrNotHotSpot, library.Path)
	}
	v := &vm{
		mem: mem, library: library, allowance: allowanceFor(mem.Process()),
		fields: make(map[string]field, 1024), types: make(map[string]vmType, 1024), constants: make(map[string]int64, 512),
	}
	t := tableReader{v.reader(), symbols}
	t.readFields()
	t.readTypes()
	t.readConstants("IntConstant", func(at core.Addr) int64 { return int64(t.i32(at)) })
	t.readConstants("LongConstant", func(at core.Addr) int64 { return int64(t.u64(at)) })
	return v, t.err
}

type tableReader struct {
	*reader
	symbols map[string]core.Addr
}

// exported returns the word that the symbol gHotSpotVM<name> holds.
func (t tableReader) exported(name string) core.Addr {
	at, ok := t.symbols[tablePrefix+name]
	if !ok {
		t.failf("%s lacks the symbol %s%s", t.library.Path, tablePrefix, name)
	}
	return t.ptr(at)
}

// entries visits each entry of a table, with the name at the offset that the member called key has.
func (t tableReader) entries(table, key string, visit func(entry core.Addr, name string)) {
	entry, stride, keyAt := t.exported(table+"s"), t.exported(table+"EntryArrayStride"), t.member(table, key)
	for range maxTableEntries {
		name := t.ptr(entry + keyAt)
		if name == 0 {
			return
		}
		visit(entry, t.cString(name))
		entry += stride
	}
	t.failf("the table %s%ss has no end", tablePrefix, table)
}

func (t tableReader) member(table, name string) core.Addr {
	return t.exported(table + "Entry" + name + "Offset")
}

func (t tableReader) readFields() {
	const table = "Struct"
	name, typeName, static := t.member(table, "FieldName"), t.member(table, "TypeString"), t.member(table, "IsStatic")
	offset, address := t.member(table, "Offset"), t.member(table, "Address")
	t.entries(table, "TypeName", func(entry core.Addr, owner string) {
		f := field{at: t.ptr(entry + offset), typeName: t.cString(t.ptr(entry + typeName))}
		if t.u32(entry+static) != 0 {
			f.at, f.static = t.ptr(entry+address), true
		}
		t.fields[owner+"::"+t.cString(t.ptr(entry+name))] = f
	})
}

func (t tableReader) readTypes() {
	const table = "Type"
	super, size := t.member(table, "SuperclassName"), t.member(table, "Size")
	t.entries(table, "TypeName", func(entry core.Addr, name string) {
		t.types[name] = vmType{super: t.cString(t.ptr(entry + super)), size: t.ptr(entry + size)}
	})
}

func (t tableReader) readConstants(table string, read func(core.Addr) int64) {
	value := t.member(table, "Value")
	t.entries(table, "Name", func(entry core.Addr, name string) { t.constants[name] = read(entry + value) })
}
