package hprof

import (
	"cmp"
	"slices"

	"github.com/heapscan/heapscan/heap"
)

// layout is a [heap.Layout] with where the elements of arrays begin.
type layout struct {
	heap.Layout
	arrayBase int // for elements narrower than 8 bytes; wider ones are aligned
}

func newLayout(arrayBase, refSize int) layout {
	const lengthField, widestHeader = 4, 16
	return layout{heap.Layout{Header: min(arrayBase-lengthField, widestHeader), RefSize: refSize, Alignment: 8}, arrayBase}
}

func (l layout) elementsAt(elem heap.Type) int { return alignUp(l.arrayBase, elem.Width(l.RefSize)) }

// findLayout reads the layout from the statics of Unsafe, or guesses it.
func (c *cataloger) findLayout(catalog *heap.Catalog) layout {
	var sample []sampled
	if c.facts.Producer != byAgent && c.facts.Producer != byAndroid { // whose ids are not all addresses
		sample = c.sample()
	}
	l, stated := c.statedLayout()
	if !stated {
		l = c.guessLayout(catalog, sample)
		l.Guessed = true
	}
	l.Alignment = alignmentOf(sample)
	l.BigEndian = c.static("jdk.internal.misc.UnsafeConstants", "BIG_ENDIAN").Bool() ||
		c.static("java.lang.StringUTF16", "HI_BYTE_SHIFT").Bool()
	return l
}

// static returns a static field of a boot class, or the zero Value.
func (c *cataloger) static(class, name string) heap.Value {
	if id := c.bootClass(class); id != heap.NoClass {
		return c.classes[id].Static(name)
	}
	return heap.Value{}
}

func (c *cataloger) statedLayout() (layout, bool) {
	for _, unsafe := range []string{"jdk.internal.misc.Unsafe", "sun.misc.Unsafe"} {
		base, scale := c.static(unsafe, "ARRAY_BYTE_BASE_OFFSET").Int(), c.static(unsafe, "ARRAY_OBJECT_INDEX_SCALE").Int()
		if base%4 == 0 && base >= 12 && base <= 24 && (scale == 4 || scale == 8) {
			return newLayout(int(base), int(scale)), true
		}
	}
	return layout{}, false
}

// sampled is an object of the sample.
type sampled struct {
	addr   heap.Addr
	record []byte
}

// sample returns the first instances and arrays of the heap, by address.
func (c *cataloger) sample() []sampled {
	const objects = 1024
	sample := make([]sampled, 0, objects)
	for _, record := range c.leadingRecords(c.dump) {
		if isInstanceOrArray(record[0]) {
			if sample = append(sample, sampled{heap.Addr(c.ids.id(record[1:])), record}); len(sample) == objects {
				break
			}
		}
	}
	slices.SortFunc(sample, func(a, b sampled) int { return cmp.Compare(a.addr, b.addr) })
	return sample
}

// alignmentOf returns the largest alignment that nearly all of a sample has. It
// takes a sample with several sizes of object to show any but the default.
func alignmentOf(sample []sampled) int {
	const least, most, variety = 8, 256, 8
	lengths := map[int]bool{}
	for _, object := range sample {
		lengths[len(object.record)] = true
	}
	alignment := least
	for ; alignment < most && len(lengths) >= variety && len(sample) >= most; alignment *= 2 {
		odd := 0
		for _, object := range sample {
			if int(object.addr)&alignment != 0 {
				odd++
			}
		}
		if odd*50 > len(sample) {
			break
		}
	}
	return alignment
}

// guessLayout returns the layout under which most objects of the sample end where the next begins.
func (c *cataloger) guessLayout(catalog *heap.Catalog, sample []sampled) layout {
	candidates := []layout{newLayout(16, 4), newLayout(16, 8), newLayout(24, 8), newLayout(24, 4), newLayout(20, 4), newLayout(12, 4)}
	switch {
	case c.facts.Producer == byAgent && c.static("sun.misc.Unsafe", "ADDRESS_SIZE").Int() == 8:
		return candidates[0]
	case c.ids == 4:
		return newLayout(12, 4)
	}
	best, most := candidates[0], 0
	for _, l := range candidates {
		l.Alignment = alignmentOf(sample)
		c.sizeClasses(catalog, l)
		fits := 0
		for i := 1; i < len(sample); i++ {
			if c.sizeOf(sample[i-1].record, l) == heap.Bytes(sample[i].addr-sample[i-1].addr) {
				fits++
			}
		}
		if fits > most {
			best, most = l, fits
		}
	}
	return best
}

// sizeOf returns the shallow size of an instance or array, once its class has been sized.
func (c *cataloger) sizeOf(record []byte, l layout) heap.Bytes {
	elem := heap.Ref
	switch record[0] {
	case subInstance:
		key, _ := c.ids.classOf(record)
		return c.classes[c.byKey[key]].Size
	case subPrimitiveArray, subPrimitiveArrayNoData:
		elem = heap.Type(record[c.ids.primitivesAt()-1])
	}
	return l.Align(heap.Bytes(l.elementsAt(elem) + int(be32(record[c.ids.afterTrace():]))*elem.Width(l.RefSize)))
}
