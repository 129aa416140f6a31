package web

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// basePolicy forbids all that neither the server's pages nor the report need.
const basePolicy = "default-src 'none'; base-uri 'none'"

const serverPolicy = basePolicy + "; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'" +
	"; form-action 'self'; frame-ancestors 'none'"

// admit returns the path after the token, or refuses the request.
//
// The token is in the path and not in a cookie, since a browser sends the
// cookies of a host to all of its ports.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) (name string, ok bool) {
	header := w.Header()
	header.Set("Content-Security-Policy", serverPolicy)
	header.Set("Cache-Control", "no-store")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")

	token, name, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case !s.answersTo((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "heapscan does not answer to this host name. Open the URL that it printed.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "The token is missing or wrong. Open the URL that heapscan printed.", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "Pages can only be read.", http.StatusMethodNotAllowed)
	case !hasSlash:
		http.Redirect(w, r, s.Path(), http.StatusFound)
	default:
		return name, true
	}
	return "", false
}

// answersTo refuses a name that somebody else's DNS could point at this server.
// The port is not compared, so that a tunnel may change it.
func (s *Server) answersTo(host string) bool {
	if addr, err := netip.ParseAddr(host); err == nil {
		own, _ := netip.ParseAddr(s.options.Host) // a name gives the zero address, which matches none
		return addr.IsLoopback() || addr == own || own.IsUnspecified()
	}
	return strings.EqualFold(host, "localhost") || host != "" && strings.EqualFold(host, s.options.Host)
}
