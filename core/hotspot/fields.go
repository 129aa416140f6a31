package hotspot

import (
	"encoding/binary"
	"strings"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

const accStatic = 0x0008 // JVMS 4.5

// fieldInfo is a field as the VM records it (oops/fieldInfo.hpp).
type fieldInfo struct {
	// Indexes into the class's constant pool or, for a field that the VM injected, into the VM's own symbols.
	name, signature uint32
	offset          uint32
	static          bool
	injected        bool
}

// readFields returns the fields that an InstanceKlass declares.
func (l *classList) readFields(klass core.Addr) (instance, static []heap.Field) {
	r := l.r
	pool := r.field(klass, "InstanceKlass::_constants")
	read := readFieldArray
	if r.has("InstanceKlass::_fieldinfo_stream") {
		read = readFieldStream
	}
	for _, info := range read(r, klass) {
		symbol := func(index uint32) string {
			if info.injected {
				return l.text(r.ptr(r.offset("Symbol::_vm_symbols[0]", "vmSymbols::_symbols[0]") + core.Addr(index)*wordSize))
			}
			return l.text(r.poolSymbol(pool, index))
		}
		f := heap.Field{Name: symbol(info.name), Offset: int(info.offset)}
		if signature := symbol(info.signature); signature != "" {
			f.Type = heap.TypeOf(signature[0])
		}
		if !f.Type.Valid() {
			r.failf("a field of the class at %s has no type", klass)
			return nil, nil
		}
		if info.injected {
			f.Name = "<" + strings.Trim(f.Name, "<>") + ">"
		}
		if info.static {
			static = append(static, f)
		} else {
			instance = append(instance, f)
		}
	}
	return instance, static
}

// text is [reader.symbol] with one string for all uses of a Symbol.
func (l *classList) text(symbol core.Addr) string {
	text, ok := l.names[symbol]
	if !ok {
		if text = l.r.symbol(symbol); l.r.err == nil {
			l.names[symbol] = text
		}
	}
	return text
}

// readFieldArray reads the form of JDK 8 to 19: an Array<u2> with six slots a
// field. They hold its access flags, name, signature and initial value, and in
// two slots its offset above a tag. One more slot for each field that has a
// generic signature comes at the end.
func readFieldArray(r *reader, klass core.Addr) []fieldInfo {
	const (
		slotSize, entrySize = 2, 12
		tagBits             = 2
		accInjected         = 0x0400
		accGeneric          = 0x0800
	)
	array := r.field(klass, "InstanceKlass::_fields")
	b := r.bytes(array+r.offset("Array<u2>::_data"), r.arrayLength(array)*slotSize)
	fields := make([]fieldInfo, 0, len(b)/entrySize)
	le := binary.LittleEndian
	for len(b) >= entrySize {
		access := le.Uint16(b)
		fields = append(fields, fieldInfo{
			name: uint32(le.Uint16(b[2:])), signature: uint32(le.Uint16(b[4:])), offset: le.Uint32(b[8:]) >> tagBits,
			static: access&accStatic != 0, injected: access&accInjected != 0,
		})
		if b = b[entrySize:]; access&accGeneric != 0 {
			b = b[:max(0, len(b)-slotSize)]
		}
	}
	return fields
}

// readFieldStream reads the form of JDK 20 and later: an Array<u1> of UNSIGNED5
// numbers. The counts of declared and of injected fields come first. Each field
// has its name, signature, offset, access flags and field flags, and one more
// number for each of three field flags.
func readFieldStream(r *reader, klass core.Addr) []fieldInfo {
	flag := func(name string) uint32 { return 1 << uint8(r.constant(name)) }
	injected := flag("FieldInfo::FieldFlags::_ff_injected")
	optional := flag("FieldInfo::FieldFlags::_ff_initialized") | flag("FieldInfo::FieldFlags::_ff_generic") |
		flag("FieldInfo::FieldFlags::_ff_contended")

	array := r.field(klass, "InstanceKlass::_fieldinfo_stream")
	stream := r.numbers(r.bytes(array+r.offset("Array<u1>::_data"), r.arrayLength(array)))
	var fields []fieldInfo
	for range stream.next() + stream.next() {
		info := fieldInfo{name: stream.next(), signature: stream.next(), offset: stream.next(), static: stream.next()&accStatic != 0}
		flags := stream.next()
		info.injected = flags&injected != 0
		for rest := flags & optional; rest != 0; rest &= rest - 1 {
			stream.next()
		}
		if stream.short {
			r.failf("the list of fields of the class at %s is cut short", klass)
			return nil
		}
		fields = append(fields, info)
	}
	return fields
}
