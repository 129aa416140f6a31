package render

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Key is a field of a struct, as JSON names it.
type Key struct {
	Name string
	Type reflect.Type

	index               []int
	omitEmpty, omitZero bool
	notInText           bool
}

var keysByType sync.Map // reflect.Type to []Key

// Keys returns the keys of a struct type in order, by the rules of
// encoding/json: embedded structs lend theirs, and the outermost of a name wins.
// The caller must not modify the result.
func Keys(t reflect.Type) []Key {
	if keys, ok := keysByType.Load(t); ok {
		return keys.([]Key)
	}
	all := collectKeys(t, nil)
	keys := slices.DeleteFunc(slices.Clone(all), func(key Key) bool {
		return slices.ContainsFunc(all, func(other Key) bool {
			return other.Name == key.Name && len(other.index) < len(key.index)
		})
	})
	keysByType.Store(t, keys)
	return keys
}

func collectKeys(t reflect.Type, path []int) (keys []Key) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		index := slices.Concat(path, field.Index)
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case tag[0] == "-":
		case field.Anonymous && tag[0] == "" && inner.Kind() == reflect.Struct:
			keys = append(keys, collectKeys(inner, index)...)
		case field.IsExported():
			keys = append(keys, Key{
				Name: cmp.Or(tag[0], field.Name), Type: field.Type, index: index,
				omitEmpty: slices.Contains(tag[1:], "omitempty"),
				omitZero:  slices.Contains(tag[1:], "omitzero"),
				notInText: field.Tag.Get("text") == "-",
			})
		}
	}
	return keys
}

// FindKey returns the key of a struct type that is called name.
func FindKey(t reflect.Type, name string) (*Key, bool) {
	keys := Keys(t)
	for i := range keys {
		if keys[i].Name == name {
			return &keys[i], true
		}
	}
	return nil, false
}

// Of returns the key's field of a struct, and whether JSON would write it. The
// value is invalid where an embedded pointer on the way is nil.
func (k *Key) Of(row reflect.Value) (reflect.Value, bool) {
	v, err := row.FieldByIndexErr(k.index)
	return v, err == nil && (!k.omitZero || !v.IsZero()) && (!k.omitEmpty || !isEmpty(v))
}

func (k *Key) optional() bool { return k.omitEmpty || k.omitZero }

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0
	case reflect.Struct:
		return false
	default:
		return v.IsZero()
	}
}

// as returns v as a T, without allocating where v is addressable.
func as[T any](v reflect.Value) T {
	if v.CanAddr() {
		if p, ok := reflect.TypeAssert[*T](v.Addr()); ok {
			return *p
		}
	}
	t, _ := reflect.TypeAssert[T](v)
	return t
}
