package script

import (
	"cmp"
	"math"

	"go.starlark.net/syntax"

	"github.com/heapscan/heapscan/heap"
)

// A shortcut decides a filter straight from an object's record, where the
// filter compares primitive fields and numbers under and, or and not. That is
// several times as fast as the interpreter, which decides whatever is left
// unknown. It gives up where Starlark would evaluate a part that it cannot, so
// the two agree on errors and nulls too.
type shortcut func(class heap.ClassID, record []byte) verdict

type verdict uint8

const (
	unknown verdict = iota
	no
	yes
)

func verdictOf(holds bool) verdict {
	if holds {
		return yes
	}
	return no
}

// operand gives the zero Value for anything but a field or a number.
type operand func(class heap.ClassID, record []byte) heap.Value

func compileShortcut(x syntax.Expr, h *heap.Heap, classes heap.ClassSet) shortcut {
	switch x := x.(type) {
	case *syntax.ParenExpr:
		return compileShortcut(x.X, h, classes)
	case *syntax.UnaryExpr:
		if x.Op == syntax.NOT {
			inner := compileShortcut(x.X, h, classes)
			return func(class heap.ClassID, record []byte) verdict {
				return [...]verdict{unknown: unknown, no: yes, yes: no}[inner(class, record)]
			}
		}
	case *syntax.BinaryExpr:
		if x.Op == syntax.AND || x.Op == syntax.OR {
			return chain(compileShortcut(x.X, h, classes), compileShortcut(x.Y, h, classes), verdictOf(x.Op == syntax.AND))
		}
		if outcomes, ok := comparisons[x.Op]; ok {
			return comparison(compileOperand(x.X, h, classes), compileOperand(x.Y, h, classes), outcomes)
		}
	}
	flag := compileOperand(x, h, classes)
	return func(class heap.ClassID, record []byte) verdict {
		if value := flag(class, record); value.Type == heap.Boolean {
			return verdictOf(value.Bool())
		}
		return unknown
	}
}

// chain asks second only if first gives goOn.
func chain(first, second shortcut, goOn verdict) shortcut {
	return func(class heap.ClassID, record []byte) verdict {
		if answer := first(class, record); answer != goOn {
			return answer
		}
		return second(class, record)
	}
}

// comparisons gives each operator's verdict for less, equal and greater.
var comparisons = map[syntax.Token][3]verdict{
	syntax.LT: {yes, no, no}, syntax.LE: {yes, yes, no}, syntax.EQL: {no, yes, no},
	syntax.GT: {no, no, yes}, syntax.GE: {no, yes, yes}, syntax.NEQ: {yes, no, yes},
}

func comparison(left, right operand, outcomes [3]verdict) shortcut {
	return func(class heap.ClassID, record []byte) verdict {
		x, y := left(class, record), right(class, record)
		if isInteger(x) && isInteger(y) {
			return outcomes[1+cmp.Compare(x.Int(), y.Int())]
		}
		if a, b := exactFloat(x), exactFloat(y); !math.IsNaN(a) && !math.IsNaN(b) {
			return outcomes[1+cmp.Compare(a, b)]
		}
		return unknown
	}
}

func isInteger(v heap.Value) bool { return v.Type >= heap.Byte && v.Type <= heap.Long }

// exactFloat returns NaN for a value that is not a double or a small enough integer.
func exactFloat(v heap.Value) float64 {
	const largestExact = 1 << 53
	switch {
	case v.Type == heap.Double:
		return v.Float()
	case isInteger(v) && -largestExact <= v.Int() && v.Int() <= largestExact:
		return float64(v.Int())
	default:
		return math.NaN()
	}
}

func compileOperand(x syntax.Expr, h *heap.Heap, classes heap.ClassSet) operand {
	id, isName := freeName(x)
	if !isName || id.Name == selfName || classes == nil {
		value := number(x)
		return func(heap.ClassID, []byte) heap.Value { return value }
	}
	fields := make([]heap.Field, len(classes))
	for class := range classes.IDs() {
		if field, _ := h.Field(class, id.Name); field.Type != heap.Ref {
			fields[class] = field
		}
	}
	return func(class heap.ClassID, record []byte) heap.Value {
		return h.Encoding.Value(record, fields[class].Offset, fields[class].Type)
	}
}

// number returns the value of a numeric literal with its sign, or the zero Value.
func number(x syntax.Expr) heap.Value {
	sign := int64(1)
	if negated, ok := x.(*syntax.UnaryExpr); ok && negated.Op == syntax.MINUS {
		x, sign = negated.X, -1
	}
	if literal, ok := x.(*syntax.Literal); ok {
		switch n := literal.Value.(type) {
		case int64:
			return heap.Value{Type: heap.Long, Bits: uint64(sign * n)}
		case float64:
			return heap.Value{Type: heap.Double, Bits: math.Float64bits(float64(sign) * n)}
		}
	}
	return heap.Value{}
}
