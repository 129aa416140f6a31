package analysis

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// What one unit of [InspectOptions.Contents]'s limit shows of contents that are no entries.
const (
	ElementsPerLine   = 16
	CharactersPerLine = 100
)

// InspectOptions adjusts [Inspect].
type InspectOptions struct {
	Page          // of the rows, which are several only for several classes
	Target string // an address, or a class as [heap.Catalog.Select] takes it

	// Contents pages the entries of a collection or an array. For a primitive
	// array or a text, the limit counts lines, as in [ElementsPerLine].
	Contents Page
	// Referrers, if set, lists a page of the referrers, and builds the graph if need be.
	Referrers *Page
	TextLimit int // characters of a string in a field or an entry; zero is all
}

// Inspection is all that is known of one object. What does not apply to it is absent.
type Inspection struct {
	Address heap.Addr  `json:"address"`
	Class   string     `json:"class"`
	Shallow heap.Bytes `json:"shallow"`
	Value   Value      `json:"value"` // the object in one line
	*Ownership

	Fields Fields `json:"fields"` // as [Describer.Fields], and with those that the VM adds
	// Statics are those of a class object's class, or of an instance's. The JDK's own are shown for its classes only.
	Statics Fields `json:"statics,omitempty"`
	// Targets gives the objects that the fields and then the statics refer to.
	Targets []FieldTarget `json:"targets,omitempty"`

	Contents   *ContentPage     `json:"contents,omitempty"`
	Definition *ClassDefinition `json:"definition,omitempty"` // of the class that a class object stands for
}

// FieldTarget is the object that a field refers to.
type FieldTarget struct {
	Name     string      `json:"name"`
	Static   bool        `json:"static,omitempty"`
	Address  heap.Addr   `json:"address"`
	Retained *heap.Bytes `json:"retained,omitempty"`
}

// ContentPage is a page of a collection, an array or a text. It has one of Entries, Elements, Hex and Text.
type ContentPage struct {
	Kind     string `json:"kind"` // "list", "queue", "set", "map", "array" or "text"
	Length   int    `json:"length"`
	Capacity int    `json:"capacity,omitempty"` // of a collection's table
	Offset   int    `json:"offset"`
	Shown    int    `json:"shown"`

	Entries  []ContentEntry `json:"entries,omitempty"`
	Elements []Value        `json:"elements,omitempty"` // of a primitive array
	Hex      string         `json:"hex,omitempty"`      // of a byte[]
	Text     string         `json:"text,omitempty"`     // of a string, a string builder or a char[]
}

// ContentEntry is an element, or a key with its value.
type ContentEntry struct {
	Key        Value       `json:"key"` // of a map; otherwise the position
	KeyAddress heap.Addr   `json:"key_address,omitzero"`
	Stale      bool        `json:"stale,omitempty"` // the key was held weakly, and is gone
	Value      Value       `json:"value"`
	Address    heap.Addr   `json:"address,omitzero"`
	Retained   *heap.Bytes `json:"retained,omitempty"` // of the value
}

// ClassDefinition describes a class.
type ClassDefinition struct {
	Name         string          `json:"name"`
	Supers       []string        `json:"supers"` // nearest first
	Interfaces   []string        `json:"interfaces,omitempty"`
	Loader       *Ref            `json:"loader"` // null for the boot loader
	Fields       []DeclaredField `json:"fields"` // the inherited ones first
	InstanceSize heap.Bytes      `json:"instance_size,omitzero"`

	// Its own instances, without those of subclasses.
	Count    int64       `json:"count"`
	Shallow  heap.Bytes  `json:"shallow"`
	Retained *heap.Bytes `json:"retained,omitempty"`
}

// DeclaredField is an instance field.
type DeclaredField struct {
	Name  string `json:"name"`
	Type  string `json:"type"` // a primitive type, or "object"
	Class string `json:"class"`
}

