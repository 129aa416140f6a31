package sagen

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/hprof"
)

// addClasses makes a Klass for each class, in the list of its loader, and returns the class objects.
func (v *jvm) addClasses() ([]byte, error) {
	classes := v.catalog.Classes
	v.classes = make([]coreClass, len(classes))
	for id := range classes {
		v.classes[id].klass = v.create("InstanceKlass", nil)
	}
	type list struct{ data, head core.Addr }
	loaders := map[heap.Addr]list{}
	mirrors := coreBatch{classes: v.classes}
	classClass := &v.classes[v.catalog.BootClass(heap.ClassClass)]
	var newestLoader core.Addr
	for id := range classes {
		class, klass := &classes[id], v.classes[id].klass
		loader, known := loaders[class.Loader]
		if !known {
			loader.data = v.create("ClassLoaderData", values{"_class_loader": v.handle(class.Loader), "_next": newestLoader})
			newestLoader = loader.data
		}
		v.set("ClassLoaderData", loader.data, values{"_klasses": klass})
		loaders[class.Loader] = list{loader.data, klass}
		v.set("Klass", klass, values{
			"_name": v.symbol(hprof.InternalName(class.Name)), "_java_mirror": v.handle(class.Addr),
			"_class_loader_data": loader.data, "_next_link": loader.head, "_layout_helper": v.layoutHelper(heap.ClassID(id)),
		})
		if class.Super != heap.NoClass {
			v.set("Klass", klass, values{"_super": v.classes[class.Super].klass})
		}
		if err := v.addFields(heap.ClassID(id), mirrors.add(classClass, int(classStride))); err != nil {
			return nil, err
		}
	}
	v.setStatic("ClassLoaderDataGraph", values{"_head": newestLoader})
	return mirrors.buf, nil
}

// pack places the instance fields of a class, after those of its ancestors.
func (v *jvm) pack(id heap.ClassID) *coreClass {
	class, c := v.catalog.Class(id), &v.classes[id]
	if c.size != 0 {
		return c
	}
	c.elem, c.packing = class.Elem, packing{size: alignUp(Compressed.Header, alignment), holes: [...]int{2: Compressed.Header}}
	if class.Super != heap.NoClass {
		super := v.pack(class.Super)
		c.packing, c.offsets = super.packing, slices.Clip(super.offsets)
	}
	if class.Name == heap.ClassClass {
		c.packing = packing{size: mirrorFixed}
	}
	for _, field := range class.Fields {
		c.offsets = append(c.offsets, c.place(field.Type.Width(Compressed.RefSize))-Compressed.Header)
	}
	return c
}

// layoutHelper returns the size of an instance. For an array its bytes are, from
// the top: a tag, where the elements begin, their type, and the logarithm of their width.
func (v *jvm) layoutHelper(id heap.ClassID) core.Addr {
	const objectArray, primitiveArray, objectType = 0x80, 0xC0, 12
	c := v.pack(id)
	if c.elem == 0 {
		return core.Addr(c.size)
	}
	tag, code := primitiveArray, int(c.elem)
	if c.elem == heap.Ref {
		tag, code = objectArray, objectType
	}
	return core.Addr(tag<<24 | Compressed.elementsAt(c.elem)<<16 | code<<8 | bits.TrailingZeros(uint(c.elem.Width(Compressed.RefSize))))
}

// addFields describes the fields of a class, and fills its class object. Each
// field has six slots: its flags, name, signature, initial value, and in two its offset above a tag.
func (v *jvm) addFields(id heap.ClassID, mirror []byte) error {
	const accStatic, offsetTag, tagBits = 0x0008, 1, 2
	class, c := v.catalog.Class(id), &v.classes[id]
	binary.LittleEndian.PutUint32(mirror[mirrorSizeAt:], uint32(len(mirror)/core.WordSize))
	binary.LittleEndian.PutUint64(mirror[mirrorKlassAt:], uint64(c.klass))

	var texts []string
	var slots []uint16
	declare := func(name string, t heap.Type, access uint16, offset int) {
		signature, tagged := string(t.Descriptor()), offset<<tagBits|offsetTag
		if t == heap.Ref {
			signature = "Ljava/lang/Object;"
		}
		texts = append(texts, name, signature)
		slots = append(slots, access, uint16(len(texts)-1), uint16(len(texts)), 0, uint16(tagged), uint16(tagged>>16))
	}
	for i, field := range class.Fields {
		declare(field.Name, field.Type, 0, Compressed.Header+c.offsets[len(c.offsets)-len(class.Fields)+i])
	}
	statics := packing{size: v.pack(v.catalog.BootClass(heap.ClassClass)).size}
	for _, static := range class.Statics {
		offset := statics.place(static.Value.Type.Width(Compressed.RefSize))
		if declare(static.Name, static.Value.Type, accStatic, offset); statics.size <= len(mirror) {
			coreEncoding.Put(mirror, offset, static.Value)
		}
	}
	if statics.size > len(mirror) || len(texts) >= math.MaxUint16 {
		return fmt.Errorf("%s has more fields than a generated core can hold", class.Name)
	}
	v.set("InstanceKlass", c.klass, values{
		"_constants": v.constantPool(c.klass, texts...), "_init_state": classInitialized,
		"_fields": v.sequence("Array<u2>", "_data", len(slots), slots),
	})
	return nil
}

// constantPool makes a pool with the texts in its slots from 1 on.
func (v *jvm) constantPool(klass core.Addr, texts ...string) core.Addr {
	slots := make([]core.Addr, 1+len(texts))
	for i, text := range texts {
		slots[1+i] = v.symbol(text)
	}
	pool := v.create("ConstantPool", values{"_pool_holder": klass, "_length": core.Addr(len(slots))})
	v.native.add(slots)
	return pool
}

func (v *jvm) symbol(text string) core.Addr {
	if v.symbols[text] == 0 {
		body := hprof.AppendSymbol(nil, text)
		v.symbols[text] = v.sequence("Symbol", "_body", len(body), body)
	}
	return v.symbols[text]
}

// sequence makes a structure with a _length, whose last member is the first of its items.
func (v *jvm) sequence(typeName, last string, length int, items any) core.Addr {
	first := v.member(typeName, last).at
	at := v.native.alloc(int(first) + binary.Size(items))
	v.set(typeName, at, values{"_length": core.Addr(length)})
	v.native.put(at+first, items)
	return at
}
