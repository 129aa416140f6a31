package hotspot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
)

// JVMS 4.6.
const (
	accNative   = 0x0100
	accAbstract = 0x0400
)

// Methods implements [heap.Source]. They are sorted by name and signature.
func (s *Source) Methods(id heap.ClassID) ([]heap.Method, error) {
	class := s.catalog.Class(id)
	if class.IsArray() {
		return nil, nil
	}
	return mapped.Guarded(func() (methods []heap.Method, err error) {
		r, klass := s.vm.reader(), s.klass(id)
		// A method that is busy in a loop can have code for that loop alone.
		loopTiers := map[core.Addr]int{}
		for _, code := range r.chain(r.field(klass, "InstanceKlass::_osr_nmethods_head"), r.offset("nmethod::_osr_link")) {
			method := r.field(code, "nmethod::_method")
			loopTiers[method] = max(loopTiers[method], r.tier(code))
		}
		for _, at := range r.pointerArray(r.field(klass, "InstanceKlass::_methods")) {
			m := r.method(at)
			row := heap.Method{
				Name: m.name, Signature: r.methodText(m, "ConstMethod::_signature_index"),
				Native: m.access&accNative != 0, Abstract: m.access&accAbstract != 0,
				Tier: cmp.Or(r.tier(r.field(at, "Method::_code")), loopTiers[at]),
			}
			row.Compiled = row.Tier > 0
			row.NotC1Compilable, row.NotC2Compilable = r.notCompilable(at)
			methods = append(methods, row)
		}
		if r.err != nil {
			return nil, fmt.Errorf("read the methods of %s: %w", class.Name, r.err)
		}
		slices.SortFunc(methods, func(a, b heap.Method) int {
			return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Signature, b.Signature))
		})
		return methods, nil
	})
}

// tier returns the level of an nmethod. It is zero for null, and for the wrapper of a native method.
func (r *reader) tier(code core.Addr) int {
	if code == 0 {
		return 0
	}
	return int(r.u8(code + r.offset("nmethod::_comp_level")))
}

// notCompilable reads two flags that the tables do not name. Up to JDK 20 they
// are access flags (utilities/accessFlags.hpp), and later part of a word of
// their own (oops/methodFlags.hpp), which lies before the intrinsic's number.
func (r *reader) notCompilable(method core.Addr) (c1, c2 bool) {
	at, bitC1, bitC2 := r.offset("Method::_access_flags"), 26, 25
	if r.has("ConstMethod::_flags._flags") {
		const flagsSize = 4
		at, bitC1, bitC2 = r.offset("Method::_intrinsic_id")-flagsSize, 9, 8
	}
	flags := r.u32(method + at)
	return flags>>bitC1&1 != 0, flags>>bitC2&1 != 0
}

// method is a Method, with the parts that do not change while it runs.
type method struct {
	name      string
	access    uint16
	constant  core.Addr // its ConstMethod
	pool      core.Addr
	klass     core.Addr
	bytecodes core.Range // follow the ConstMethod
}

func (r *reader) method(at core.Addr) *method {
	m := &method{access: r.u16(at + r.offset("Method::_access_flags")), constant: r.field(at, "Method::_constMethod")}
	m.pool = r.field(m.constant, "ConstMethod::_constants")
	m.klass = r.field(m.pool, "ConstantPool::_pool_holder")
	m.name = r.methodText(m, "ConstMethod::_name_index")
	m.bytecodes.Start = m.constant + r.sizeOf("ConstMethod")
	m.bytecodes.End = m.bytecodes.Start + core.Addr(r.u16(m.constant+r.offset("ConstMethod::_code_size")))
	return m
}

func (r *reader) methodText(m *method, index string) string {
	return r.symbol(r.poolSymbol(m.pool, uint32(r.u16(m.constant+r.offset(index)))))
}

// sourceFile returns the name of the file from which a method was compiled, if it is recorded.
func (r *reader) sourceFile(m *method) string {
	pool, owner, name := m.pool, m.pool, "ConstantPool::_source_file_name_index"
	if !r.has(name) {
		pool, owner, name = r.field(m.klass, "InstanceKlass::_constants"), m.klass, "InstanceKlass::_source_file_name_index"
	}
	index := r.u16(owner + r.offset(name))
	if index == 0 {
		return ""
	}
	return r.symbol(r.poolSymbol(pool, uint32(index)))
}

// line returns the source line of a bytecode, or zero.
func (r *reader) line(m *method, bytecode int32) int32 {
	flags := r.u16(m.constant + r.offset("ConstMethod::_flags._flags", "ConstMethod::_flags"))
	if int64(flags)&r.constant("ConstMethodFlags::_misc_has_linenumber_table", "ConstMethod::_has_linenumber_table") == 0 {
		return 0
	}
	end := m.constant + core.Addr(r.u32(m.constant+r.offset("ConstMethod::_constMethod_size")))*wordSize
	return findLine(r.numbers(r.bytes(m.bytecodes.End, int64(end-m.bytecodes.End))), max(bytecode, 0))
}

// findLine searches a table of lines, which follows a method's bytecodes
// (oops/method.cpp). Each entry adds to the position and the line of the one
// before: in one byte, of 5 and 3 bits, or after the byte 0xff as two signed
// numbers. A zero ends the table, which need not be in order.
func findLine(table unsigned5, bytecode int32) (found int32) {
	const wide, lineBits = 0xff, 3
	signed := func() int32 {
		n := table.next()
		return int32(n>>1) ^ -int32(n&1)
	}
	var at, line, best int32
	for len(table.rest) > 0 && table.rest[0] != 0 {
		entry := int32(table.rest[0])
		if table.rest = table.rest[1:]; entry == wide {
			at += signed()
			line += signed()
		} else {
			at, line = at+entry>>lineBits, line+entry&(1<<lineBits-1)
		}
		if at == bytecode {
			return line
		} else if best <= at && at < bytecode {
			best, found = at, line
		}
	}
	return found
}
