package render

import (
	"fmt"
	"reflect"
	"strconv"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
)

// The types of data whose shape is known only at run time.
var (
	fieldsType = reflect.TypeFor[analysis.Fields]()
	valueType  = reflect.TypeFor[analysis.Value]()
)

func membersOf(v reflect.Value) analysis.Fields { return as[analysis.Fields](v) }

func appendFieldsJSON(b []byte, v reflect.Value) []byte {
	b = append(b, '{')
	for _, field := range membersOf(v) {
		b = append(AppendJSON(append(appendQuoted(b, field.Name), ':'), field.Value), ',')
	}
	return closeList(b, '}')
}

// appendFieldsText appends fields as `id=7 name="x"`.
func appendFieldsText(b []byte, fields analysis.Fields) []byte {
	for i, field := range fields {
		if i > 0 {
			b = append(b, ' ')
		}
		b = appendLiteral(append(appendClean(b, field.Name), '='), field.Value)
	}
	return b
}

// appendValueText appends a value that has a cell to itself, so a string needs no quotes.
func appendValueText(b []byte, value analysis.Value) []byte {
	if text, ok := value.(string); ok {
		return appendClean(b, text)
	}
	return appendLiteral(b, value)
}

// appendLiteral appends a value of the heap. Its numbers may be ids, so they get no separators.
func appendLiteral(b []byte, value analysis.Value) []byte {
	switch value := value.(type) {
	case string:
		return appendQuoted(b, value)
	case int64:
		return strconv.AppendInt(b, value, 10)
	case heap.Bytes:
		return appendSize(b, value)
	case analysis.Fields:
		return append(appendFieldsText(append(b, '{'), value), '}')
	case []analysis.Value:
		b = append(b, '[')
		for i, element := range value {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendLiteral(b, element)
		}
		return append(b, ']')
	case fmt.Stringer:
		return appendClean(b, value.String())
	default:
		return appendClean(b, analysis.Format(value))
	}
}
