package heap

// Header is what a walk over the heap learns of each object.
type Header struct {
	Place  Place // where the object's record begins
	Addr   Addr
	Size   Bytes // shallow size
	Class  ClassID
	Length uint32 // of an array; otherwise zero
}

// Object is an object with its record: the bytes that [Field.Offset] and
// [Class.ElementsAt] count in.
//
// Record may be part of a mapping, and is valid until the snapshot is closed.
// It is empty or short where the snapshot omits the contents, as HPROF omits
// the instance fields of class objects.
type Object struct {
	Header
	Record []byte
}

// Finder finds objects by address.
type Finder interface {
	// Find returns false for null and for an object that the snapshot lacks.
	Find(Addr) (Object, bool)
}

// Heap reads fields and follows references. It is safe for concurrent use.
type Heap struct {
	*Catalog
	Finder
	Encoding *Encoding
}

// Read returns the value of a field that [Catalog.Fields] or [Catalog.Field]
// gave for the object's class.
func (h *Heap) Read(o Object, f Field) Value {
	return h.Encoding.Value(o.Record, f.Offset, f.Type)
}

// Get returns the value of the named instance field, or the zero Value.
func (h *Heap) Get(o Object, name string) Value {
	field, ok := h.Field(o.Class, name)
	if !ok {
		return Value{}
	}
	return h.Read(o, field)
}

// Follow returns the object that a chain of reference fields leads to. It
// returns false if a field is missing or null on the way.
func (h *Heap) Follow(o Object, names ...string) (Object, bool) {
	for _, name := range names {
		var ok bool
		if o, ok = h.Find(h.Get(o, name).Addr()); !ok {
			return Object{}, false
		}
	}
	return o, true
}

// Element returns element i of an array, or the zero Value.
func (h *Heap) Element(o Object, i int) Value {
	class := h.Class(o.Class)
	if i < 0 || i >= int(o.Length) {
		return Value{}
	}
	return h.Encoding.Value(o.Record, class.ElementsAt+i*class.Elem.Width(h.Encoding.RefWidth), class.Elem)
}

// Elements returns the stored bytes of an array's elements, in the source's [Encoding].
func (h *Heap) Elements(o Object) []byte {
	class := h.Class(o.Class)
	end := class.ElementsAt + int(o.Length)*class.Elem.Width(h.Encoding.RefWidth)
	if !class.IsArray() || end > len(o.Record) {
		return nil
	}
	return o.Record[class.ElementsAt:end]
}
