package script

import (
	"context"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/snapshot"
)

// Compiler turns expressions about the instances of a class into functions for
// package analysis. Those are safe for concurrent use, skip an object where they
// meet a null, and fail once the compiler's context has ended.
type Compiler struct {
	// MaxSteps bounds the work for one object, unless it is zero. Set it before compiling.
	MaxSteps uint64

	model   *model
	subject string        // the classes, in words
	classes heap.ClassSet // nil for objects of any class
}

// NewCompiler returns a compiler for the class of a selection. It builds the objects layer.
func NewCompiler(ctx context.Context, snap *snapshot.Snapshot, selection analysis.Selection) (*Compiler, error) {
	classes, err := snap.Catalog().SelectSet(selection.Class, selection.Exact)
	if err != nil {
		return nil, err
	}
	m, err := newModel(ctx, snap)
	return &Compiler{model: m, subject: selection.Class, classes: classes}, err
}

// Where compiles a filter.
func (c *Compiler) Where(source string) (analysis.Expr[bool], error) {
	p, err := c.compile(source)
	if err != nil {
		return nil, err
	}
	shortcut := compileShortcut(p.tree, c.model.jdk.Heap, c.classes)
	return func(n heap.Node, o heap.Object) (bool, error) {
		if answer := shortcut(o.Class, o.Record); answer != unknown {
			return answer == yes, nil
		}
		value, err := p.eval(n, o)
		return err == nil && bool(value.Truth()), err
	}, nil
}

// Value compiles an expression whose result is plain data.
func (c *Compiler) Value(source string) (analysis.Expr[analysis.Value], error) {
	p, err := c.compile(source)
	if err != nil {
		return nil, err
	}
	return func(n heap.Node, o heap.Object) (analysis.Value, error) {
		value, err := p.eval(n, o)
		if err != nil {
			return nil, err
		}
		data, err := c.model.export(value, 0)
		if err != nil {
			return nil, p.wrap(err)
		}
		return data, nil
	}, nil
}

// Select compiles columns, written as "EXPR, NAME=EXPR". One without a name is called by its text.
func (c *Compiler) Select(source string) (analysis.Expr[analysis.Fields], error) {
	columns, err := splitColumns(source)
	if err != nil {
		return nil, err
	}
	values := make([]analysis.Expr[analysis.Value], len(columns))
	for i, column := range columns {
		if values[i], err = c.Value(column.source); err != nil {
			return nil, err
		}
	}
	return func(n heap.Node, o heap.Object) (fields analysis.Fields, err error) {
		fields = make(analysis.Fields, len(columns))
		for i := 0; i < len(fields) && err == nil; i++ {
			fields[i].Name = columns[i].name
			fields[i].Value, err = values[i](n, o)
		}
		return fields, err
	}, nil
}

type selected struct{ name, source string }

// splitColumns parses a list of columns as the arguments of a call.
func splitColumns(source string) (columns []selected, err error) {
	whole := &expression{source: source}
	text := []rune("f(" + strings.NewReplacer("\r", " ", "\n", " ").Replace(source) + ")")
	tree, err := whole.parse(string(text))
	if err != nil {
		return nil, err
	}
	call, ok := tree.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return nil, whole.errorf("this is not a list of expressions")
	}
	for i, arg := range call.Args {
		end := call.Rparen
		if i+1 < len(call.Args) {
			end = syntax.Start(call.Args[i+1])
		}
		from := func(x syntax.Expr) string {
			return strings.TrimRight(string(text[syntax.Start(x).Col-1:end.Col-1]), ", \t")
		}
		column := selected{from(arg), from(arg)}
		if named, ok := arg.(*syntax.BinaryExpr); ok && named.Op == syntax.EQ {
			column = selected{named.X.(*syntax.Ident).Name, from(named.Y)}
		}
		if slices.ContainsFunc(columns, func(c selected) bool { return c.name == column.name }) {
			return nil, whole.errorf("two columns are called %s", column.name)
		}
		columns = append(columns, column)
	}
	return columns, nil
}
