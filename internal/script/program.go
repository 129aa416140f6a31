package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
)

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
	ofSelf := m.functionsOfObjects()
	globals := functions(helpers(), m.heapFunctions(), ofSelf)
	if c.MaxSteps != 0 {
		globals["range"] = function("range", boundedRange(c.MaxSteps))
	}
	if err := e.bindNames(globals, c.hasField, c.noField); err != nil {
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

// hasField reports whether any of the classes has the field.
func (c *Compiler) hasField(name string) bool {
	catalog := c.model.jdk.Catalog
	search := func(classes heap.ClassSet) bool {
		for class := range classes.IDs() {
			if slices.Contains(fieldNames(catalog, class), name) {
				return true
			}
		}
		return false
	}
	if c.classes != nil {
		return search(c.classes)
	}
	found, _ := c.model.anyField.get(name, func() (bool, error) { return search(catalog.All()), nil })
	return found
}

func (c *Compiler) noField(name string) error {
	if c.classes == nil {
		return fmt.Errorf("no class has a field %s", keyName(name))
	}
	var names []string
	seen := map[string]bool{}
	for class := range c.classes.IDs() {
		for _, name := range fieldNames(c.model.jdk.Catalog, class) {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	return noField(c.subject, keyName(name), names)
}

// plainSelf is the attribute of [objectNames] that reads self as a field would be read.
const plainSelf = "_plain_" + selfName

// bindSelf passes self to a function of an object that has no argument. Elsewhere,
// unless a field of it is read, a self that is a string, a box or an enum is its value.
func (p *program) bindSelf(ofSelf map[string]builtin) {
	asObject := map[syntax.Node]bool{}
	syntax.Walk(p.tree, func(node syntax.Node) bool {
		if call, ok := callOf(node, ofSelf); ok && len(call.Args) == 0 {
			p.usesSelf = true
			p.insert(call.Rparen, selfName)
		} else if ok {
			asObject[call.Args[0]] = true
			p.keepWhole(call.Args[0])
		}
		switch node := node.(type) {
		case *syntax.DotExpr:
			asObject[node.X] = true
		case *syntax.IndexExpr:
			asObject[node.X] = true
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

// keepWhole has a field that is an argument read as an object.
func (p *program) keepWhole(arg syntax.Expr) {
	if dot, ok := arg.(*syntax.DotExpr); ok {
		p.insert(dot.Name.NamePos, wholePrefix)
	} else if id, ok := freeName(arg); ok && slices.Contains(p.edits, edit{id.NamePos, namesName + "."}) {
		p.insert(id.NamePos, wholePrefix)
	}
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
	if value, ok := o.model.attribute(&o.object, name); ok {
		return value, nil
	}
	if name != plainSelf {
		return nil, errNull
	}
	if plain, ok := o.model.plain(o.Object); ok {
		return plain, nil
	}
	return o.model.wrap(o.node, o.Object), nil
}
