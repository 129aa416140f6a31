package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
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
	subject string // the classes, in words
	classes heap.ClassSet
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

// program is a compiled expression about objects.
type program struct {
	*expression
	function starlark.Value
	model    *model
	usesSelf bool
	workers  sync.Pool // of *worker
}

type worker struct {
	evaluator
	names objectNames
}

func (c *Compiler) compile(source string) (*program, error) {
	e, err := parseExpression(source)
	if err != nil {
		return nil, err
	}
	m := c.model
	ofSelf := m.objectFunctions()
	maps.Copy(ofSelf, m.graphFunctions())
	globals := functions(helpers(), m.heapFunctions(), ofSelf)
	names := c.fieldNames()
	err = e.bindNames(globals, func(name string) bool { return slices.Contains(names, name) },
		func(name string) error { return noField(c.subject, keyName(name), names) })
	if err != nil {
		return nil, err
	}
	p := &program{expression: e, model: m}
	p.bindSelf(ofSelf)
	p.workers.New = func() any {
		w := &worker{}
		w.evaluator = evaluator{thread: newThread(m.ctx, c.MaxSteps), args: starlark.Tuple{starlark.None, &w.names}}
		return w
	}
	if p.function, err = e.compile(globals); err != nil {
		return nil, err
	}
	if e.calls(m.graphFunctions()) { // built now, since its work is parallel too
		_, err = m.graph()
	}
	return p, err
}

// fieldNames returns the fields that some of the classes have.
func (c *Compiler) fieldNames() (names []string) {
	seen := map[string]bool{}
	for class := range c.classes.IDs() {
		for _, name := range fieldNames(c.model.jdk.Catalog, class) {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return names
}

// plainSelf is the attribute of [objectNames] that reads self as a field would be read.
const plainSelf = "_plain_" + selfName

// bindSelf passes self to a function of an object that has no argument. Elsewhere,
// unless a field of it is read, a self that is a string, a box or an enum is its value.
func (p *program) bindSelf(ofSelf map[string]builtin) {
	asObject := map[syntax.Node]bool{}
	syntax.Walk(p.tree, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.DotExpr:
			asObject[node.X] = true
		case *syntax.IndexExpr:
			asObject[node.X] = true
		case *syntax.CallExpr:
			if id, ok := freeName(node.Fn); !ok || ofSelf[id.Name] == nil {
				break
			}
			if p.usesSelf = true; len(node.Args) == 0 {
				p.insert(node.Rparen, selfName)
			} else {
				asObject[node.Args[0]] = true
			}
		case *syntax.Ident:
			if _, free := freeName(node); free && node.Name == selfName {
				if p.usesSelf = true; !asObject[node] {
					p.insert(node.NamePos, namesName+"."+strings.TrimSuffix(plainSelf, selfName))
				}
			}
		}
		return true
	})
}

func (p *program) eval(n heap.Node, o heap.Object) (starlark.Value, error) {
	w := p.workers.Get().(*worker)
	if w.names.object = (object{p.model, n, o}); p.usesSelf {
		w.args[0] = p.model.wrap(n, o)
	}
	value, err := w.call(p.function)
	switch {
	case errors.Is(err, errNull):
		err = analysis.ErrSkip
	case err != nil: // the worker is dropped, since its thread may be cancelled
		return nil, cmp.Or(p.model.ctx.Err(), p.wrap(fmt.Errorf("%w (at %v)", err, o.Addr)))
	}
	p.workers.Put(w)
	return value, err
}

// objectNames is an object in which a field that only other classes have is null.
type objectNames struct{ object }

func (o *objectNames) Attr(name string) (starlark.Value, error) {
	if value, ok := o.field(name); ok {
		return o.model.read(value), nil
	}
	if name != plainSelf {
		return nil, errNull
	}
	if plain, ok := o.model.plain(o.Object); ok {
		return plain, nil
	}
	return o.model.wrap(o.node, o.Object), nil
}
