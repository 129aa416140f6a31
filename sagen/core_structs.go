package sagen

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"strings"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// vmTypes are the C++ types of the imagined JVM. Their names are those of
// HotSpot 17, but they have only the members that a reader of the heap needs. A
// member without a leading underscore or "static" is padding that the tables omit.
var vmTypes = []struct {
	name, super string
	members     []string
}{
	{"Symbol", "", []string{"u2 _length", "u1 _body"}},
	{"Array<int>", "", []string{"int _length"}},
	{"Array<u2>", "Array<int>", []string{"u2 _data"}},
	{"Array<Klass*>", "Array<int>", []string{"Klass* _data"}},
	{"GrowableArrayBase", "", []string{"int _len"}},
	{"GrowableArray<int>", "GrowableArrayBase", []string{"int* _data"}},

	{"Klass", "", []string{
		"int _layout_helper", "int _access_flags", "Symbol* _name", "Klass* _super", "Klass* _next_link",
		"OopHandle _java_mirror", "ClassLoaderData* _class_loader_data",
	}},
	{"InstanceKlass", "Klass", []string{
		"ConstantPool* _constants", "Array<u2>* _fields", "Array<InstanceKlass*>* _local_interfaces",
		"Array<Method*>* _methods", "nmethod* _osr_nmethods_head", "u1 _init_state",
	}},
	{"ConstantPool", "", []string{"ConstantPoolCache* _cache", "InstanceKlass* _pool_holder", "u2 _source_file_name_index", "int _length"}},
	{"Method", "", []string{"ConstMethod* _constMethod", "CompiledMethod* _code", "int _access_flags"}},
	{"ConstMethod", "", []string{
		"ConstantPool* _constants", "int _constMethod_size", "u2 _flags", "u2 _code_size", "u2 _name_index", "u2 _signature_index",
	}},
	{"nmethod", "", []string{"nmethod* _osr_link"}},
	{"ClassLoaderData", "", []string{
		"OopHandle _class_loader", "Klass* _klasses", "ClassLoaderData* _next", "bool _has_class_mirror_holder",
		"void* unused", "void* unused", "void* handles",
	}},
	{"ClassLoaderDataGraph", "", []string{"static ClassLoaderData* _head"}},
	{"java_lang_Class", "", []string{"static int _oop_size_offset", "static int _klass_offset"}},

	{"JVMFlag", "", []string{"char* _name", "void* _addr", "static JVMFlag* flags", "static size_t numFlags"}},
	{"Arguments", "", []string{"static char** _jvm_args_array", "static int _num_jvm_args", "static char* _java_command"}},
	{"Abstract_VM_Version", "", []string{"static char* _s_internal_vm_info_string"}},
	{"CompressedOops", "", []string{"static address _narrow_oop._base", "static int _narrow_oop._shift"}},
	{"CompressedKlassPointers", "", []string{"static address _narrow_klass._base", "static int _narrow_klass._shift"}},

	{"Universe", "", []string{"static CollectedHeap* _collectedHeap"}},
	{"CollectedHeap", "", []string{"bool _is_gc_active"}},
	{"GenCollectedHeap", "CollectedHeap", []string{"Generation* _young_gen", "Generation* _old_gen"}},
	{"SerialHeap", "GenCollectedHeap", nil},
	{"DefNewGeneration", "", []string{"ContiguousSpace* _eden_space", "ContiguousSpace* _from_space", "ContiguousSpace* _to_space"}},
	{"TenuredGeneration", "", []string{"ContiguousSpace* _the_space"}},
	{"Space", "", []string{"HeapWord* _bottom", "HeapWord* _end"}},
	{"ContiguousSpace", "Space", []string{"HeapWord* _top"}},

	{"OopStorage", "", []string{"char* name", "void* blocks"}},
	{"JNIHandles", "", []string{"static OopStorage* _global_handles"}},
	{"JNIHandleBlock", "", []string{"JNIHandleBlock* _next"}},
	{"ThreadLocalAllocBuffer", "", []string{"HeapWord* _top", "HeapWord* _end", "static int _reserve_for_allocation_prefetch"}},
	{"JavaFrameAnchor", "", []string{"intptr_t* _last_Java_sp", "address _last_Java_pc", "intptr_t* _last_Java_fp"}},
	{"JavaCallWrapper", "", []string{"JavaThread* thread", "JavaFrameAnchor _anchor"}},
	{"OSThread", "", []string{"int _thread_id"}},
	{"Thread", "", []string{"ThreadLocalAllocBuffer _tlab", "JNIHandleBlock* _active_handles"}},
	{"JavaThread", "Thread", []string{
		"JavaFrameAnchor _anchor", "OopHandle _threadObj", "OSThread* _osthread", "address _stack_base", "size_t _stack_size", "int _thread_state",
	}},
	{"ThreadsList", "", []string{"int _length", "JavaThread** _threads"}},
	{"ThreadsSMRSupport", "", []string{"static ThreadsList* _java_thread_list"}},

	{"StubQueue", "", []string{"address _stub_buffer", "int _buffer_limit"}},
	{"AbstractInterpreter", "", []string{"static StubQueue* _code"}},
	{"StubRoutines", "", []string{"static address _call_stub_return_address"}},
	{"CodeCache", "", []string{"static GrowableArray<CodeHeap*>* _heaps"}},
}

