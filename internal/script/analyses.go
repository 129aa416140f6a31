package script

import (
	"context"
	"encoding"
	"fmt"
	"reflect"
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

// analyses returns the built-in analyses, named like their commands.
func (r *runner) analyses() map[string]builtin {
	return map[string]builtin{
		"info":          expose(r, analysis.Info),
		"histogram":     expose(r, analysis.Histogram),
		"classes":       expose(r, analysis.Classes),
		"methods":       expose(r, analysis.Methods),
		"dominators":    expose(r, analysis.Dominators),
		"paths":         expose(r, analysis.Paths),
		"class_paths":   expose(r, analysis.ClassPaths),
		"loaders":       expose(r, analysis.Loaders),
		"leaks":         expose(r, analysis.Leaks),
		"inspect":       expose(r, analysis.Inspect),
		"threads":       expose(r, analysis.Threads),
		"thread_locals": expose(r, analysis.ThreadLocals),
		"waste":         expose(r, analysis.Waste),
	}
}

// expose makes a function of an analysis. Its keyword arguments are the
// options' fields in snake case, and its result is the rows, as JSON has them.
func expose[O, R any](r *runner, analyze func(context.Context, *snapshot.Snapshot, O) (R, error)) builtin {
	return func(call arguments) (starlark.Value, error) {
		var options O
		if len(call.args) > 0 {
			return nil, call.errorf("its arguments are named, as in limit=10")
		}
		for _, pair := range call.kwargs {
			name, _ := starlark.AsString(pair[0])
			if err := setOption(reflect.ValueOf(&options).Elem(), name, pair[1]); err != nil {
				return nil, call.errorf("%s: %w", name, err)
			}
		}
		result, err := analyze(r.ctx, r.snap, options)
		if err != nil {
			return nil, call.errorf("%w", err)
		}
		rows, summary := render.Split(result)
		r.warnings = append(r.warnings, summary.Warnings...)
		return fromData(rows), nil
	}
}

// optionName returns the keyword for a field of an options struct: "TextLimit" is text_limit.
func optionName(field string) string {
	if field == "Class" {
		return "class_name"
	}
	var name strings.Builder
	for i, c := range field {
		if i > 0 && unicode.IsUpper(c) && unicode.IsLower(rune(field[i-1])) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(c))
	}
	return name.String()
}

func setOption(options reflect.Value, name string, value starlark.Value) error {
	var known []string
	for _, field := range reflect.VisibleFields(options.Type()) {
		if !field.IsExported() || field.Anonymous || field.Type.Kind() == reflect.Func {
			continue
		}
		if known = append(known, optionName(field.Name)); optionName(field.Name) == name {
			return assign(options.FieldByIndex(field.Index), value)
		}
	}
	return fmt.Errorf("no such argument; there are %s", strings.Join(known, ", "))
}

// assign takes an object where an address is wanted, and a limit where a page is.
func assign(field reflect.Value, value starlark.Value) error {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if page, ok := reflect.TypeAssert[*analysis.Page](field.Addr()); ok {
		return starlark.AsInt(value, &page.Limit)
	}
	text, isText := starlark.AsString(value)
	if o, ok := value.(javaObject); ok {
		text, isText = o.base().Addr.String(), true
	}
	number, isNumber := starlark.AsFloat(value)
	flag, isFlag := value.(starlark.Bool)
	switch parser, parses := reflect.TypeAssert[encoding.TextUnmarshaler](field.Addr()); {
	case isText && parses:
		return parser.UnmarshalText([]byte(text))
	case isText && field.Kind() == reflect.String:
		field.SetString(text)
	case isFlag && field.Kind() == reflect.Bool:
		field.SetBool(bool(flag))
	case isNumber && field.CanFloat():
		field.SetFloat(number)
	case field.CanInt() && !parses:
		var n int64
		err := starlark.AsInt(value, &n)
		field.SetInt(n)
		return err
	default:
		return fmt.Errorf("it does not take a %s", value.Type())
	}
	return nil
}