// Inspect shows one object, or each class of a name. It needs the objects
// layer, and adds what the graph knows if that exists.
func Inspect(ctx context.Context, snap *snapshot.Snapshot, options InspectOptions) (Table[Inspection], error) {
	return mapped.Guarded(func() (none Table[Inspection], err error) {
		var classes []heap.ClassID
		addr, notAddr := heap.ParseAddr(options.Target)
		if notAddr != nil { // a wrong name is reported before any index is built
			if classes, err = snap.Catalog().Select(options.Target); err != nil {
				return none, err
			}
		}
		in, err := newInspector(ctx, snap, options)
		if err != nil {
			return none, err
		}
		if notAddr == nil {
			o, ok := in.jdk.Find(addr)
			if !ok {
				return none, fmt.Errorf("no object begins at %v", addr)
			}
			return newTable(snap, []Inspection{in.inspect(o, in.classAt(o))}, options.Page), nil
		}
		from, to := options.bounds(len(classes))
		rows := []Inspection{}
		for _, id := range classes[from:to] {
			rows = append(rows, in.inspectClass(id))
		}
		return Table[Inspection]{rows, newSummary(snap, len(classes))}, ctx.Err()
	})
}

// inspector is one run of [Inspect].
type inspector struct {
	*Describer
	options InspectOptions
	objects *index.Objects
	graph   *index.Graph // may be nil
}

func newInspector(ctx context.Context, snap *snapshot.Snapshot, options InspectOptions) (*inspector, error) {
	objects, err := snap.Objects(ctx)
	if err == nil && options.Referrers != nil {
		_, err = snap.Graph(ctx)
	}
	if err != nil {
		return nil, err
	}
	return &inspector{NewDescriber(objects.Heap(), options.TextLimit), options, objects, snap.IndexedGraph()}, nil
}

// classAt returns the class that an object stands for, or [heap.NoClass].
func (in *inspector) classAt(o heap.Object) heap.ClassID {
	if in.jdk.Kind(o.Class) != jdk.KindClass {
		return heap.NoClass
	}
	return in.jdk.ClassAt(o.Addr)
}

func (in *inspector) inspectClass(id heap.ClassID) Inspection {
	if o, ok := in.jdk.Find(in.jdk.Class(id).Addr); ok {
		return in.inspect(o, id)
	}
	row := Inspection{Class: heap.ClassClass, Value: Ref{Class: heap.ClassClass, Name: in.jdk.Class(id).Name}, Definition: in.definition(id)}
	in.addStatics(&row, id)
	return row
}

func (in *inspector) inspect(o heap.Object, standsFor heap.ClassID) Inspection {
	row := Inspection{
		Address: o.Addr, Class: in.jdk.Class(o.Class).Name, Shallow: o.Size,
		Value: in.object(o, false), Fields: Fields{}, Contents: in.contents(o),
	}
	if in.graph != nil {
		row.Ownership = in.ownership(in.objects.Node(o.Addr))
	}
	for _, field := range in.jdk.Fields(o.Class) {
		if value := in.jdk.Read(o, field); value.Type != 0 { // HPROF omits those of class objects
			in.addField(&row, &row.Fields, in.fieldName(o.Class, field), value)
		}
	}
	if standsFor != heap.NoClass {
		row.Definition = in.definition(standsFor)
		in.addStatics(&row, standsFor)
	} else if !isJDKClass(row.Class) {
		in.addStatics(&row, o.Class)
	}
	return row
}

