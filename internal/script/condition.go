package script

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/heapscan/heapscan/internal/render"
)

// Condition is an expression over the rows of a result, with a row's keys as names.
// It is for one goroutine.
type Condition struct {
	expression *expression
	function   starlark.Value
	evaluator  evaluator
	row        rowNames

	rows, undecided int64
}

// NewCondition compiles a condition for rows of the given type. A name that is no key of it is an error.
func NewCondition(ctx context.Context, source string, row reflect.Type) (*Condition, error) {
	e, err := parseExpression(source)
	if err != nil {
		return nil, err
	}
	known := func(name string) bool { return !starlark.Universe.Has(name) && javaWords[name] == "" }
	globals := functions(helpers())
	var keys []string
	if row.Kind() == reflect.Struct {
		known = func(name string) bool { _, ok := render.FindKey(row, keyName(name)); return ok }
		keys = record{reflect.Zero(row)}.AttrNames()
	}
	err = e.bindNames(globals, known, func(name string) error {
		return fmt.Errorf("the rows have no key %s; they have %s", keyName(name), strings.Join(keys, ", "))
	})
	if err != nil {
		return nil, err
	}
	c := &Condition{expression: e}
	c.evaluator = evaluator{thread: newThread(ctx, 0), args: starlark.Tuple{&c.row.record, &c.row}}
	c.function, err = e.compile(globals)
	return c, err
}

// Holds evaluates the condition for a row. It does not hold where it meets a null or an absent key.
func (c *Condition) Holds(row reflect.Value) (bool, error) {
	c.row.value, c.row.missed = row, ""
	c.rows++
	value, err := c.evaluator.call(c.function)
	switch {
	case err != nil && !errors.Is(err, errNull):
		return false, c.expression.wrap(err)
	case err == nil && bool(value.Truth()):
		return true, nil
	case c.row.missed != "" && (err != nil || !strings.Contains(c.expression.source, "None")):
		c.undecided++
	}
	return false, nil
}

// Err reports a condition that needed a key which every row lacked, such as an
// optional column that was not asked for. Such a gate could never close.
func (c *Condition) Err() error {
	if c.rows > 0 && c.undecided == c.rows {
		return c.expression.errorf("no row has the key %s; does it need a flag?", c.row.missed)
	}
	return nil
}

// rowNames is a row in which a name that only other rows may have is null.
type rowNames struct {
	record
	missed string // the last key that was read and is absent
}

func (r *rowNames) Attr(name string) (starlark.Value, error) {
	value, found := r.member(keyName(name))
	if !found || value == starlark.None && r.value.Kind() == reflect.Struct && !slices.Contains(r.presentKeys(), keyName(name)) {
		r.missed = keyName(name)
	}
	if !found {
		return starlark.None, nil
	}
	return value, nil
}
