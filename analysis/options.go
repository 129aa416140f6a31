package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// Order says by what rows are sorted: sizes and counts descend, names ascend.
// The zero value is the question's own order.
type Order string

// The orders. Each question states which it takes.
const (
	OrderShallow  Order = "shallow"
	OrderRetained Order = "retained"
	OrderCount    Order = "count"
	OrderName     Order = "name"
)

// OptionError says that an option has a value that the question does not take.
type OptionError struct {
	Option, Value string
	Allowed       []string
}

// Error implements the error interface.
func (e *OptionError) Error() string {
	return fmt.Sprintf("%s is one of %s, not %q", e.Option, strings.Join(e.Allowed, ", "), e.Value)
}

// oneOf checks an option whose zero value stands for its default.
func oneOf[T ~string](option string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	err := &OptionError{Option: option, Value: string(value)}
	for _, name := range allowed {
		err.Allowed = append(err.Allowed, string(name))
	}
	return err
}

// sortKey picks the figure that an order sorts by. It is zero for [OrderName].
func sortKey(order Order, count int64, shallow, retained heap.Bytes) int64 {
	switch order {
	case OrderCount:
		return count
	case OrderShallow:
		return int64(shallow)
	case OrderRetained:
		return int64(retained)
	default:
		return 0
	}
}
