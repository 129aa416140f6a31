package render

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"sync"

	"github.com/heapscan/heapscan/heap"
)

// An appender appends one value, of the type that it was compiled for.
type appender func(b []byte, v reflect.Value) []byte

var jsonByType sync.Map // reflect.Type to func() appender

// AppendJSON appends plain data as JSON. Unlike encoding/json it writes a nil
// list as [], NaN and the infinities as strings, and control characters as escapes.
func AppendJSON(b []byte, data any) []byte {
	switch data := data.(type) {
	case string:
		return appendQuoted(b, data)
	case int64:
		return strconv.AppendInt(b, data, 10)
	default:
		return appendAnyJSON(b, reflect.ValueOf(data))
	}
}

func appendAnyJSON(b []byte, v reflect.Value) []byte {
	if !v.IsValid() {
		return append(b, "null"...)
	}
	return jsonOf(v.Type())()(b, v)
}

// jsonOf compiles at the first use of its result, so that a type may contain itself.
func jsonOf(t reflect.Type) func() appender {
	compiled, ok := jsonByType.Load(t)
	if !ok {
		compiled, _ = jsonByType.LoadOrStore(t, sync.OnceValue(func() appender { return compileJSON(t) }))
	}
	return compiled.(func() appender)
}

func compileJSON(t reflect.Type) appender {
	if special := specialJSON(t); special != nil {
		return special
	}
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendInt(b, v.Int(), 10) }
	case zero.CanUint():
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendUint(b, v.Uint(), 10) }
	case zero.CanFloat():
		return func(b []byte, v reflect.Value) []byte { return appendFloat(b, v.Float(), t.Bits()) }
	}
	switch t.Kind() {
	case reflect.Bool:
		return func(b []byte, v reflect.Value) []byte { return strconv.AppendBool(b, v.Bool()) }
	case reflect.String:
		return func(b []byte, v reflect.Value) []byte { return appendQuoted(b, v.String()) }
	case reflect.Pointer:
		target := jsonOf(t.Elem())
		return func(b []byte, v reflect.Value) []byte {
			if v.IsNil() {
				return append(b, "null"...)
			}
			return target()(b, v.Elem())
		}
	case reflect.Interface:
		return func(b []byte, v reflect.Value) []byte { return appendAnyJSON(b, v.Elem()) }
	case reflect.Slice, reflect.Array:
		return listJSON(jsonOf(t.Elem()))
	case reflect.Map:
		return appendMapJSON
	case reflect.Struct:
		members := membersJSON(Keys(t))
		return func(b []byte, v reflect.Value) []byte { return closeList(members(append(b, '{'), v), '}') }
	default:
		panic(fmt.Sprintf("render: %v is not plain data", t))
	}
}

// specialJSON returns the appender of a type that has a form of its own, or nil.
func specialJSON(t reflect.Type) appender {
	switch {
	case t == reflect.TypeFor[heap.Addr]():
		return func(b []byte, v reflect.Value) []byte { return appendAddrJSON(b, heap.Addr(v.Uint())) }
	case t == reflect.TypeFor[heap.Strength]():
		return func(b []byte, v reflect.Value) []byte { return appendQuoted(b, heap.Strength(v.Uint()).String()) }
	case t == fieldsType:
		return appendFieldsJSON
	case t == valueType:
		return func(b []byte, v reflect.Value) []byte { return AppendJSON(b, v.Interface()) }
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface:
		return nil
	case t.Implements(reflect.TypeFor[json.Marshaler]()), t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return appendMarshaled
	}
	return nil
}

func appendAddrJSON(b []byte, addr heap.Addr) []byte { return append(addr.Append(append(b, '"')), '"') }

// appendMarshaled writes null for a value that refuses, such as a time past the year 9999.
func appendMarshaled(b []byte, v reflect.Value) []byte {
	compact, err := json.Marshal(v.Interface())
	if err != nil {
		return append(b, "null"...)
	}
	return appendClean(b, string(compact))
}

func appendFloat(b []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return append(b, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(b, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(b, `"-Infinity"`...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(b, f, 'e', -1, bits)
	default:
		return strconv.AppendFloat(b, f, 'f', -1, bits)
	}
}

func listJSON(element func() appender) appender {
	return func(b []byte, v reflect.Value) []byte {
		b = append(b, '[')
		for i, element := 0, element(); i < v.Len(); i++ {
			b = append(element(b, v.Index(i)), ',')
		}
		return closeList(b, ']')
	}
}

func appendMapJSON(b []byte, v reflect.Value) []byte {
	b = append(b, '{')
	for _, key := range SortedKeys(v) {
		b = append(appendQuoted(b, fmt.Sprint(key)), ':')
		b = append(appendAnyJSON(b, v.MapIndex(key)), ',')
	}
	return closeList(b, '}')
}

// SortedKeys returns the keys of a map in the order in which every format lists them.
func SortedKeys(m reflect.Value) []reflect.Value {
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	return keys
}

// membersJSON appends the given keys of a struct, each followed by a comma.
func membersJSON(keys []Key) appender {
	labels := make([][]byte, len(keys))
	values := make([]appender, len(keys))
	for i, key := range keys {
		labels[i], values[i] = append(appendQuoted(nil, key.Name), ':'), jsonOf(key.Type)()
	}
	return func(b []byte, row reflect.Value) []byte {
		for i := range keys {
			if v, ok := keys[i].Of(row); ok {
				b = append(values[i](append(b, labels[i]...), v), ',')
			}
		}
		return b
	}
}

// closeList ends a list or an object whose items were each followed by a comma.
func closeList(b []byte, end byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, end)
}
