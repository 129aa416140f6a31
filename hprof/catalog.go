package hprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// UndefinedClass names the class of those instances whose class the dump does
// not mention. With "[]" it names that of such arrays.
const UndefinedClass = "<undefined class>"

// The limits on the classes of a dump. They are variables for tests.
var (
	maxClasses   = 2 << 20
	maxNameBytes = 256 << 20 // of all class names together
)

// ErrTooManyClasses means that a dump is past the limits of this package.
var ErrTooManyClasses = errors.New("the dump has over 2,097,152 classes, or their names take over 256 MiB")

const (
	objectClass  = "java.lang.Object"
	unnamedClass = "unnamed_class_" // and its id
)

// cataloger makes the catalog of one dump.
type cataloger struct {
	*outline
	dump    *dump
	symbols *symbolTable
	names   map[uint64]uint64 // class id to name id

	classes  []heap.Class
	details  []classFacts
	supers   []uint64 // the id of each class's superclass
	declared []uint32 // the instance size in each class record
	byKey    map[uint64]heap.ClassID
	boot     map[string]heap.ClassID // the first class of each name that has no loader
	facts    facts
	release  release
	order    []heap.ClassID // each class after its superclass

	nameBytes int
	unnamed   int // classes that have a record but no name
	undefined int // classes that have objects but no record
}

func readCatalog(ctx context.Context, data []byte, options Options) (*heap.Catalog, error) {
	o, err := readOutline(ctx, data, options.File, false)
	if err != nil {
		return nil, err
	}
	d, number, err := o.choose(options.Dump)
	if err != nil {
		return nil, err
	}
	if len(o.loads) > 2*maxClasses { // array classes are listed twice
		return nil, ErrTooManyClasses
	}
	names, symbols := o.classNames(), o.symbolTable()
	build := func(found findings) (*heap.Catalog, *cataloger, error) {
		c := &cataloger{
			outline: o, dump: d, symbols: symbols, names: names,
			byKey: make(map[uint64]heap.ClassID, len(found.classes)), boot: map[string]heap.ClassID{},
		}
		if err := cmp.Or(c.addClasses(found.classes), c.addUndefined(found.examples)); err != nil {
			return nil, nil, err
		}
		c.facts.Producer = c.producer(found.hasClassRoots)
		return c.finish(heap.Info{Format: "hprof", Taken: o.taken, Dump: number, Dumps: len(o.dumps)}), c, nil
	}
	// HotSpot puts every class record first. The rest of the heap is searched only if some are missing.
	catalog, c, err := build(findings{classes: o.leadingClasses(d)})
	if err != nil || c.isComplete() {
		return catalog, err
	}
	found, err := c.survey(ctx, catalog)
	if err != nil {
		return nil, err
	}
	catalog, _, err = build(found)
	return catalog, err
}

// isComplete reports whether every class that can have objects has been read.
func (c *cataloger) isComplete() bool {
	for key := range c.names {
		if _, ok := c.byKey[key]; !ok {
			return false
		}
	}
	return len(c.byKey) > 0 && c.unnamed == 0 && c.facts.Producer == byHotSpot
}

// add appends a class that has no record yet.
func (c *cataloger) add(name string, key uint64, loader heap.Addr) heap.ClassID {
	id := heap.ClassID(len(c.classes))
	c.classes = append(c.classes, heap.Class{Name: name, Key: key, Loader: loader, Elem: elementType(name)})
	c.details, c.supers, c.declared = append(c.details, classFacts{}), append(c.supers, 0), append(c.declared, 0)
	c.nameBytes += len(name)
	if key != 0 {
		c.byKey[key] = id
	}
	if loader == 0 && c.bootClass(name) == heap.NoClass {
		c.boot[name] = id
	}
	return id
}

func (c *cataloger) tooMany() bool { return len(c.classes) >= maxClasses || c.nameBytes > maxNameBytes }

func elementType(className string) heap.Type {
	element, isArray := strings.CutSuffix(className, "[]")
	if !isArray {
		return 0
	}
	for t := heap.Boolean; t <= heap.Long; t++ {
		if element == t.String() {
			return t
		}
	}
	return heap.Ref
}

func (c *cataloger) className(key uint64) string {
	if id, ok := c.names[key]; ok {
		if b := c.symbols.records.find(id); len(b) > 0 {
			return heap.JavaName(heap.SymbolText(b))
		}
	}
	return fmt.Sprintf("%s%#x", unnamedClass, key)
}

// addClasses reads class records. Of several with one id, the first counts.
func (c *cataloger) addClasses(places []heap.Place) error {
	c.classes = slices.Grow(c.classes, len(places)+len(c.facts.Arrays))
	for _, at := range places {
		key := c.ids.id(c.data[at+1:])
		if _, known := c.byKey[key]; known || key == 0 {
			continue
		}
		if c.tooMany() {
			return ErrTooManyClasses
		}
		c.readClass(key, at)
	}
	return nil
}

