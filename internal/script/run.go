package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// Script is a compiled script.
type Script struct{ program *starlark.Program }

// argsName is the list of a script's arguments.
const argsName = "args"

// Compile reads a script in UTF-8, or in UTF-16 with a byte order mark. Errors give the file name and line.
func Compile(name string, source []byte) (*Script, error) {
	source, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), source)
	if err != nil {
		return nil, fmt.Errorf("%s is not a script in UTF-8: %w", name, err)
	}
	program, err := compileFile(name, source)
	if syntaxErr, ok := errors.AsType[syntax.Error](err); ok && strings.Contains(syntaxErr.Msg, "class") {
		err = fmt.Errorf(`%w; class is a reserved word, so write row["class"] or class_name(x)`, err)
	}
	if err != nil {
		return nil, err
	}
	if program.NumLoads() > 0 {
		_, position := program.Load(0)
		return nil, fmt.Errorf("%v: a script cannot load other files", position)
	}
	return &Script{program}, nil
}

// compileFile marks with [wholePrefix] the fields that are passed to functions of objects.
func compileFile(name string, source []byte) (*starlark.Program, error) {
	unbound := &runner{}
	isGlobal, ofObjects := unbound.globals(nil).Has, unbound.functionsOfObjects()
	// Only a resolved file tells a built-in from a script's own function, and none can be resolved twice.
	resolved, _, err := starlark.SourceProgramOptions(dialect, name, source, isGlobal)
	if err != nil {
		return nil, err
	}
	whole := map[[2]int32]bool{}
	syntax.Walk(resolved, func(node syntax.Node) bool {
		if call, ok := callOf(node, ofObjects); ok && len(call.Args) > 0 {
			if dot, ok := call.Args[0].(*syntax.DotExpr); ok {
				whole[[2]int32{dot.Dot.Line, dot.Dot.Col}] = true
			}
		}
		return true
	})
	file, err := dialect.Parse(name, source, 0)
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if dot, ok := node.(*syntax.DotExpr); ok && whole[[2]int32{dot.Dot.Line, dot.Dot.Col}] {
			dot.Name.Name = wholePrefix + dot.Name.Name
		}
		return true
	})
	return starlark.FileProgram(file, isGlobal)
}

// Options connects a script to its caller.
type Options struct {
	Args  []string
	Emit  func([]analysis.Fields) error // takes the rows in batches; the slice is reused
	Print func(line string)
}

// emitBatch is how many rows are passed on at a time. The first batch settles the columns of CSV.
const emitBatch = 4096

// runner is one run of a script.
type runner struct {
	*model
	emit     func([]analysis.Fields) error
	rows     []analysis.Fields
	total    int64
	warnings []heap.Warning
}

// Run runs the script on a snapshot. The summary's total is the number of rows that it emitted.
func (s *Script) Run(ctx context.Context, snap *snapshot.Snapshot, options Options) (analysis.Summary, error) {
	m, err := newModel(ctx, snap)
	if err != nil {
		return analysis.Summary{}, err
	}
	r := &runner{model: m, emit: options.Emit}
	thread := newThread(ctx, 0)
	thread.Print = func(_ *starlark.Thread, line string) { options.Print(line) }
	err = mapped.Guard(func() error {
		_, err := s.program.Init(thread, r.globals(options.Args))
		return err
	})
	if err != nil {
		return analysis.Summary{}, cmp.Or(ctx.Err(), locate(err))
	}
	return analysis.Summary{Total: r.total, Warnings: r.warnings}, r.flush()
}

func (r *runner) globals(args []string) starlark.StringDict {
	globals := functions(helpers(), r.functionsOfObjects(), r.heapFunctions(), r.setFunctions(), r.analyses(),
		map[string]builtin{"emit": r.emitRow, "properties": r.properties})
	globals[argsName] = fromData(reflect.ValueOf(args))
	return globals
}

// locate puts the script's innermost line in front of an error, and the lines that called it after.
func locate(err error) error {
	evalErr, ok := errors.AsType[*starlark.EvalError](err)
	if !ok {
		return err
	}
	const maxCallers = 5
	frames := slices.DeleteFunc(slices.Clone(evalErr.CallStack), func(f starlark.CallFrame) bool { return f.Pos.Line == 0 })
	slices.Reverse(frames)
	for i, frame := range frames[:min(len(frames), 1+maxCallers)] {
		if i == 0 {
			err = fmt.Errorf("%v: %w", frame.Pos, err)
		} else {
			err = fmt.Errorf("%w; called from line %d", err, frame.Pos.Line)
		}
	}
	return err
}

// emitRow takes the columns from a dict or a row, from keyword arguments, or from both.
func (r *runner) emitRow(call arguments) (starlark.Value, error) {
	var items []starlark.Tuple
	for _, arg := range call.args {
		row, ok := arg.(starlark.IterableMapping)
		if !ok {
			return nil, call.errorf("got %s, want a dict, a row or named values, as in emit(name=x)", arg.Type())
		}
		items = append(items, row.Items()...)
	}
	row, err := r.exportItems(append(items, call.kwargs...), 0)
	if err != nil {
		return nil, call.errorf("%w", err)
	}
	r.total++
	if r.rows = append(r.rows, distinct(row)); len(r.rows) == emitBatch {
		err = r.flush()
	}
	return starlark.None, err
}

// distinct names the columns, and lets a later one replace an earlier one of its name.
func distinct(row analysis.Fields) analysis.Fields {
	kept := row[:0]
	for _, field := range row {
		field.Name = keyName(field.Name)
		if i := slices.IndexFunc(kept, func(f analysis.Field) bool { return f.Name == field.Name }); i >= 0 {
			kept[i] = field
		} else {
			kept = append(kept, field)
		}
	}
	return kept
}

func (r *runner) flush() error {
	rows := r.rows
	r.rows = r.rows[:0]
	return r.emit(rows)
}

func (r *runner) properties(call arguments) (starlark.Value, error) {
	return fromData(reflect.ValueOf(r.jdk.Properties())), call.unpack()
}