// The values of HotSpot 17 for the constants that the imagined JVM uses.
const (
	classLoaded      = 1
	classInitialized = 4
	threadInNative   = 4
	threadInJava     = 8
	threadBlocked    = 10
	hasLineTable     = 1
)

var vmConstants = []struct {
	name  string
	value uint64
}{
	{"InstanceKlass::loaded", classLoaded},
	{"InstanceKlass::fully_initialized", classInitialized},
	{"_thread_in_native", threadInNative},
	{"_thread_in_Java", threadInJava},
	{"_thread_blocked", threadBlocked},
	{"ConstMethod::_has_linenumber_table", hasLineTable},
	{"JNIHandleBlock::block_size_in_oops", 32},
}

// arena is a stretch of memory that grows at its end.
type arena struct {
	base core.Addr
	data []byte
}

func (a *arena) bounds() core.Range {
	return core.Range{Start: a.base, End: a.base + core.Addr(len(a.data))}
}

// alloc returns the address of so many zeros, rounded up to whole words.
func (a *arena) alloc(size int) core.Addr {
	at := a.bounds().End
	a.data = append(a.data, make([]byte, alignUp(size, core.WordSize))...)
	return at
}

// add appends a value of fixed size, or a slice of them.
func (a *arena) add(value any) core.Addr {
	at := a.alloc(binary.Size(value))
	a.put(at, value)
	return at
}

func (a *arena) put(at core.Addr, value any) {
	if _, err := binary.Encode(a.data[at-a.base:], binary.LittleEndian, value); err != nil {
		panic(err)
	}
}

func (a *arena) cString(s string) core.Addr { return a.add([]byte(s + "\x00")) }

// member is a field of one of the vmTypes.
type member struct {
	owner, name, cType string
	static             bool
	at                 core.Addr // an offset, or the address of a static
	width              int
}

// jvm is the native memory of an imagined JVM.
type jvm struct {
	native, library arena

	members []member                     // in the order of declaration
	byName  map[string]map[string]member // by type, with what it inherits
	sizes   map[string]int
	catalog *heap.Catalog
	classes []coreClass
	symbols map[string]core.Addr
}

