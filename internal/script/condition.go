package script

import (
	"context"
	"errors"
	"fmt"
	"reflect"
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
	c.row.value = row
	c.rows++
	value, err := c.evaluator.call(c.function)
	switch {
	case errors.Is(err, errNull):
		c.undecided++
		return false, nil
	case err != nil:
		return false, c.expression.wrap(err)
	default:
		return bool(value.Truth()), nil
	}
}

// Err reports a condition that could be decided for none of its rows. Such a gate would never close.
func (c *Condition) Err() error {
	if c.rows > 0 && c.undecided == c.rows {
		return c.expression.errorf("every row lacks a value that this needs")
	}
	return nil
}

// rowNames is a row in which a name that only other rows may have is null.
type rowNames struct{ record }

func (r *rowNames) Attr(name string) (starlark.Value, error) {
	if value, found := r.member(keyName(name)); found {
		return value, nil
	}
	return nil, errNull
}
