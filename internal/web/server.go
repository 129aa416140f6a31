package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/snapshot"
)

// headerTimeout ends a connection that sends no request.
const headerTimeout = 30 * time.Second

// Options adjusts [NewServer].
type Options struct {
	// Snapshot is the arguments that name the snapshot in the commands that pages show.
	Snapshot []string
	// Host is the name or address to which the server was told to listen. Requests
	// for it and for loopback are answered, and for any address if it is unspecified.
	Host string
}

// Server is the browser view of one snapshot. All of it lies under a random path, which is its token.
type Server struct {
	snap    *snapshot.Snapshot
	options Options
	token   string
	jobs    *jobs

	listings recent[*analysis.Listing]
	visits   sync.RWMutex // read-locked by each request that touches the snapshot
}

// NewServer starts to build what the overview needs. The work ends with ctx or
// at [Server.Close], which must come before the snapshot's.
func NewServer(ctx context.Context, snap *snapshot.Snapshot, options Options) *Server {
	s := newIdleServer(ctx, snap, options)
	s.chart().start(s.jobs)
	return s
}

func newIdleServer(ctx context.Context, snap *snapshot.Snapshot, options Options) *Server {
	return &Server{
		snap: snap, options: options, token: strings.ToLower(rand.Text()),
		jobs: newJobs(ctx), listings: recent[*analysis.Listing]{capacity: keptListings},
	}
}

// Path returns the path of the overview, which holds the token.
func (s *Server) Path() string { return "/" + s.token + "/" }

// Serve answers the listener's requests until the server's context ends, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	server := &http.Server{Handler: s, ReadHeaderTimeout: headerTimeout}
	defer context.AfterFunc(s.jobs.ctx, func() { _ = server.Close() })() // Serve reports what matters
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Close stops all work, and waits until nothing reads the snapshot.
func (s *Server) Close() {
	s.jobs.cancel()
	s.visits.Lock()
	defer s.visits.Unlock()
	s.jobs.running.Wait()
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, admitted := s.admit(w, r)
	if !admitted {
		return
	}
	switch name {
	case styleFile, scriptFile, iconFile:
		serveAsset(w, name)
	case "progress":
		s.jobs.serveProgress(w)
	default:
		s.visit(r, name).write(w)
	}
}

// routes gives each page its handler. Pages are siblings, so that links are relative and hold no token.
var routes = map[string]func(*visit) error{
	"":           (*visit).overview,
	"info":       (*visit).info,
	"histogram":  (*visit).histogram,
	"instances":  (*visit).instances,
	"object":     (*visit).object,
	"paths":      (*visit).paths,
	"dominators": (*visit).dominators,
	"loaders":    (*visit).loaders,
	"threads":    (*visit).threads,
	"waste":      (*visit).waste,
	"find":       (*visit).find,
}