func newJVM(catalog *heap.Catalog) *jvm {
	v := &jvm{
		native: arena{base: nativeBase}, library: arena{base: libraryBase}, catalog: catalog,
		byName: map[string]map[string]member{}, symbols: map[string]core.Addr{},
		sizes: map[string]int{"bool": 1, "u1": 1, "u2": 2, "int": 4},
	}
	v.native.alloc(core.WordSize)  // a compressed class pointer is never zero
	v.library.alloc(core.PageSize) // for its headers
	ends := map[string]int{}
	for _, t := range vmTypes {
		end := ends[t.super]
		v.byName[t.name] = map[string]member{}
		maps.Copy(v.byName[t.name], v.byName[t.super])
		for _, declaration := range t.members {
			words := strings.Fields(declaration)
			m := member{owner: t.name, name: words[len(words)-1], cType: words[len(words)-2], static: words[0] == "static"}
			if m.width = cmp.Or(v.sizes[m.cType], core.WordSize); m.static {
				m.at = v.library.alloc(m.width)
			} else {
				end = alignUp(end, min(m.width, core.WordSize))
				m.at, end = core.Addr(end), end+m.width
			}
			if v.byName[t.name][m.name] = m; m.static || m.name[0] == '_' {
				v.members = append(v.members, m)
			}
		}
		ends[t.name], v.sizes[t.name] = end, alignUp(end, core.WordSize)
	}
	return v
}

// values gives members of a structure their values.
type values map[string]core.Addr

// create makes a structure in native memory.
func (v *jvm) create(typeName string, members values) core.Addr {
	at := v.native.alloc(v.sizes[typeName])
	v.set(typeName, at, members)
	return at
}

// set changes the structure at base, or static members of the type.
func (v *jvm) set(typeName string, base core.Addr, members values) {
	for name, value := range members {
		m, in := v.member(typeName, name), &v.native
		if m.static {
			in = &v.library
		}
		var word [core.WordSize]byte
		binary.LittleEndian.PutUint64(word[:], uint64(value))
		copy(in.data[base+m.at-in.base:], word[:m.width])
	}
}

func (v *jvm) setStatic(typeName string, members values) { v.set(typeName, 0, members) }

func (v *jvm) member(typeName, name string) member {
	m, ok := v.byName[typeName][name]
	if !ok {
		panic(fmt.Sprintf("sagen: %s has no member %s", typeName, name))
	}
	return m
}

// handle returns a pointer to an uncompressed reference, or null.
func (v *jvm) handle(object heap.Addr) core.Addr {
	if object == 0 {
		return 0
	}
	return v.native.add(uint64(object))
}

// addSettings describes the VM and the spaces of its heap.
func (v *jvm) addSettings(eden, old core.Range) {
	const banner = "Generated 64-Bit Server VM (17) for linux-amd64 JRE (17), built on no machine"
	v.setStatic("Abstract_VM_Version", values{"_s_internal_vm_info_string": v.native.cString(banner)})
	v.setStatic("Arguments", values{"_java_command": v.native.cString("gen.Main")})
	v.setStatic("CompressedOops", values{"_narrow_oop._shift": refShift})
	v.setStatic("CompressedKlassPointers", values{"_narrow_klass._base": nativeBase})
	v.setStatic("java_lang_Class", values{"_oop_size_offset": mirrorSizeAt, "_klass_offset": mirrorKlassAt})

	flag := func(name string, value uint32) [2]core.Addr {
		return [...]core.Addr{v.native.cString(name), v.native.add(value)}
	}
	flags := [][2]core.Addr{
		flag("UseSerialGC", 1), flag("UseCompressedOops", 1), flag("UseCompressedClassPointers", 1), flag("ObjectAlignmentInBytes", alignment),
	}
	v.setStatic("JVMFlag", values{"flags": v.native.add(flags), "numFlags": core.Addr(len(flags))})

	space := func(r core.Range) core.Addr {
		return v.create("ContiguousSpace", values{"_bottom": r.Start, "_top": r.End, "_end": r.End})
	}
	empty := core.Range{Start: eden.End, End: eden.End}
	v.setStatic("Universe", values{"_collectedHeap": v.create("SerialHeap", values{
		"_young_gen": v.create("DefNewGeneration", values{"_eden_space": space(eden), "_from_space": space(empty), "_to_space": space(empty)}),
		"_old_gen":   v.create("TenuredGeneration", values{"_the_space": space(old)}),
	})})
}
