package heap

import (
	"iter"
	"slices"
	"sync"
	"sync/atomic"
)

// Catalog is all that is known of a snapshot before its objects are read. The
// index stores it, so that an indexed query does not work it out again.
//
// A Catalog does not change once its source is open, and is safe for
// concurrent use. Slices that its methods return must not be modified.
type Catalog struct {
	Info     Info
	Classes  []Class // indexed by [ClassID]
	Warnings []Warning
	// State is the source's own: what else it needs to reopen from this catalog.
	State []byte

	fields  []atomic.Pointer[fieldTable]
	byName  func() map[string][]ClassID
	byAddr  func() map[Addr]ClassID
	derived func() [][]ClassID
}

type fieldTable struct {
	all    []Field
	byName map[string]int
}

// MaxClassDepth bounds a chain of superclasses.
const MaxClassDepth = 4096

// NewCatalog takes over classes. A superclass that is unknown, closes a cycle
// or lies past [MaxClassDepth] is cut off, with a warning.
func NewCatalog(info Info, classes []Class, warnings []Warning) *Catalog {
	c := &Catalog{Info: info, Classes: classes, Warnings: warnings}
	c.fields = make([]atomic.Pointer[fieldTable], len(classes))
	c.byName = sync.OnceValue(c.indexNames)
	c.byAddr = sync.OnceValue(c.indexAddrs)
	c.derived = sync.OnceValue(c.indexSubtypes)
	for id := range classes {
		for i := range classes[id].Fields {
			classes[id].Fields[i].Owner = ClassID(id)
		}
	}
	c.cutBadAncestry()
	return c
}

func (c *Catalog) cutBadAncestry() {
	const onChain = -1
	depth := make([]int32, len(c.Classes)) // zero until the class is checked
	var chain []ClassID
	var cut []string
	for start := range c.Classes {
		chain = chain[:0]
		for id := ClassID(start); int(id) < len(depth) && depth[id] == 0; id = c.Classes[id].Super {
			depth[id] = onChain
			chain = append(chain, id)
		}
		for _, id := range slices.Backward(chain) {
			class := &c.Classes[id]
			depth[id] = 1
			switch super := class.Super; {
			case super == NoClass:
			case int(super) >= len(depth) || super == id || depth[super] == onChain || depth[super] >= MaxClassDepth:
				class.Super, cut = NoClass, append(cut, class.Name)
			default:
				depth[id] += depth[super]
			}
		}
	}
	if len(cut) > 0 {
		c.Warnings = append(c.Warnings, Damagef(
			"%s is its own ancestor or has an impossible superclass, so its inherited fields are missing (classes affected: %d)",
			cut[0], len(cut)))
	}
}

// Class returns the class with the given number.
func (c *Catalog) Class(id ClassID) *Class { return &c.Classes[id] }

// Ancestry yields id and then each of its superclasses.
func (c *Catalog) Ancestry(id ClassID) iter.Seq[ClassID] {
	return func(yield func(ClassID) bool) {
		for id := id; id != NoClass && yield(id); {
			id = c.Classes[id].Super
		}
	}
}

// Extends reports whether the class id or one of its superclasses is called name.
func (c *Catalog) Extends(id ClassID, name string) bool {
	for ancestor := range c.Ancestry(id) {
		if c.Classes[ancestor].Name == name {
			return true
		}
	}
	return false
}

// Fields returns every instance field of a class, those of its furthest
// ancestor first, with their offsets in a record of this class.
func (c *Catalog) Fields(id ClassID) []Field { return c.fieldTable(id).all }

// Field finds an instance field in constant time. Where a subclass reuses a
// name, its own field wins, as in Java.
func (c *Catalog) Field(id ClassID, name string) (Field, bool) {
	table := c.fieldTable(id)
	if i, ok := table.byName[name]; ok {
		return table.all[i], true
	}
	return Field{}, false
}

// RawFields yields the fields of [Catalog.Fields] in reverse, and keeps no
// table. It is for passes over every class.
func (c *Catalog) RawFields(id ClassID) iter.Seq[Field] {
	return func(yield func(Field) bool) {
		shift := 0
		for ancestor := range c.Ancestry(id) {
			class := &c.Classes[ancestor]
			for _, field := range slices.Backward(class.Fields) {
				field.Offset += shift
				if !yield(field) {
					return
				}
			}
			shift += class.InheritedAt
		}
	}
}

func (c *Catalog) fieldTable(id ClassID) *fieldTable {
	if table := c.fields[id].Load(); table != nil {
		return table
	}
	all := slices.Collect(c.RawFields(id))
	slices.Reverse(all)
	table := &fieldTable{all: all, byName: make(map[string]int, len(all))}
	for i, field := range all {
		table.byName[field.Name] = i
	}
	c.fields[id].Store(table)
	return table
}

// Named returns the classes called name, one for each loader that defines it.
func (c *Catalog) Named(name string) []ClassID { return c.byName()[name] }

// BootClass returns the boot loader's class called name, or [NoClass].
func (c *Catalog) BootClass(name string) ClassID {
	for _, id := range c.Named(name) {
		if c.Classes[id].Loader == 0 {
			return id
		}
	}
	return NoClass
}

// ClassAt returns the class whose class object is at addr, or [NoClass].
func (c *Catalog) ClassAt(addr Addr) ClassID {
	if id, ok := c.byAddr()[addr]; ok {
		return id
	}
	return NoClass
}

func (c *Catalog) indexNames() map[string][]ClassID {
	byName := make(map[string][]ClassID, len(c.Classes))
	for id := range c.Classes {
		name := c.Classes[id].Name
		byName[name] = append(byName[name], ClassID(id))
	}
	return byName
}

func (c *Catalog) indexAddrs() map[Addr]ClassID {
	byAddr := make(map[Addr]ClassID, len(c.Classes))
	for id := len(c.Classes) - 1; id >= 0; id-- {
		if addr := c.Classes[id].Addr; addr != 0 {
			byAddr[addr] = ClassID(id)
		}
	}
	return byAddr
}
