package script

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/snapshot"
)

// model shows one snapshot to Starlark, for the length of one question. It is
// safe for concurrent use, under a guard against memory faults.
type model struct {
	ctx      context.Context
	snap     *snapshot.Snapshot
	objects  *index.Objects
	jdk      *jdk.Reader
	describe *analysis.Describer

	selected memo[[]heap.ClassID]
	anyField memo[bool]
	derived  memo[heap.ClassSet]
	lastMap  atomic.Pointer[keyIndex]
}

func newModel(ctx context.Context, snap *snapshot.Snapshot) (*model, error) {
	objects, err := snap.Objects(ctx)
	if err != nil {
		return nil, err
	}
	return &model{
		ctx: ctx, snap: snap, objects: objects,
		jdk: jdk.New(objects.Heap()), describe: analysis.NewDescriber(objects.Heap(), 0),
	}, nil
}

// read returns the content of a field or an element. Null, a value that the
// snapshot omits and an object that it lacks are all None.
func (m *model) read(v heap.Value) starlark.Value {
	switch v.Type {
	case heap.Ref:
		return m.readAddr(v.Addr())
	case heap.Byte, heap.Short, heap.Int, heap.Long:
		return starlark.MakeInt64(v.Int())
	case heap.Double:
		return starlark.Float(v.Float())
	case heap.Float: // by way of its shortest decimal form, so that 0.1f equals 0.1
		f, _ := strconv.ParseFloat(jdk.Literal(v), 64) // which always parses
		return starlark.Float(f)
	case heap.Boolean:
		return starlark.Bool(v.Bool())
	case heap.Char:
		return starlark.String(v.Primitive().(string))
	default:
		return starlark.None
	}
}

func (m *model) readAddr(addr heap.Addr) starlark.Value {
	n := m.objects.Node(addr)
	if n == heap.NoNode {
		return starlark.None
	}
	o := m.objects.Object(n)
	if plain, ok := m.plain(o); ok {
		return plain
	}
	return m.wrap(n, o)
}

// plain returns the value of a string, a box or an enum constant.
func (m *model) plain(o heap.Object) (starlark.Value, bool) {
	switch m.jdk.Kind(o.Class) {
	case jdk.KindString:
		text, ok := m.jdk.Text(o, 0)
		return starlark.String(text), ok
	case jdk.KindBox:
		boxed, ok := m.jdk.Box(o)
		return m.read(boxed), ok
	case jdk.KindEnum:
		name, ok := m.jdk.Enum(o)
		return starlark.String(name), ok
	default:
		return nil, false
	}
}

// node returns an object as an object, even if it is a string. [heap.NoNode] is None.
func (m *model) node(n heap.Node) starlark.Value {
	if n == heap.NoNode {
		return starlark.None
	}
	return m.wrap(n, m.objects.Object(n))
}

// wrap gives an object the Starlark type that suits its class.
func (m *model) wrap(n heap.Node, o heap.Object) starlark.Value {
	base := object{m, n, o}
	if m.jdk.Class(o.Class).IsArray() {
		return &array{base}
	}
	switch contents, ok := m.jdk.Collection(o); {
	case !ok:
		return &object{m, n, o}
	case contents.Family == jdk.Map:
		return &mapping{base, contents}
	default:
		return &collection{base, contents}
	}
}

// maxNesting bounds the depth of a value in a row, and so ends a list that contains itself.
const maxNesting = 64

// export returns a Starlark value as plain data.
func (m *model) export(v starlark.Value, depth int) (analysis.Value, error) {
	switch v := v.(type) {
	case starlark.NoneType:
		return nil, nil
	case starlark.Bool:
		return bool(v), nil
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return n, nil
		}
		return v.String(), nil
	case starlark.Float:
		return float64(v), nil
	case starlark.String:
		return string(v), nil
	case javaObject:
		return m.describe.Object(v.base().Object), nil
	}
	if depth >= maxNesting {
		return nil, fmt.Errorf("a value is nested more than %d deep", maxNesting)
	}
	switch v := v.(type) {
	case starlark.IterableMapping:
		return m.exportItems(v.Items(), depth+1)
	case starlark.Iterable:
		list := []analysis.Value{}
		for element := range starlark.Elements(v) {
			value, err := m.export(element, depth+1)
			if err != nil {
				return nil, err
			}
			list = append(list, value)
		}
		return list, nil
	default:
		return nil, fmt.Errorf("a %s cannot be part of a row", v.Type())
	}
}

func (m *model) exportItems(items []starlark.Tuple, depth int) (fields analysis.Fields, err error) {
	fields = make(analysis.Fields, len(items))
	for i, item := range items {
		var isText bool
		if fields[i].Name, isText = starlark.AsString(item[0]); !isText {
			fields[i].Name = item[0].String()
		}
		if fields[i].Value, err = m.export(item[1], depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}
