package hotspot

import (
	"context"
	"errors"
	"slices"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

const accInterface = 0x0200 // JVMS 4.1

// layoutHelper is Klass::_layout_helper (oops/klass.hpp). If positive, it is the
// size of an instance, with a flag in bit 0. For an array it is negative, and its
// bytes are, from the top: a tag, the offset of the first element, the type of
// the elements, and the logarithm of their size.
type layoutHelper int32

func (h layoutHelper) isArray() bool { return h < 0 }

// size returns the bytes of an instance, or those of an array before its elements.
func (h layoutHelper) size() heap.Bytes {
	if h.isArray() {
		return heap.Bytes(uint8(h >> 16))
	}
	return heap.Bytes(h &^ (wordSize - 1))
}

// elem returns the type of an array's elements, and zero for an instance.
func (h layoutHelper) elem() heap.Type {
	switch t := heap.Type(h >> 8); {
	case !h.isArray():
		return 0
	case t.Valid():
		return t
	default:
		return heap.Ref
	}
}

// classList is the classes while they are read.
type classList struct {
	s       *Source
	r       *reader
	classes []heap.Class
	details []classDetail // by class
	names   map[core.Addr]string

	unreadable int
	firstCause error
}

// classDetail is what is kept of a Klass until the references that it holds can be read.
type classDetail struct {
	klass, super core.Addr
	interfaces   []core.Addr
	statics      []heap.Field // with their offsets in the class object
}

// readClasses reads all of each class but the references that it holds.
func (s *Source) readClasses(ctx context.Context) (*classList, error) {
	r := s.vm.reader()
	all := allKlasses(r)
	if r.err != nil {
		return nil, r.err
	}
	l := &classList{
		s: s, r: r, names: make(map[core.Addr]string, len(all)),
		classes: make([]heap.Class, 0, len(all)), details: make([]classDetail, 0, len(all)),
	}
	for _, klass := range all {
		l.add(klass)
		if err := errors.Join(ctx.Err(), l.tolerate()); err != nil {
			return nil, err
		}
	}
	if len(l.classes) <= l.unreadable {
		return nil, errors.Join(errors.New("too few can be read"), l.firstCause)
	}
	l.link()
	return l, nil
}

// tolerate notes the failure to read one class. It returns an error that the user can cure.
func (l *classList) tolerate() error {
	err := l.r.err
	if _, ok := errors.AsType[*core.FileError](err); ok || err == nil {
		return err
	}
	if l.unreadable++; l.unreadable == 1 {
		l.firstCause = err
	}
	l.r.err = nil
	return nil
}

func (l *classList) warnings() []heap.Warning {
	if l.unreadable == 0 {
		return nil
	}
	return []heap.Warning{heap.Damagef("some classes or their static fields are missing (%v; classes affected: %d)", l.firstCause, l.unreadable)}
}

// allKlasses lists each Klass once.
func allKlasses(r *reader) []core.Addr {
	var all []core.Addr
	seen := map[core.Addr]bool{0: true}
	add := func(klasses ...core.Addr) {
		for _, klass := range klasses {
			if !seen[klass] {
				seen[klass], all = true, append(all, klass)
			}
		}
	}
	if r.has("ClassLoaderData::_klasses") {
		for _, data := range slices.Backward(allLoaderData(r)) {
			klasses := r.chain(r.field(data, "ClassLoaderData::_klasses"), r.offset("Klass::_next_link"))
			slices.Reverse(klasses) // into the order of loading
			add(klasses...)
		}
		return all
	}
	// JDK 8 exports the tree of subclasses instead, which omits the arrays of objects.
	add(objectKlass(r))
	for done := 0; done < len(all); done++ { //nolint:intrange // it grows meanwhile
		klass, arrays := all[done], "InstanceKlass::_array_klasses"
		if r.layoutHelper(klass).isArray() {
			arrays = "ArrayKlass::_higher_dimension"
		}
		add(r.field(klass, "Klass::_subklass"), r.field(klass, "Klass::_next_sibling"), r.field(klass, arrays))
	}
	return all
}

// objectKlass returns the Klass of java.lang.Object on JDK 8.
func objectKlass(r *reader) core.Addr {
	return r.static("SystemDictionary::_well_known_klasses[SystemDictionary::Object_klass_knum]")
}

func (r *reader) layoutHelper(klass core.Addr) layoutHelper {
	return layoutHelper(r.i32(klass + r.offset("Klass::_layout_helper")))
}

// className returns the name of a Klass as in Java source.
func (r *reader) className(klass core.Addr) string {
	return heap.JavaName(r.symbol(r.field(klass, "Klass::_name")))
}

func (l *classList) add(klass core.Addr) {
	r := l.r
	helper := r.layoutHelper(klass)
	// A Klass that was never loaded is still being parsed, or is what a redefinition left behind.
	if !helper.isArray() && int64(r.u8(klass+r.offset("InstanceKlass::_init_state"))) < r.constant("InstanceKlass::loaded") {
		return
	}
	class := heap.Class{Name: r.className(klass), Key: l.s.layout.keyOf(klass), Size: helper.size(), Elem: helper.elem()}
	detail := classDetail{klass: klass}
	if helper.isArray() {
		class.ElementsAt = int(class.Size)
	} else {
		class.Size = heap.Bytes(alignUp(uint64(class.Size), l.s.layout.alignment))
		class.IsInterface = r.u16(klass+r.offset("Klass::_access_flags"))&accInterface != 0
		class.Fields, detail.statics = l.readFields(klass)
		detail.super = r.field(klass, "Klass::_super")
		detail.interfaces = r.pointerArray(r.field(klass, "InstanceKlass::_local_interfaces"))
	}
	if r.err == nil {
		l.classes, l.details = append(l.classes, class), append(l.details, detail)
	}
}

// link turns the pointers between classes into numbers.
func (l *classList) link() {
	ids := make(map[core.Addr]heap.ClassID, len(l.classes))
	for id, detail := range l.details {
		ids[detail.klass] = heap.ClassID(id)
	}
	object := findClass(l.classes, "java.lang.Object")
	for id, detail := range l.details {
		class := &l.classes[id]
		switch super, known := ids[detail.super]; {
		case class.IsArray():
			class.Super = object
		case known:
			class.Super = super
		default:
			class.Super = heap.NoClass
		}
		for _, klass := range detail.interfaces {
			if implemented, known := ids[klass]; known {
				class.Interfaces = append(class.Interfaces, implemented)
			}
		}
	}
}

// findClass returns the first class of a name, or [heap.NoClass]. The boot loader's classes come first.
func findClass(classes []heap.Class, name string) heap.ClassID {
	for id := range classes {
		if classes[id].Name == name {
			return heap.ClassID(id)
		}
	}
	return heap.NoClass
}

// findField returns the offset of a field that the first class of a name declares.
func findField(classes []heap.Class, className, fieldName string) (int, bool) {
	if id := findClass(classes, className); id != heap.NoClass {
		for _, f := range classes[id].Fields {
			if f.Name == fieldName {
				return f.Offset, true
			}
		}
	}
	return 0, false
}
