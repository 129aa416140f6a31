package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/render"
	"github.com/heapscan/heapscan/snapshot"
)

// textLimit is how many characters of a string a table shows.
const textLimit = 200

// visit is one request for a page. Its handler fills in the exported fields, which templates read.
type visit struct {
	*Server
	ctx    context.Context
	eager  context.Context // ends with errPending when a page has waited long enough
	format render.Format   // text stands for HTML

	Query    *query
	Title    string
	Tab      string // the page's entry in the navigation, if that is not its own name
	Command  string
	Result   any // of the analysis; nil if there is none
	View     any // what the page's template takes; with it, the page is shown even without a result
	Pager    *pager
	Warnings []heap.Warning

	Pending  bool     // the page will have more to show
	Activity activity // as it was before the page was made
	Problem  *problem
	redirect string
}

// reply is a whole response, so that a slow client never holds the snapshot.
type reply struct {
	status      int
	contentType string
	body        []byte // for a redirection, the location
}

func (r reply) write(w http.ResponseWriter) {
	if r.status == http.StatusFound {
		w.Header().Set("Location", string(r.body))
	}
	w.Header().Set("Content-Type", r.contentType)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // a client that has gone needs no answer
}

var contentTypes = map[render.Format]string{
	render.Text:   "text/html; charset=utf-8",
	render.JSON:   "application/json",
	render.NDJSON: "application/x-ndjson",
	render.CSV:    "text/csv; charset=utf-8",
}

func plainReply(status int, text string) reply {
	return reply{status, "text/plain; charset=utf-8", []byte(text)}
}

func (s *Server) visit(r *http.Request, name string) reply {
	s.visits.RLock()
	defer s.visits.RUnlock()
	if s.jobs.ctx.Err() != nil {
		return plainReply(http.StatusServiceUnavailable, "heapscan has stopped.")
	}
	ctx, cancel := context.WithCancel(s.jobs.ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()

	v := &visit{Server: s, ctx: ctx, eager: ctx, Query: &query{page: name, values: r.URL.Query()}, Activity: s.jobs.activity()}
	if strings.HasPrefix(r.Header.Get("Accept"), contentTypes[render.JSON]) {
		v.format = render.JSON
	}
	if format := v.Query.Get("format"); format != "" && v.format.UnmarshalText([]byte(format)) != nil {
		v.Query.reject("format", "json, ndjson or csv")
	}
	if v.isPage() {
		v.eager, cancel = context.WithTimeoutCause(ctx, patience, errPending)
		defer cancel()
	}
	err := errNoPage
	if handle, ok := routes[name]; ok {
		err = snapshot.Guard(func() error { return handle(v) })
	}
	return v.reply(cmp.Or(v.Query.err, err))
}

func (v *visit) reply(err error) reply {
	status := http.StatusOK
	switch {
	case errors.Is(err, errPending):
		v.Pending, status = true, http.StatusAccepted
	case err != nil:
		v.Problem = explain(err)
		status = v.Problem.status
	case v.redirect != "":
		return plainReply(http.StatusFound, v.redirect)
	}
	var body bytes.Buffer
	switch {
	case v.isPage():
		err = v.writePage(&body)
	case v.Problem != nil:
		return reply{status, contentTypes[render.JSON], render.AppendJSON(nil, v.Problem)}
	default:
		rows, summary := render.Split(v.Result)
		out := render.NewStream(&body, rows.Type().Elem(), render.Options{Format: v.format})
		err = cmp.Or(out.Write(rows.Interface()), out.Close(summary))
	}
	if err != nil {
		return plainReply(http.StatusInternalServerError, err.Error())
	}
	return reply{status, contentTypes[v.format], body.Bytes()}
}

func (v *visit) writePage(body *bytes.Buffer) error {
	if v.Warnings = v.snap.Warnings(); v.Result != nil {
		_, summary := render.Split(v.Result)
		v.Warnings = joinWarnings(v.Warnings, summary.Warnings)
	}
	name := "blank"
	if v.View != nil {
		name = cmp.Or(v.Query.page, "overview")
	}
	if v.Problem != nil && v.Title == "" {
		v.Title = v.Problem.Title
	}
	return livePages().ExecuteTemplate(body, name+".html", v)
}

// File returns the name of the snapshot.
func (v *visit) File() string { return fileName(v.snap) }

// command sets the command that gives the page's result. See [commandLine.of] for the flags.
func (v *visit) command(name string, flags ...any) {
	v.Command = commandLine{v.options.Snapshot, v.snap.Options().LikeMAT}.of(name, flags...)
}

// textLimit returns where strings are cut. As on the command line, data formats keep them whole.
func (v *visit) textLimit() int {
	if v.isPage() {
		return textLimit
	}
	return 0
}

// need returns the answer of a job. A request for data waits for it, and one for a page soon gets errPending.
func need[T any](v *visit, j job[T]) (T, error) { return j.wait(v.eager, v.jobs) }

// needGraph fails until the graph is built.
func (v *visit) needGraph() error {
	_, err := need(v, v.graph())
	return err
}

// hasGraph is for a page that is of use without the graph, and better with it.
func (v *visit) hasGraph() bool {
	err := v.needGraph()
	v.note(err)
	return err == nil
}

// note says on the page why a part of it is missing, if err is not nil.
func (v *visit) note(err error) {
	if errors.Is(err, errPending) {
		v.Pending = true
	} else if err != nil && v.isPage() {
		v.Problem = explain(err)
	}
}

func (s *Server) objects() job[*index.Objects] {
	return job[*index.Objects]{"objects", true, s.snap.Objects}
}

func (s *Server) graph() job[*index.Graph] {
	return job[*index.Graph]{"graph", true, after(s, s.objects(), func(ctx context.Context) (*index.Graph, error) {
		if stored := s.snap.IndexedGraph(); stored != nil {
			return stored, nil
		}
		return s.snap.Graph(ctx)
	})}
}

// after returns work that begins when another job has succeeded.
func after[T, U any](s *Server, first job[T], then func(context.Context) (U, error)) func(context.Context) (U, error) {
	return func(ctx context.Context) (none U, err error) {
		if _, err := first.wait(ctx, s.jobs); err != nil {
			return none, err
		}
		return then(ctx)
	}
}

// analyze returns the answer of an analysis that needs the graph and may pass over
// the heap. It is worked out once for the same options, which must be plain data.
func analyze[O, R any](v *visit, question func(context.Context, *snapshot.Snapshot, O) (R, error), options O) (R, error) {
	if err := v.Query.err; err != nil {
		return *new(R), err
	}
	return need(v, job[R]{fmt.Sprintf("%#v", options), false, after(v.Server, v.graph(), func(ctx context.Context) (R, error) {
		return question(ctx, v.snap, options)
	})})
}

// checkObject fails unless an object begins at addr.
func (v *visit) checkObject(addr heap.Addr) error {
	objects, err := need(v, v.objects())
	if err == nil && objects.Node(addr) == heap.NoNode {
		return noObjectError(addr)
	}
	return err
}

// isPage reports whether the request is for HTML, and not for data.
func (v *visit) isPage() bool { return v.format == render.Text }
