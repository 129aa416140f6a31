package heap

import "strings"

// ClassClass names the class of class objects.
const ClassClass = "java.lang.Class"

// Class describes one class. Classes of one name from several loaders are
// separate Classes.
type Class struct {
	Name   string // as in Java source, keeping '$': "java.util.HashMap$Node", "byte[]"
	Addr   Addr   // the class object; zero if the snapshot has none
	Key    uint64 // what the source's object headers call this class
	Loader Addr   // zero for the boot loader

	// Super is java.lang.Object for every array class, so that selecting
	// "java.lang.Object[]" does not select all arrays of references.
	Super       ClassID
	Interfaces  []ClassID // those that it implements, where the format records them
	IsInterface bool

	// Fields are the instance fields that this class declares, in declaration
	// order where that is known. [Catalog.Fields] adds the inherited ones.
	Fields []Field
	// InheritedAt is added to the offset of every inherited field. It is zero
	// where a subclass's fields follow those of its superclass.
	InheritedAt int
	Statics     []Static

	Elem       Type // the type of an array class's elements; zero for other classes
	ElementsAt int  // the offset of an array's first element in its record

	// Size is the shallow size of an instance, or the bytes of an array before
	// its first element. Class objects and stack chunks vary: see [Header.Size].
	Size      Bytes
	Estimated bool // Size may differ from the JVM's own figure

	// HasHiddenRefs is set if instances can hold references that are in no field.
	// [Source.HiddenRefs] lists those.
	HasHiddenRefs bool
	Redefinitions int // how often an agent redefined or retransformed the class
}

// IsArray reports whether the instances of c are arrays.
func (c *Class) IsArray() bool { return c.Elem != 0 }

// Package returns the package of c, or of its elements. It is empty for the
// unnamed package and for primitive arrays.
func (c *Class) Package() string {
	return c.Name[:max(0, strings.LastIndexByte(c.Name, '.'))]
}

// SimpleName returns the name of c without its package.
func (c *Class) SimpleName() string {
	return c.Name[strings.LastIndexByte(c.Name, '.')+1:]
}

// Static returns the value of the static field that c declares under name,
// or the zero Value.
func (c *Class) Static(name string) Value {
	for _, s := range c.Statics {
		if s.Name == name {
			return s.Value
		}
	}
	return Value{}
}

// Field is an instance field. The name of a field that the VM adds for its own
// use stands in angle brackets, as "<vmtarget>".
type Field struct {
	Name   string
	Type   Type
	Offset int     // from the start of the object's record
	Owner  ClassID // the declaring class; set by [NewCatalog]
}

// Static is a static field with its value. What the VM holds for a class
// outside its declared fields is named in angle brackets, as
// "<resolved_references>".
type Static struct {
	Name  string
	Value Value
}

// Method is a method with the state of its compiled code.
type Method struct {
	Name      string
	Signature string // the JVM descriptor
	Native    bool
	Abstract  bool

	Compiled bool
	Tier     int // of the compiled code: 1 to 3 are C1, 4 is C2; 0 when interpreted

	// The JIT has given up on the method, for one compiler each.
	NotC1Compilable, NotC2Compilable bool
}