func (c *cataloger) readClass(key uint64, at heap.Place) {
	b, w := c.data[at:], c.ids
	ref := func(i int) uint64 { return w.id(b[w.afterTrace()+i*int(w):]) }
	id := c.add(c.className(key), key, heap.Addr(ref(1)))
	c.details[id].Place, c.supers[id], c.declared[id] = at, ref(0), be32(b[w.constantsAt()-4:])
	class := &c.classes[id]
	class.Addr = heap.Addr(key)
	if strings.HasPrefix(class.Name, unnamedClass) {
		c.unnamed++
	}

	encoding := heap.Encoding{BigEndian: true, RefWidth: int(w)}
	w.walkClass(b, func(list int, entry []byte) {
		switch list {
		case listConstants:
			if value := encoding.Value(entry, 3, heap.Type(entry[2])); value.Addr() != 0 {
				class.Statics = append(class.Statics, heap.Static{Name: "<constant>", Value: value})
			}
		case listStatics:
			value := encoding.Value(entry, int(w)+1, heap.Type(entry[w]))
			class.Statics = append(class.Statics, heap.Static{Name: c.symbols.name(w.id(entry)), Value: value})
		case listFields:
			field := heap.Field{Name: c.symbols.name(w.id(entry)), Type: heap.Type(entry[w]), Offset: w.valuesAt() + class.InheritedAt}
			class.Fields = append(class.Fields, field)
			class.InheritedAt += w.width(entry[w])
		}
	})
	for i, name := range []string{"<signers>", "<protection_domain>"} {
		if addr := ref(2 + i); addr != 0 {
			class.Statics = append(class.Statics, heap.Static{Name: name, Value: heap.Value{Type: heap.Ref, Bits: addr}})
		}
	}
}

// addUndefined makes a class for each example object whose class has no record.
func (c *cataloger) addUndefined(examples []heap.Place) error {
	for _, at := range examples {
		key, length := c.ids.classOf(c.data[at:])
		id, known := c.byKey[key]
		if !known {
			if c.tooMany() {
				return ErrTooManyClasses
			}
			id = c.add(c.className(key), key, 0)
			c.undefined++
			c.details[id].Length = length
		}
		if class := &c.classes[id]; c.data[at] == subObjectArray && !class.IsArray() && (!known || strings.HasPrefix(class.Name, unnamedClass)) {
			class.Name, class.Elem = class.Name+"[]", heap.Ref
		}
	}
	return nil
}

// bootClass is [heap.Catalog.BootClass] before there is a catalog.
func (c *cataloger) bootClass(name string) heap.ClassID {
	if id, ok := c.boot[name]; ok {
		return id
	}
	return heap.NoClass
}

// require returns a boot class, which it makes if the dump lacks it.
func (c *cataloger) require(name string) heap.ClassID {
	if id := c.bootClass(name); id != heap.NoClass {
		return id
	}
	return c.add(name, 0, 0)
}

func (c *cataloger) addRequired() {
	c.facts.IDWidth = uint32(c.ids)
	c.facts.ClassClass = c.require(heap.ClassClass)
	for t := heap.Boolean; t <= heap.Long; t++ {
		c.facts.Arrays[t] = c.require(t.String() + "[]")
	}
	c.facts.Undefined, c.facts.Arrays[heap.Ref] = c.add(UndefinedClass, 0, 0), c.add(UndefinedClass+"[]", 0, 0)
	c.facts.StackChunk = heap.NoClass
}

// link resolves superclasses, and returns how many are missing.
func (c *cataloger) link() (orphans int) {
	object := c.bootClass(objectClass)
	for id := range c.classes {
		class := &c.classes[id]
		super, known := c.byKey[c.supers[id]]
		switch {
		case class.IsArray():
			class.Super, class.Fields, class.InheritedAt = object, nil, 0
			class.ElementsAt = c.ids.primitivesAt()
			if class.Elem == heap.Ref {
				class.ElementsAt = c.ids.valuesAt()
			}
		case known:
			class.Super = super
		case heap.ClassID(id) == object:
			class.Super = heap.NoClass
		default:
			class.Super = object
			if c.supers[id] != 0 {
				orphans++
			}
		}
	}
	return orphans
}

func (c *cataloger) finish(info heap.Info) *heap.Catalog {
	c.addRequired()
	warnings := c.warnings(c.dump)
	if orphans := c.link(); orphans > 0 && !c.dump.open {
		warnings = append(warnings, heap.Damagef(
			"the dump lacks the superclass of %d classes, so their inherited fields are missing", orphans))
	}
	if c.unnamed > 0 {
		warnings = append(warnings, heap.Damagef(
			"the dump lacks the names of %d classes, which are listed as %sADDRESS", c.unnamed, unnamedClass))
	}
	if c.undefined > 0 {
		warnings = append(warnings, heap.Warnf(
			"the dump has objects of %d classes that it does not describe; their fields are unknown", c.undefined))
	}
	if c.dump.open {
		c.facts.Cut = 1
	}
	c.release = c.findRelease()
	if c.release == 8 {
		c.bracketInitLocks()
	}
	if c.listsFieldsBackward() {
		c.reverseFields()
	}
	info.Producer, info.Version = c.facts.Producer.String(), c.jdkVersion()
	catalog := heap.NewCatalog(info, c.classes, warnings)
	c.setSizes(catalog)
	catalog.State = encodeState(c.facts, c.details, c.dump.spans)
	return catalog
}
