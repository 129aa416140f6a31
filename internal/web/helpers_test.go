package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/internal/web"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

const (
	realDump = "../../testdata/jdk17-g1.hprof.gz"
	markup   = `<script>window.injected=1</script><img src=x onerror="window.injected=1">`
	// markupClass has no dot or slash, which in the name of a class are separators.
	markupClass = `app.Evil<script>injected=1<!--"'><img src=x onerror=injected=1>`
)

// shopHeap has text in every place from which a page can show it, and the class that is named.
func shopHeap(text, class string) *sagen.Builder {
	b := sagen.NewBuilder()
	loader := b.Loader("app.Loader").Set("name", text)
	session := b.Class(class, "user", "cart", "int visits").LoadedBy(loader)
	var entries []any
	for i := range 120 {
		attributes := b.Map(text, b.NewArray("byte", 4000))
		entries = append(entries, fmt.Sprint(text, i), session.New("user", text, "cart", attributes, "visits", i))
	}
	b.Class("app.Shop").Static("sessions", b.Map(text, b.Map(entries...))).Static("motto", text)
	worker := b.Thread(text).Frame(class, "run", 12, text, b.Objects(text), b.Box(int64(secretNumber)), b.NewArray("long", 30_000))
	worker.Object.Set("contextClassLoader", loader).Set("tid", secretNumber)
	b.Root(b.List(b.Box(int64(secretNumber)), b.Array("int", secretNumber), b.Array("int", secretNumber)), b.Soft(b.Map(text, b.NewArray("int", 9000))))
	return b
}

const secretNumber = 987654321

func open(t *testing.T, path string) *snapshot.Snapshot {
	t.Helper()
	return openWith(t, path, snapshot.Options{IndexDir: t.TempDir()})
}

func openWith(t *testing.T, path string, options snapshot.Options) *snapshot.Snapshot {
	t.Helper()
	snap, err := snapshot.Open(t.Context(), path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { snap.Close() })
	return snap
}

// site is a server that is asked without a network.
type site struct {
	*web.Server
	t *testing.T
}

func newSite(t *testing.T, server *web.Server) site {
	t.Helper()
	t.Cleanup(server.Close)
	return site{server, t}
}

func serve(t *testing.T, path string) site {
	t.Helper()
	return newSite(t, web.NewServer(t.Context(), open(t, path), web.Options{Snapshot: []string{"app.hprof"}}))
}

// serveHeld returns a site whose graph stays a quarter built until release is called.
func serveHeld(t *testing.T, path string) (s site, release func()) {
	t.Helper()
	held, release := context.WithCancel(t.Context())
	return newSite(t, web.NewServerAfter(t.Context(), open(t, path), func(ctx context.Context) error {
		task := progress.Start(ctx, "reading references", 4)
		defer task.End()
		task.Add(1)
		<-held.Done()
		return nil
	})), release
}

func (s site) request(page string) *http.Request {
	return httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "http://127.0.0.1:7070"+s.Path()+strings.TrimPrefix(page, "./"), nil)
}

func (s site) do(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, r)
	return w
}

// waitMark is in a page that will have more to show.
const waitMark = "<main data-waits"

// get asks for a page until it is complete.
func (s site) get(page string) (status int, body string) {
	for {
		if w := s.do(s.request(page)); !strings.Contains(w.Body.String(), waitMark) {
			return w.Code, w.Body.String()
		}
	}
}

func (s site) expect(page string, status int, texts ...string) {
	s.t.Helper()
	got, body := s.get(page)
	if got != status {
		s.t.Errorf("%s: status %d, want %d", page, got, status)
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			s.t.Errorf("%s lacks %q", page, text)
		}
	}
}

type table struct {
	Rows  []map[string]any
	Total int
}

func (s site) table(page string) (result table) {
	s.t.Helper()
	r := s.request(page)
	r.Header.Set("Accept", "application/json")
	w := s.do(r)
	if err := json.Unmarshal(w.Body.Bytes(), &result); err != nil || w.Code != http.StatusOK {
		s.t.Fatalf("%s: status %d, %v: %s", page, w.Code, err, w.Body)
	}
	return result
}
