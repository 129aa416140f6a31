package web

import (
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"path/filepath"
	"reflect"
	"strings"
	"sync"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

//go:embed templates
var templateFiles embed.FS

var (
	//go:embed assets/style.css
	styleSheet string
	//go:embed assets/script.js
	pageScript string
	//go:embed assets/icon.svg
	icon string
)

const (
	styleFile  = "style.css"
	scriptFile = "script.js"
	iconFile   = "icon.svg"
)

func serveAsset(w http.ResponseWriter, name string) {
	switch name {
	case styleFile:
		reply{http.StatusOK, "text/css; charset=utf-8", []byte(styleSheet)}.write(w)
	case scriptFile:
		reply{http.StatusOK, "text/javascript; charset=utf-8", []byte(pageScript)}.write(w)
	default:
		reply{http.StatusOK, "image/svg+xml", []byte(icon)}.write(w)
	}
}

// The templates are parsed on first use, since every command pays for this package's start.
var (
	livePages   = sync.OnceValue(func() *template.Template { return parseTemplates(true) })
	reportPages = sync.OnceValue(func() *template.Template { return parseTemplates(false) })
)

// parseTemplates returns all the templates. Those that are not live have no server to link to.
func parseTemplates(live bool) *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"live": func() bool { return live },
		"link": link,

		"text": clip, "prose": prose, "lines": cleanLines, "package": packageName, "simple": simpleName,
		"size":   func(n any) string { return render.Size(heap.Bytes(integer(n))) },
		"count":  func(n any) string { return render.Count(integer(n)) },
		"plural": func(n any, noun string) string { return render.Plural(integer(n), noun) },
		"share":  func(part, whole any) render.Share { return render.ShareOf(integer(part), integer(whole)) },
		"minus":  func(a, b any) int64 { return integer(a) - integer(b) },
		"words": func(s any) string {
			return strings.NewReplacer("-", " ", "_", " ").Replace(strings.ToLower(fmt.Sprint(s)))
		},

		"release": func(version string) string { return clip(strings.Split(version, "+")[0]) },

		"first": first, "pair": func(a, b any) [2]any { return [2]any{a, b} },
		"ref": newRef, "asRef": asRef, "literal": literal, "typeOf": typeOf,
		"held":   func(value analysis.Value, addr heap.Addr) held { return held{Value: value, Address: addr} },
		"choice": newChoice,
	}).ParseFS(templateFiles, "templates/*.html"))
}

// How many characters a page shows of a name or a value, and of a sentence that holds several.
const (
	nameLimit  = 240
	proseLimit = 1000
)

// clip makes text from a heap fit for one line, with its invisible characters spelled out.
func clip(s string) string { return clipAt(s, nameLimit) }

func prose(s string) string { return clipAt(s, proseLimit) }

func clipAt(s string, limit int) string {
	for at := range s {
		if limit--; limit < 0 {
			return render.Clean(s[:at]) + "…"
		}
	}
	return render.Clean(s)
}

// cleanLines spells out invisible characters, but for the ends of lines.
func cleanLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = render.Clean(line)
	}
	return strings.Join(lines, "\n")
}

// nameStart returns where the package of a class name ends. A glob for a package has none.
func nameStart(class string) int {
	return strings.LastIndexByte(strings.TrimSuffix(class, ".*"), '.') + 1
}

func packageName(class string) string { return clip(class[:nameStart(class)]) }

func simpleName(class string) string { return clip(class[nameStart(class):]) }

func fileName(snap *snapshot.Snapshot) string { return filepath.Base(snap.File().Name) }

// integer takes any signed number, or a pointer to one.
func integer(n any) int64 { return reflect.Indirect(reflect.ValueOf(n)).Int() }

// first returns at most n elements of a slice.
func first(n int, list any) any {
	all := reflect.ValueOf(list)
	return all.Slice(0, min(n, all.Len())).Interface()
}

func newRef(addr heap.Addr, class, name string, length ...*int) analysis.Ref {
	ref := analysis.Ref{Address: addr, Class: class, Name: name}
	if len(length) > 0 {
		ref.Length = length[0]
	}
	return ref
}

func asRef(value analysis.Value) *analysis.Ref {
	if ref, ok := value.(analysis.Ref); ok {
		return &ref
	}
	return nil
}

func literal(value analysis.Value) string { return clip(analysis.Format(value)) }

// typeOf returns the class of the style sheet for a plain value.
func typeOf(value analysis.Value) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "string"
	default:
		return "constant"
	}
}

// choice is a link that sets one parameter, such as a tab or a column's heading.
type choice struct {
	Label, Link string
	Current     bool
}

// newChoice returns a choice without a link if q is nil.
func newChoice(q *query, label, key string, value, current any) choice {
	c := choice{Label: label, Current: fmt.Sprint(value) == fmt.Sprint(current)}
	if q != nil {
		c.Link = q.With(key, value)
	}
	return c
}
