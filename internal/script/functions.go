package script

import (
	"fmt"
	"regexp"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
)

// arguments is one call of a built-in function.
type arguments struct {
	name   string
	thread *starlark.Thread
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

func (a arguments) unpack(pairs ...any) error {
	return starlark.UnpackArgs(a.name, a.args, a.kwargs, pairs...)
}

func (a arguments) errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", a.name, fmt.Errorf(format, args...))
}

// builtin is the Go side of a function.
type builtin func(arguments) (starlark.Value, error)

func function(name string, body builtin) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return body(arguments{name, thread, args, kwargs})
	})
}

func functions(groups ...map[string]builtin) starlark.StringDict {
	all := starlark.StringDict{}
	for _, group := range groups {
		for name, body := range group {
			all[name] = function(name, body)
		}
	}
	return all
}

// helpers returns the functions that need no heap.
func helpers() map[string]builtin {
	return map[string]builtin{"sum": sum, "human": human, "matches": newMatcher()}
}

func sum(call arguments) (total starlark.Value, err error) {
	var numbers starlark.Iterable
	if err := call.unpack("numbers", &numbers); err != nil {
		return nil, err
	}
	total = starlark.MakeInt(0)
	for number := range starlark.Elements(numbers) {
		if total, err = starlark.Binary(syntax.PLUS, total, number); err != nil {
			return nil, err
		}
	}
	return total, nil
}

// boundedRange returns a range function that refuses more than limit numbers.
// Built-ins such as max and list pass over a range without taking a step.
func boundedRange(limit uint64) builtin {
	return func(call arguments) (starlark.Value, error) {
		numbers, err := starlark.Call(call.thread, starlark.Universe["range"], call.args, call.kwargs)
		if err == nil && uint64(starlark.Len(numbers)) > limit {
			return nil, call.errorf("more than %d steps for one object", limit)
		}
		return numbers, err
	}
}

func human(call arguments) (starlark.Value, error) {
	var size int64
	err := call.unpack("size", &size)
	return starlark.String(render.Size(heap.Bytes(size))), err
}

// newMatcher returns the function matches, which keeps the patterns that it has compiled.
func newMatcher() builtin {
	var patterns memo[*regexp.Regexp]
	return func(call arguments) (starlark.Value, error) {
		var text, pattern string
		if err := call.unpack("text", &text, "pattern", &pattern); err != nil {
			return nil, err
		}
		compiled, err := patterns.get(pattern, func() (*regexp.Regexp, error) { return regexp.Compile(pattern) })
		if err != nil {
			return nil, call.errorf("%w", err)
		}
		return starlark.Bool(compiled.MatchString(text)), nil
	}
}
