package script

import (
	"encoding"
	"fmt"
	"reflect"
	"strings"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

// fromData returns the plain data of a result as Starlark sees it, which is as JSON shows it.
func fromData(v reflect.Value) starlark.Value {
	switch {
	case !v.IsValid():
		return starlark.None
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		return fromData(v.Elem())
	case v.Type() == reflect.TypeFor[analysis.Fields]():
		return record{v}
	case v.Type().NumMethod() > 0:
		if text, ok := dataText(v.Interface()); ok {
			return starlark.String(text)
		}
	}
	switch {
	case v.CanInt():
		return starlark.MakeInt64(v.Int())
	case v.CanUint():
		return starlark.MakeUint64(v.Uint())
	case v.CanFloat():
		return starlark.Float(v.Float())
	}
	switch v.Kind() {
	case reflect.Bool:
		return starlark.Bool(v.Bool())
	case reflect.String:
		return starlark.String(v.String())
	case reflect.Struct:
		return record{v}
	case reflect.Map:
		dict := starlark.NewDict(v.Len())
		for _, key := range render.SortedKeys(v) {
			_ = dict.SetKey(starlark.String(fmt.Sprint(key)), fromData(v.MapIndex(key))) // a string is hashable
		}
		return dict
	default:
		elements := make([]starlark.Value, v.Len())
		for i := range elements {
			elements[i] = fromData(v.Index(i))
		}
		return starlark.NewList(elements)
	}
}

// dataText returns the text of data that JSON shows as a string of its own making.
func dataText(data any) (string, bool) {
	switch data := data.(type) {
	case heap.Warning:
		return data.Message, true
	case encoding.TextMarshaler:
		text, err := data.MarshalText()
		return string(text), err == nil
	}
	return "", false
}

// record is a struct or an [analysis.Fields]. Its keys are both attributes and indexes.
type record struct{ value reflect.Value }

var (
	_ starlark.HasAttrs        = record{}
	_ starlark.IterableMapping = record{}
)

// keyName undoes the spellings that the compiler gives a name.
func keyName(name string) string {
	if name = strings.TrimPrefix(name, wholePrefix); name == className {
		return "class"
	}
	return name
}

func (r record) String() string      { return string(render.AppendJSON(nil, r.value.Interface())) }
func (record) Type() string          { return "row" }
func (record) Freeze()               {}
func (record) Truth() starlark.Bool  { return true }
func (record) Hash() (uint32, error) { return 0, fmt.Errorf("unhashable type: row") }

func (r record) member(name string) (starlark.Value, bool) {
	if r.value.Kind() != reflect.Struct {
		value, found := r.value.Interface().(analysis.Fields).Get(name)
		return fromData(reflect.ValueOf(value)), found
	}
	key, found := render.FindKey(r.value.Type(), name)
	if !found {
		return nil, false
	}
	value, _ := key.Of(r.value)
	return fromData(value), true
}

func (r record) Attr(name string) (starlark.Value, error) {
	if value, found := r.member(keyName(name)); found {
		return value, nil
	}
	return nil, fmt.Errorf("the row has no key %s; it has %s", keyName(name), strings.Join(r.AttrNames(), ", "))
}

func (r record) AttrNames() (names []string) {
	if r.value.Kind() != reflect.Struct {
		for _, field := range r.value.Interface().(analysis.Fields) {
			names = append(names, field.Name)
		}
		return names
	}
	for _, key := range render.Keys(r.value.Type()) {
		names = append(names, key.Name)
	}
	return names
}

func (r record) Get(key starlark.Value) (starlark.Value, bool, error) {
	name, _ := starlark.AsString(key)
	value, found := r.member(name)
	return value, found, nil
}

// presentKeys leaves out the keys that JSON would.
func (r record) presentKeys() (names []string) {
	if r.value.Kind() != reflect.Struct {
		return r.AttrNames()
	}
	for _, key := range render.Keys(r.value.Type()) {
		if _, present := key.Of(r.value); present {
			names = append(names, key.Name)
		}
	}
	return names
}

func (r record) Items() (items []starlark.Tuple) {
	for _, name := range r.presentKeys() {
		value, _ := r.member(name)
		items = append(items, starlark.Tuple{starlark.String(name), value})
	}
	return items
}

func (r record) Iterate() starlark.Iterator {
	var names starlark.Tuple
	for _, name := range r.presentKeys() {
		names = append(names, starlark.String(name))
	}
	return names.Iterate()
}
