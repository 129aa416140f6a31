package script

import (
	"errors"
	"fmt"
	"maps"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
)

// objectFunctions returns the functions of an object that need no graph.
func (m *model) objectFunctions() map[string]builtin {
	return map[string]builtin{
		"address":    ofObject(func(o *object) starlark.Value { return starlark.String(o.Addr.String()) }),
		"class_name": ofObject(func(o *object) starlark.Value { return starlark.String(o.className()) }),
		"class_of":   ofObject(func(o *object) starlark.Value { return m.at(m.jdk.Class(o.Class).Addr) }),
		"loader":     ofObject(func(o *object) starlark.Value { return m.at(m.jdk.Class(m.classFor(o)).Loader) }),
		"size":       m.size,
		"value":      m.value,
		"fields":     m.fields,
		"is_a":       m.isA,
	}
}

// functionsOfObjects returns all the functions whose first argument is an
// object. In an expression that argument may be left out, for self.
func (m *model) functionsOfObjects() map[string]builtin {
	all := m.objectFunctions()
	maps.Copy(all, m.graphFunctions())
	return all
}

// callOf returns node if it is a call of one of the functions.
func callOf(node syntax.Node, functions map[string]builtin) (*syntax.CallExpr, bool) {
	call, ok := node.(*syntax.CallExpr)
	if !ok {
		return nil, false
	}
	id, free := freeName(call.Fn)
	return call, free && functions[id.Name] != nil
}

// heapFunctions returns the functions that find their own way into the heap.
func (m *model) heapFunctions() map[string]builtin {
	return map[string]builtin{"statics": m.statics, "object": m.object, "has_class": m.hasClass}
}

// objectArg is an argument that must be an object.
type objectArg struct{ *object }

func (a *objectArg) Unpack(v starlark.Value) error {
	switch v := v.(type) {
	case javaObject:
		a.object = v.base()
		return nil
	case starlark.String, starlark.Int, starlark.Float, starlark.Bool:
		return fmt.Errorf(`got %s, want an object; pass a field itself, as in size(x.name), or use objects(list) or object("0x...")`, v.Type())
	default:
		return fmt.Errorf("got %s, want an object", v.Type())
	}
}

func ofObject(get func(*object) starlark.Value) builtin {
	return func(call arguments) (starlark.Value, error) {
		var o objectArg
		if err := call.unpack("object", &o); err != nil {
			return nil, err
		}
		return get(o.object), nil
	}
}

func (m *model) at(addr heap.Addr) starlark.Value { return m.node(m.objects.Node(addr)) }

// classFor returns the class that a class object stands for, and the class of any other object.
func (m *model) classFor(o *object) heap.ClassID {
	if m.jdk.Kind(o.Class) == jdk.KindClass {
		if class := m.jdk.ClassAt(o.Addr); class != heap.NoClass {
			return class
		}
	}
	return o.Class
}

// onlySet returns the call's one argument, if that is a set of objects.
func (a arguments) onlySet() (*objectSet, bool) {
	if len(a.args) != 1 || len(a.kwargs) != 0 {
		return nil, false
	}
	set, ok := a.args[0].(*objectSet)
	return set, ok
}

func (m *model) size(call arguments) (starlark.Value, error) {
	if set, ok := call.onlySet(); ok {
		size, err := set.size()
		return starlark.MakeInt64(int64(size)), err
	}
	var o objectArg
	if err := call.unpack("object", &o); err != nil {
		return nil, err
	}
	return starlark.MakeInt64(int64(o.Size)), nil
}

// value also reads what a field would not: a builder's or a char array's text, and a class's name.
func (m *model) value(call arguments) (starlark.Value, error) {
	var v starlark.Value
	if err := call.unpack("object", &v); err != nil {
		return nil, err
	}
	o, ok := v.(javaObject)
	if !ok {
		return v, nil
	}
	if plain, ok := m.plain(o.base().Object); ok {
		return plain, nil
	}
	if text, ok := m.jdk.Text(o.base().Object, 0); ok {
		return starlark.String(text), nil
	}
	if name, ok := m.jdk.ClassName(o.base().Object); ok {
		return starlark.String(name), nil
	}
	return v, nil
}

func (m *model) fields(call arguments) (starlark.Value, error) {
	var holder hasFields
	if err := call.unpack("object", &holder); err != nil {
		return nil, err
	}
	dict := new(starlark.Dict)
	for _, name := range holder.AttrNames() {
		value, _ := holder.field(name)
		_ = dict.SetKey(starlark.String(name), m.read(value)) // a string is hashable
	}
	return dict, nil
}

// isA is instanceof, so it is false for null.
func (m *model) isA(call arguments) (starlark.Value, error) {
	var v starlark.Value
	var name string
	if err := call.unpack("object", &v, "class_name", &name); err != nil || v == starlark.None {
		return starlark.False, err
	}
	var o objectArg
	if err := o.Unpack(v); err != nil {
		return nil, call.errorf("%w", err)
	}
	classes, err := m.subtypes(name)
	if err != nil {
		return nil, call.errorf("%w", err)
	}
	return starlark.Bool(classes[o.Class]), nil
}

func (m *model) statics(call arguments) (starlark.Value, error) {
	var class starlark.Value
	if err := call.unpack("class_name", &class); err != nil {
		return nil, err
	}
	switch ids, err := m.selectClasses(class); {
	case err != nil:
		return nil, call.errorf("%w", err)
	case len(ids) > 1:
		return nil, call.errorf("%v selects %d classes; pass the address of one, from classes()", class, len(ids))
	default:
		return statics{m, ids[0]}, nil
	}
}

func (m *model) hasClass(call arguments) (starlark.Value, error) {
	var name string
	if err := call.unpack("class_name", &name); err != nil {
		return nil, err
	}
	_, err := m.selectClasses(starlark.String(name))
	if missing, ok := errors.AsType[*heap.NoClassError](err); ok && !missing.Ambiguous {
		return starlark.False, nil
	}
	return starlark.True, err
}

// selectClasses takes a class object, or a name as --class does.
func (m *model) selectClasses(class starlark.Value) ([]heap.ClassID, error) {
	if o, ok := class.(*object); ok && m.jdk.ClassAt(o.Addr) != heap.NoClass {
		return []heap.ClassID{m.jdk.ClassAt(o.Addr)}, nil
	}
	name, ok := starlark.AsString(class)
	if !ok {
		return nil, fmt.Errorf("got %s, want a class or its name", class.Type())
	}
	return m.selected.get(name, func() ([]heap.ClassID, error) { return m.jdk.Select(name) })
}

func (m *model) subtypes(name string) (heap.ClassSet, error) {
	return m.derived.get(name, func() (heap.ClassSet, error) { return m.jdk.SelectSet(name, false) })
}

func (m *model) object(call arguments) (starlark.Value, error) {
	var text string
	if err := call.unpack("address", &text); err != nil {
		return nil, err
	}
	addr, err := heap.ParseAddr(text)
	if err != nil {
		return nil, call.errorf("%w", err)
	}
	return m.at(addr), nil
}