func isJDKClass(name string) bool {
	return slices.ContainsFunc([]string{"java.", "javax.", "jdk.", "sun."}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// addStatics names those of a superclass with their class, as "Entity.count".
func (in *inspector) addStatics(row *Inspection, id heap.ClassID) {
	for ancestor := range in.jdk.Ancestry(id) {
		class, prefix := in.jdk.Class(ancestor), ""
		if ancestor != id {
			if prefix = class.SimpleName() + "."; isJDKClass(class.Name) {
				return
			}
		}
		for _, static := range class.Statics {
			if !isInjected(static.Name) || row.Definition != nil && ancestor == id {
				in.addField(row, &row.Statics, prefix+static.Name, static.Value)
			}
		}
	}
}

func (in *inspector) addField(row *Inspection, fields *Fields, name string, value heap.Value) {
	*fields = append(*fields, Field{name, in.Value(value)})
	if addr := value.Addr(); addr != 0 {
		row.Targets = append(row.Targets, FieldTarget{name, fields == &row.Statics, addr, in.retainedAt(addr)})
	}
}

func (in *inspector) retainedAt(addr heap.Addr) *heap.Bytes {
	if n := in.objects.Node(addr); in.graph != nil && n != heap.NoNode {
		return new(in.graph.Retained(n))
	}
	return nil
}

func (in *inspector) definition(id heap.ClassID) *ClassDefinition {
	class, total := in.jdk.Class(id), in.objects.Totals()[id]
	d := &ClassDefinition{
		Name: class.Name, Supers: []string{}, Loader: in.refAt(class.Loader), Fields: []DeclaredField{},
		Count: total.Count, Shallow: total.Size,
	}
	for super := range in.jdk.Ancestry(class.Super) {
		d.Supers = append(d.Supers, in.jdk.Class(super).Name)
	}
	for _, implemented := range class.Interfaces {
		d.Interfaces = append(d.Interfaces, in.jdk.Class(implemented).Name)
	}
	for _, field := range in.jdk.Fields(id) {
		d.Fields = append(d.Fields, DeclaredField{field.Name, field.Type.String(), in.jdk.Class(field.Owner).Name})
	}
	if !class.IsArray() && !class.IsInterface {
		d.InstanceSize = class.Size
	}
	if in.graph != nil {
		d.Retained = new(in.graph.RetainedByClass()[id])
	}
	return d
}

func (in *inspector) contents(o heap.Object) *ContentPage {
	if chars, ok := in.jdk.Chars(o); ok {
		c := in.contentsPage("text", chars.Len(), CharactersPerLine)
		shown := chars.From(c.Offset).Prefix(c.Shown)
		c.Text, c.Shown = shown.String(), shown.Len()
		return c
	}
	if collection, ok := in.jdk.Collection(o); ok {
		return in.collectionContents(collection)
	}
	if in.jdk.Class(o.Class).IsArray() {
		return in.arrayContents(o)
	}
	return nil
}

func (in *inspector) contentsPage(kind string, length, perLine int) *ContentPage {
	page := in.options.Contents
	page.Limit = min(page.Limit, length) * perLine
	from, to := page.bounds(length)
	return &ContentPage{Kind: kind, Length: length, Offset: from, Shown: to - from}
}

// collectionContents goes by the entries that it finds, which a damaged count may not match.
func (in *inspector) collectionContents(collection jdk.Collection) *ContentPage {
	page := in.options.Contents
	c := &ContentPage{Kind: collection.Family.String(), Length: collection.Size(), Capacity: collection.Capacity(), Offset: max(0, page.Offset)}
	for e := range collection.From(c.Offset) {
		entry := in.entry(c.Offset+c.Shown, e.Value)
		if collection.Family == jdk.Map {
			entry.Key, entry.KeyAddress, entry.Stale = in.Value(reference(e.Key)), e.Key, e.Stale
		}
		c.Entries = append(c.Entries, entry)
		if c.Shown++; c.Shown == page.Limit {
			break
		}
	}
	return c
}

func (in *inspector) arrayContents(o heap.Object) *ContentPage {
	elem, perLine := in.jdk.Class(o.Class).Elem, ElementsPerLine
	if elem == heap.Ref {
		perLine = 1
	}
	c, data := in.contentsPage("array", int(o.Length), perLine), in.jdk.Elements(o)
	switch {
	case len(data) == 0: // the snapshot may omit them
		c.Shown = 0
	case elem == heap.Byte:
		c.Hex = hex.EncodeToString(data[c.Offset:][:c.Shown])
	case elem == heap.Ref:
		for i := c.Offset; i < c.Offset+c.Shown; i++ {
			c.Entries = append(c.Entries, in.entry(i, in.jdk.Element(o, i).Addr()))
		}
	default:
		for i := range c.Shown {
			c.Elements = append(c.Elements, in.Value(in.jdk.Element(o, c.Offset+i)))
		}
	}
	return c
}

func (in *inspector) entry(position int, value heap.Addr) ContentEntry {
	return ContentEntry{Key: int64(position), Value: in.Value(reference(value)), Address: value, Retained: in.retainedAt(value)}
}

func reference(addr heap.Addr) heap.Value { return heap.Value{Type: heap.Ref, Bits: uint64(addr)} }
