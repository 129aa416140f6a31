package web

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
)

const (
	pageRows = 100
	maxRows  = 10_000
	// maxOffset keeps sums from overflowing. No list has more rows.
	maxOffset = 1 << 40
)

// query reads the parameters of a page's URL, and makes links that vary them.
// It keeps its first error, and gives a parameter that is wrong its default.
type query struct {
	page   string
	values url.Values
	err    error
}

// Page returns the name of the page.
func (q *query) Page() string { return q.page }

// Get returns a parameter as it is.
func (q *query) Get(key string) string { return q.values.Get(key) }

// parameterError says that a URL has a wrong parameter.
type parameterError struct{ error }

func (q *query) reject(key, allowed string) {
	if q.err == nil {
		q.err = parameterError{fmt.Errorf("%s takes %s, not %q", key, allowed, q.Get(key))}
	}
}

func (q *query) flag(key string) bool { return q.choice(key, "0", "1") == "1" }

// choice returns one of words, or "" for a parameter that is absent.
func (q *query) choice(key string, words ...string) string {
	if word := q.Get(key); word == "" || slices.Contains(words, word) {
		return word
	}
	q.reject(key, strings.Join(words, " or "))
	return ""
}

func (q *query) number(key string, byDefault, least, most int) int {
	n, err := strconv.Atoi(q.Get(key))
	if err == nil && least <= n && n <= most {
		return n
	}
	if q.Get(key) != "" {
		q.reject(key, fmt.Sprint("a number from ", least, " to ", most))
	}
	return byDefault
}

// address returns the parameter of that name, or zero if it is absent.
func (q *query) address() heap.Addr {
	const key = "address"
	addr, err := heap.ParseAddr(q.Get(key))
	if err != nil && q.Get(key) != "" {
		q.reject(key, "an address such as 0x7f3a1c40")
	}
	return addr
}

// rows returns the rows that offset and limit ask for.
func (q *query) rows(byDefault int) analysis.Page {
	return analysis.Page{Offset: q.number("offset", 0, 0, maxOffset), Limit: q.number("limit", byDefault, 1, maxRows)}
}

// With returns a link to the first rows of this page with some parameters changed, as [link] takes them.
func (q *query) With(pairs ...any) string {
	return q.moved(append([]any{"offset", ""}, pairs...)...)
}

func (q *query) moved(pairs ...any) string { return linkWith(q.page, maps.Clone(q.values), pairs) }

// JSON returns a link to this page's result.
func (q *query) JSON() string { return q.moved("format", "json") }

// link returns the relative URL of a page, given pairs of parameter and value. Empty values are left out.
func link(page string, pairs ...any) string { return linkWith(page, url.Values{}, pairs) }

func linkWith(page string, values url.Values, pairs []any) string {
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
	}
	maps.DeleteFunc(values, func(_ string, given []string) bool { return given[0] == "" })
	if len(values) == 0 {
		return "./" + page
	}
	return "./" + page + "?" + values.Encode()
}

// pager says which rows of a list a page shows. A link that leads nowhere is empty.
type pager struct {
	From, To, Total             int64 // counted from one
	First, Previous, Next, Last string
}

// pager returns the pager of a list whose offset is the parameter key, or nil if the page shows all of it.
func (q *query) pager(key string, page analysis.Page, total int64) *pager {
	offset, limit := int64(page.Offset), int64(page.Limit)
	if offset == 0 && total <= limit || total == 0 {
		return nil
	}
	p, last := &pager{From: offset + 1, To: min(offset+limit, total), Total: total}, (total-1)/limit*limit
	if offset > 0 {
		p.First, p.Previous = q.moved(key, ""), q.moved(key, min(max(offset-limit, 0), last))
	}
	if p.To < total {
		p.Next, p.Last = q.moved(key, p.To), q.moved(key, last)
	}
	return p
}
