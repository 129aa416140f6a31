package script

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// dialect is Starlark with sets, while loops, recursion and statements at the top level.
var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

const (
	// selfName is the object or row that an expression is about.
	selfName = "self"
	// namesName is the value whose attributes the expression's free names are.
	namesName = "_names"
	// className stands for the name "class", which Starlark reserves.
	className = "class_"
)

// errNull means that an expression met a null, or a field that only other classes have.
var errNull = errors.New("null")

// expression is a parsed expression whose free names are the fields of an object
// or the keys of a row. It is compiled to a function that reads each name when it is needed.
type expression struct {
	source string // as the user wrote it
	lines  [][]rune
	tree   syntax.Expr
	edits  []edit
}

// edit is text to insert into an expression.
type edit struct {
	at   syntax.Position
	text string
}

// stringOrClass matches a string literal, or the word class outside one.
var stringOrClass = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\bclass\b`)
})

// CheckSyntax finds the mistakes in an expression that need no snapshot to be seen.
func CheckSyntax(source string) error {
	_, err := parseExpression(source)
	return err
}

func parseExpression(source string) (*expression, error) {
	e := &expression{source: source}
	text := stringOrClass().ReplaceAllStringFunc(strings.ReplaceAll(source, "\r", ""), func(match string) string {
		if match == "class" {
			return className
		}
		return match
	})
	text = "(" + text + "\n)" // so that it may span lines, and a list needs no brackets
	for line := range strings.SplitSeq(text, "\n") {
		e.lines = append(e.lines, []rune(line))
	}
	tree, err := e.parse(text)
	if err != nil {
		return nil, err
	}
	paren, ok := tree.(*syntax.ParenExpr)
	if !ok {
		return nil, e.errorf("this is not an expression")
	}
	e.tree = paren.X
	everything := func(string) bool { return true }
	if _, err := resolve.ExprOptions(dialect, e.tree, everything, everything); err != nil {
		return nil, e.wrap(err)
	}
	return e, nil
}

// parse parses the expression's source in the form of text.
func (e *expression) parse(text string) (syntax.Expr, error) {
	tree, err := dialect.ParseExpr("", text, 0)
	if syntaxErr, ok := errors.AsType[syntax.Error](err); ok {
		return nil, e.errorf("syntax error: %s%s", syntaxErr.Msg, javaHint(e.source))
	}
	return tree, err
}

// javaHint names the Starlark for an operator of Java or SQL.
func javaHint(source string) string {
	for _, hint := range [][2]string{{"&&", "and"}, {"||", "or"}, {" AND ", "and"}, {" OR ", "or"}, {" = ", "=="}} {
		if strings.Contains(source, hint[0]) {
			return fmt.Sprintf("; for %s write %s", strings.TrimSpace(hint[0]), hint[1])
		}
	}
	return ""
}

// ExpressionError is a mistake in an expression, found when it was compiled or when it ran.
type ExpressionError struct {
	Source string
	Err    error
}

func (e *ExpressionError) Error() string { return fmt.Sprintf("in '%s': %v", e.Source, e.Err) }
func (e *ExpressionError) Unwrap() error { return e.Err }

func (e *expression) errorf(format string, args ...any) error {
	return e.wrap(fmt.Errorf(format, args...))
}

func (e *expression) wrap(err error) error { return &ExpressionError{e.source, err} }

func (e *expression) insert(at syntax.Position, text string) {
	e.edits = append(e.edits, edit{at, text})
}

// freeName returns x if it is a name that the expression does not bind.
func freeName(x syntax.Node) (*syntax.Ident, bool) {
	id, ok := x.(*syntax.Ident)
	if !ok {
		return nil, false
	}
	binding, ok := id.Binding.(*resolve.Binding)
	return id, ok && binding.Scope == resolve.Predeclared
}

// bindNames makes each free name an attribute of [namesName], unless it is
// called: so a field and a function can share a name. A name that known rejects
// must be one of the globals, or the error is that of unknown.
func (e *expression) bindNames(globals starlark.StringDict, known func(string) bool, unknown func(string) error) (err error) {
	called := map[syntax.Node]bool{}
	syntax.Walk(e.tree, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			called[call.Fn] = true
		}
		id, ok := freeName(node)
		switch {
		case !ok || id.Name == selfName || err != nil:
		case !called[id] && known(id.Name):
			e.insert(id.NamePos, namesName+".")
		case globals.Has(id.Name) || starlark.Universe.Has(id.Name):
		case called[id]:
			err = e.errorf("there is no function %s", id.Name)
		case javaWords[id.Name] != "":
			err = e.errorf("for %s write %s", id.Name, javaWords[id.Name])
		default:
			err = e.wrap(unknown(id.Name))
		}
		return true
	})
	return err
}

// calls reports whether the expression calls one of the functions.
func (e *expression) calls(functions map[string]builtin) (found bool) {
	syntax.Walk(e.tree, func(node syntax.Node) bool {
		_, is := callOf(node, functions)
		found = found || is
		return true
	})
	return found
}

var javaWords = map[string]string{"null": "None", "true": "True", "false": "False"}

// compile returns the function of self and [namesName], with the edits made.
func (e *expression) compile(globals starlark.StringDict) (starlark.Value, error) {
	slices.SortStableFunc(e.edits, func(a, b edit) int { return int(a.at.Col - b.at.Col) })
	lines := slices.Clone(e.lines)
	for _, edit := range slices.Backward(e.edits) {
		line := &lines[edit.at.Line-1]
		*line = slices.Insert(slices.Clone(*line), int(edit.at.Col-1), []rune(edit.text)...)
	}
	var text strings.Builder
	text.WriteString("lambda " + selfName + ", " + namesName + ": ")
	for _, line := range lines {
		text.WriteString(string(line) + "\n")
	}
	function, err := starlark.EvalOptions(dialect, &starlark.Thread{}, "expression", text.String(), globals)
	if err != nil {
		return nil, e.wrap(err)
	}
	return function, nil
}

// evaluator runs compiled expressions on one goroutine.
type evaluator struct {
	thread *starlark.Thread
	args   starlark.Tuple // self and the names
}

// pollSteps is how many steps Starlark takes between two looks at the context.
const pollSteps = 1 << 14

// newThread returns a thread that ends with ctx, or after maxSteps unless that is zero.
// It can load nothing and prints nothing.
func newThread(ctx context.Context, maxSteps uint64) *starlark.Thread {
	thread := &starlark.Thread{Print: func(*starlark.Thread, string) {}}
	thread.SetMaxExecutionSteps(pollSteps)
	thread.OnMaxSteps = func(thread *starlark.Thread) {
		switch {
		case ctx.Err() != nil:
			thread.Cancel(ctx.Err().Error())
		case maxSteps != 0 && thread.Steps >= maxSteps:
			thread.Cancel(fmt.Sprintf("more than %d steps for one object", maxSteps))
		}
		thread.SetMaxExecutionSteps(thread.Steps + pollSteps)
	}
	return thread
}

// call returns the value of a compiled expression, or [errNull].
func (v *evaluator) call(function starlark.Value) (starlark.Value, error) {
	v.thread.Steps = 0
	v.thread.SetMaxExecutionSteps(pollSteps)
	value, err := starlark.Call(v.thread, function, v.args, nil)
	// Starlark's errors have no types, but each names the operand that it could not use.
	if err != nil && (errors.Is(err, errNull) || strings.Contains(err.Error(), starlark.None.Type())) {
		return nil, errNull
	}
	return value, err
}
