package hotspot

import (
	"sort"

	"github.com/heapscan/heapscan/core"
)

// position is a bytecode of a Method.
type position struct {
	method   core.Addr
	bytecode int32
}

// unknownBytecode is a position that has no line.
const unknownBytecode = -2

// scope is the state of one method in a frame.
type scope struct {
	position
	// locals are where a compiled frame keeps references that are this method's
	// local variables, from its stack pointer. There may be more.
	locals []core.Addr
}

// site is what the compiler recorded of one address in its code.
type site struct {
	scopes []scope // innermost first; several where methods are inlined
	exact  bool
}

// wholeMethod is a site that says no more than its method.
func wholeMethod(method core.Addr, exact bool) site {
	return site{[]scope{{position: position{method, unknownBytecode}}}, exact}
}

// site reads the record of the code at pc in a compiled method (code/scopeDesc.cpp).
// Each return address has one. For other code, the next record stands in.
func (r *reader) site(b *blob, pc core.Addr) (found site) {
	const maxInlined, headNumbers = 1024, 4
	stride, offsetAt := max(1, r.sizeOf("PcDesc")), r.offset("PcDesc::_pc_offset")
	record := func(i int) core.Addr { return b.sites.Start + core.Addr(i)*stride }
	count, offset := int(max(0, b.sites.Len())/int64(stride)), int32(pc-b.code)
	i := sort.Search(count, func(i int) bool { return r.i32(record(i)+offsetAt) >= offset })
	var at uint32
	if i < count {
		at, found.exact = r.u32(record(i)+r.offset("PcDesc::_scope_decode_offset")), r.i32(record(i)+offsetAt) == offset
	}
	// A scope begins with its caller's offset, its method's number from 1, its bytecode plus 1 and its locals' offset.
	for at != 0 && r.err == nil {
		if len(found.scopes) == maxInlined {
			r.failf("the inlined methods at %s form a cycle", pc)
		}
		head := r.scopeNumbers(b, at, headNumbers)
		at = head.next()
		s := scope{position: position{r.ptr(b.metadata + core.Addr(head.next()-1)*wordSize), int32(head.next()) - 1}}
		if locals := head.next(); locals != 0 && found.exact {
			s.locals = r.referenceSlots(b, locals)
		}
		found.scopes = append(found.scopes, s)
	}
	if len(found.scopes) == 0 {
		return wholeMethod(b.method, false)
	}
	return found
}

// scopeNumbers returns a stream with room for n numbers at an offset in a blob's scopes.
func (r *reader) scopeNumbers(b *blob, offset uint32, n int64) unsigned5 {
	const maxNumberBytes = 5
	rest := core.Range{Start: b.scopes.Start + core.Addr(offset), End: b.scopes.End}
	return r.numbers(r.bytes(rest.Start, min(n*maxNumberBytes, rest.Len())))
}

// referenceSlots reads a list of values (code/debugInfo.cpp), and returns the
// offsets of the references in the frame. It ends at an object that the compiler
// has dissolved into its fields, whose form differs between releases.
func (r *reader) referenceSlots(b *blob, list uint32) (offsets []core.Addr) {
	const location, intConstant, oopConstant, longConstant, doubleConstant = 0, 1, 2, 3, 4
	// A location is a type in 4 bits, a bit for a register, and an offset in units of 4 bytes.
	const kindBits, oopOnStack, narrowOopOnStack, unit = 5, 2, 8, 4
	const maxLocals, maxNumbersEach = 1 << 16, 3
	head := r.scopeNumbers(b, list, 1)
	values := r.scopeNumbers(b, list, 1+maxNumbersEach*int64(min(head.next(), maxLocals)))
	for left := values.next(); left > 0 && !values.short; left-- {
		switch values.next() {
		case location:
			where := values.next()
			if kind := where & (1<<kindBits - 1); kind == oopOnStack || kind == narrowOopOnStack {
				offsets = append(offsets, core.Addr(where>>kindBits)*unit)
			}
		case longConstant, doubleConstant:
			values.next()
			values.next()
		case intConstant, oopConstant:
			values.next()
		default:
			return offsets
		}
	}
	return offsets
}
