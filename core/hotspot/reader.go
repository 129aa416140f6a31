package hotspot

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

const wordSize = core.WordSize

// reader reads the VM's own structures, for one goroutine. After the first
// failure, which it keeps in err, every read gives zero: so a list ends, and a
// run of reads needs one check. Clear err to go on with something else.
//
// A field is named as "Type::_field", and may be inherited from a supertype.
// Where several names are given, the first that this JVM has is used.
type reader struct {
	*vm
	err  error
	left int64 // of the allowance
}

func (v *vm) reader() *reader { return &reader{vm: v, left: v.allowance} }

// allowanceFor is several times what reading every structure once can take.
func allowanceFor(p *core.Process) int64 {
	allowance := int64(64 << 20) // for what comes from files
	for _, held := range p.Held {
		allowance += 16 * held.Len()
	}
	return allowance
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// lookup finds the first of the named fields that the tables have.
func (v *vm) lookup(names ...string) (field, bool) {
	for _, name := range names {
		if f, ok := v.fields[name]; ok {
			return f, true
		}
		owner, member, _ := strings.Cut(name, "::")
		for range maxTypeDepth {
			if owner = v.types[owner].super; owner == "" {
				break
			}
			if f, ok := v.fields[owner+"::"+member]; ok {
				return f, true
			}
		}
	}
	return field{}, false
}

// has reports whether the tables have one of the named fields.
func (v *vm) has(names ...string) bool {
	_, ok := v.lookup(names...)
	return ok
}

func (r *reader) unknown(name string) {
	r.failf("this JVM is not supported: its vmStructs tables lack %s", strings.Clone(name))
}

// offset returns the offset of a field, or the address of a static one.
func (r *reader) offset(names ...string) core.Addr {
	f, ok := r.lookup(names...)
	if !ok {
		r.unknown(names[0])
	}
	return f.at
}

// field returns the pointer in a field of the structure at base.
func (r *reader) field(base core.Addr, names ...string) core.Addr {
	return r.ptr(base + r.offset(names...))
}

// static returns the pointer in a static field.
func (r *reader) static(names ...string) core.Addr { return r.field(0, names...) }

// sizeOf returns the size of a C++ type.
func (r *reader) sizeOf(name string) core.Addr {
	t, ok := r.types[name]
	if !ok {
		r.unknown(name)
	}
	return t.size
}

// constant returns the first of the named constants that the tables have.
func (r *reader) constant(names ...string) int64 {
	for _, name := range names {
		if value, ok := r.constants[name]; ok {
			return value
		}
	}
	r.unknown(names[0])
	return 0
}

// bytes returns the n bytes at an address, or nil. Every read draws on an
// allowance that is proportional to the memory, so that structures which form
// a cycle or overlap end in an error, whatever loop reads them.
func (r *reader) bytes(at core.Addr, n int64) []byte {
	const costOfRead = 32
	if r.err != nil || n == 0 {
		return nil
	}
	b, err := core.Read(r.mem, at, n)
	if r.left -= int64(len(b)) + costOfRead; r.left < 0 {
		r.failf("the JVM's structures near %s form a cycle or overlap", at)
		return nil
	}
	r.err = err
	return b
}

var zeroWord [wordSize]byte

// number is bytes for a fixed size, with zeros after a failure.
func (r *reader) number(at core.Addr, n int64) []byte {
	if b := r.bytes(at, n); b != nil {
		return b
	}
	return zeroWord[:]
}

func (r *reader) u8(at core.Addr) uint8      { return r.number(at, 1)[0] }
func (r *reader) u16(at core.Addr) uint16    { return binary.LittleEndian.Uint16(r.number(at, 2)) }
func (r *reader) u32(at core.Addr) uint32    { return binary.LittleEndian.Uint32(r.number(at, 4)) }
func (r *reader) i32(at core.Addr) int32     { return int32(r.u32(at)) }
func (r *reader) u64(at core.Addr) uint64    { return binary.LittleEndian.Uint64(r.number(at, 8)) }
func (r *reader) ptr(at core.Addr) core.Addr { return core.Addr(r.u64(at)) }

// pointers returns the n pointers at an address.
func (r *reader) pointers(at core.Addr, n int64) []core.Addr {
	const maxPointers = 1 << 32
	if n > maxPointers {
		r.failf("the list at %s has an impossible length, %d", at, n)
	}
	b := r.bytes(at, n*wordSize)
	list := make([]core.Addr, len(b)/wordSize)
	for i := range list {
		list[i] = core.Addr(binary.LittleEndian.Uint64(b[i*wordSize:]))
	}
	return list
}

// pointerArray returns the elements of an Array<T*>, which may be null.
func (r *reader) pointerArray(array core.Addr) []core.Addr {
	if array == 0 {
		return nil
	}
	return r.pointers(array+r.offset("Array<Klass*>::_data"), r.arrayLength(array))
}

// arrayLength returns the length of an Array<T>.
func (r *reader) arrayLength(array core.Addr) int64 {
	return int64(r.i32(array + r.offset("Array<int>::_length")))
}

// cString returns the text at an address, which is empty for null.
func (r *reader) cString(at core.Addr) string {
	const piece, maxLength = 64, 1 << 20
	var text []byte
	for at != 0 && r.err == nil && len(text) < maxLength {
		// An aligned piece cannot pass the end of a page.
		part := r.bytes(at, int64(piece-at%piece))
		if end := bytes.IndexByte(part, 0); end >= 0 && text == nil {
			return string(part[:end])
		} else if end >= 0 {
			return string(append(text, part[:end]...))
		}
		text, at = append(text, part...), at+core.Addr(len(part))
	}
	return string(text)
}

// symbolBytes returns the modified UTF-8 of a Symbol.
func (r *reader) symbolBytes(symbol core.Addr) []byte {
	return r.bytes(symbol+r.offset("Symbol::_body"), int64(r.u16(symbol+r.offset("Symbol::_length"))))
}

// symbol returns the text of a Symbol.
func (r *reader) symbol(symbol core.Addr) string { return heap.SymbolText(r.symbolBytes(symbol)) }

// poolSymbol returns the Symbol in a slot of a ConstantPool. The slots follow the structure.
func (r *reader) poolSymbol(pool core.Addr, index uint32) core.Addr {
	return r.ptr(pool + r.sizeOf("ConstantPool") + core.Addr(index)*wordSize)
}

// javaThreads returns every JavaThread.
func (r *reader) javaThreads() []core.Addr {
	if r.has("ThreadsSMRSupport::_java_thread_list") {
		list := r.static("ThreadsSMRSupport::_java_thread_list")
		return r.pointers(r.field(list, "ThreadsList::_threads"), int64(r.u32(list+r.offset("ThreadsList::_length"))))
	}
	return r.chain(r.static("Threads::_thread_list"), r.offset("JavaThread::_next"))
}

// chain returns the members of a linked list whose link is at the offset next.
func (r *reader) chain(first, next core.Addr) []core.Addr {
	var members []core.Addr
	for at := first; at != 0 && r.err == nil; at = r.ptr(at + next) {
		// In a cycle, some member recurs at twice its position (Floyd).
		if n := len(members); n > 0 && members[n/2] == at {
			r.failf("the list at %s forms a cycle", first)
			return nil
		}
		members = append(members, at)
	}
	return members
}

// word returns the pointer at an address, or zero if it cannot be read. It
// serves where there is no reader, as while references are followed.
func (v *vm) word(at core.Addr) core.Addr {
	b, err := core.Read(v.mem, at, wordSize)
	if err != nil {
		return 0
	}
	return core.Addr(binary.LittleEndian.Uint64(b))
}
