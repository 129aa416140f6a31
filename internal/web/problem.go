package web

import (
	"errors"
	"net/http"
	"slices"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/internal/script"
)

var errNoPage = errors.New("heapscan has no page of this name")

type noObjectError heap.Addr

func (e noObjectError) Error() string { return "no object begins at " + heap.Addr(e).String() }

// problem is an error as a page shows it.
type problem struct {
	status  int
	Title   string   `json:"-"`
	Message string   `json:"error"`
	Advice  string   `json:"advice,omitempty"`
	Near    []string `json:"near,omitempty"` // the classes that may have been meant
}

func explain(err error) *problem {
	p := &problem{status: http.StatusBadRequest, Message: err.Error()}
	noClass, isNoClass := errors.AsType[*heap.NoClassError](err)
	switch {
	case isNoClass:
		p.status, p.Title, p.Near = http.StatusNotFound, "No such class", noClass.Near
		p.Advice = "The histogram finds a class by any part of its name."
	case is[noObjectError](err):
		p.status, p.Title = http.StatusNotFound, "No such object"
		p.Advice = "An address holds for one snapshot only, since the collector moves objects."
	case errors.Is(err, errNoPage):
		p.status, p.Title = http.StatusNotFound, "No such page"
	case is[*script.ExpressionError](err):
		p.Title, p.Advice = "The filter failed", "A filter is a Starlark expression, with the object's fields as names."
	case is[parameterError](err) || is[*analysis.OptionError](err):
		p.Title = "This URL is not valid"
	case errors.Is(err, index.ErrDamaged):
		p.status, p.Title = http.StatusInternalServerError, "The index was damaged"
		p.Advice = "The snapshot is unharmed. Stop heapscan serve and start it again, and it builds a new index."
	case errors.Is(err, mapped.ErrFault):
		p.status, p.Title = http.StatusInternalServerError, "The snapshot cannot be read any more"
		p.Advice = "Put the file back as it was, and start heapscan serve again."
	default:
		p.status, p.Title = http.StatusInternalServerError, "This could not be worked out"
		p.Advice = "Once the cause is removed, start heapscan serve again."
	}
	return p
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// joinWarnings returns the warnings of all the lists, each once.
func joinWarnings(lists ...[]heap.Warning) (all []heap.Warning) {
	for _, warning := range slices.Concat(lists...) {
		if !slices.Contains(all, warning) {
			all = append(all, warning)
		}
	}
	return all
}
