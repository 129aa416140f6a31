package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// HotSpot calls a class object the mirror of its Klass. The class's static
// fields are in it, after the fields of java.lang.Class.

// resolvedReferences names the array of the strings, method types and call
// sites that a class's code has used. HPROF dumps have the same name for it.
const resolvedReferences = "<resolved_references>"

// readReferences completes each class with its mirror, its loader and the values of its statics.
func (l *classList) readReferences() error {
	s, r := l.s, l.r
	countAt, counted := findField(l.classes, heap.ClassClass, "classRedefinedCount")
	counts := make([]int, len(l.classes))
	for id, detail := range l.details {
		class := &l.classes[id]
		class.Addr = s.oopField(r, detail.klass, "Klass::_java_mirror")
		class.Loader = s.oopField(r, loaderDataOf(r, detail.klass), "ClassLoaderData::_class_loader")
		if mirror := core.Addr(class.Addr); mirror != 0 && !class.IsArray() {
			class.Statics = l.readStatics(mirror, detail)
			if counted {
				counts[id] = max(0, int(r.i32(mirror+core.Addr(countAt))))
			}
		}
		if err := l.tolerate(); err != nil {
			return err
		}
	}
	for id, count := range counts {
		class := &l.classes[id]
		class.Redefinitions = count
		if count > 0 && class.Super != heap.NoClass && counts[class.Super] > 0 {
			class.Redefinitions = ownRedefinitions(r, l.details[id].klass, count, counts[class.Super])
		}
	}
	return l.tolerate()
}

func (l *classList) readStatics(mirror core.Addr, detail classDetail) []heap.Static {
	r, encoding := l.r, &l.s.encoding
	var statics []heap.Static
	for _, f := range detail.statics {
		stored := r.bytes(mirror+core.Addr(f.Offset), int64(f.Type.Width(encoding.RefWidth)))
		if r.err != nil {
			return nil
		}
		statics = append(statics, heap.Static{Name: f.Name, Value: encoding.Value(stored, 0, f.Type)})
	}
	if array := l.s.handle(r, resolvedReferencesHandle(r, detail.klass)); array != 0 {
		statics = append(statics, heap.Static{Name: resolvedReferences, Value: heap.Value{Type: heap.Ref, Bits: uint64(array)}})
	}
	return statics
}

func resolvedReferencesHandle(r *reader, klass core.Addr) core.Addr {
	pool := r.field(klass, "InstanceKlass::_constants")
	if r.has("ConstantPool::_resolved_references") {
		return r.field(pool, "ConstantPool::_resolved_references")
	}
	cache := r.field(pool, "ConstantPool::_cache")
	if cache == 0 { // the class is not linked yet
		return 0
	}
	return r.field(cache, "ConstantPoolCache::_resolved_references")
}

// ownRedefinitions returns how many of the redefinitions that a mirror counts
// were of the class itself. The VM also counts those of its ancestors since it
// was loaded (prims/jvmtiRedefineClasses.cpp).
//
// Each of its own gives the class a new constant pool with the next version,
// which is the number after the pool's length. The pool of an archived class
// uses that number for something else, and JDK 8 does not always raise it. The
// difference from the superclass's count is then the best figure, and never too high.
func ownRedefinitions(r *reader, klass core.Addr, count, superCount int) int {
	pool, archive := r.field(klass, "InstanceKlass::_constants"), archivedMetadata(r)
	switch {
	case archive.Contains(pool):
		return 0
	case archive.Contains(klass):
		return max(1, count-superCount)
	default:
		const lengthSize = 4
		version := int(r.u32(pool + r.offset("ConstantPool::_length") + lengthSize))
		return max(count-superCount, min(count, version))
	}
}

// archivedMetadata returns where the classes of class data sharing lie.
func archivedMetadata(r *reader) core.Range {
	if !r.has("MetaspaceObj::_shared_metaspace_base") {
		return core.Range{}
	}
	return core.Range{Start: r.static("MetaspaceObj::_shared_metaspace_base"), End: r.static("MetaspaceObj::_shared_metaspace_top")}
}
