package web_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/web"
	"github.com/heapscan/heapscan/sagen"
	"github.com/heapscan/heapscan/snapshot"
)

func TestOnlyTheTokenAndOwnHostGetAnything(t *testing.T) {
	s := serve(t, shopHeap("x", "app.Session").File(t))
	token := strings.Trim(s.Path(), "/")
	if other := serve(t, sagen.NewBuilder().File(t)); len(token) < 26 || other.Path() == s.Path() {
		t.Fatalf("the tokens are %s and %s", s.Path(), other.Path())
	}
	for _, path := range []string{"/", "/histogram", "/style.css", "/progress", "//histogram", "/" + token[1:] + "/", "/" + token + "x/", "/x/" + token + "/"} {
		r := s.request("")
		r.URL.Path = path
		if w := s.do(r); w.Code != http.StatusForbidden || strings.Contains(fmt.Sprint(w.Header(), w.Body), token) {
			t.Errorf("%s: status %d, %v", path, w.Code, w.Body)
		}
	}
	for host, want := range map[string]int{
		"localhost:9": 200, "127.0.0.1": 200, "[::1]:7070": 200,
		"": 403, "rebound.example:7070": 403, "localhost.example": 403, "127.0.0.1.example": 403, "192.0.2.1:7070": 403,
	} {
		r := s.request("style.css")
		r.Host = host
		if got := s.do(r).Code; got != want {
			t.Errorf("host %q: status %d, want %d", host, got, want)
		}
	}
	r := s.request("")
	r.Method = http.MethodPost
	if got := s.do(r).Code; got != http.StatusMethodNotAllowed {
		t.Errorf("POST: status %d", got)
	}
}

func TestAWiderListenerStillChecksNames(t *testing.T) {
	snap := open(t, sagen.NewBuilder().File(t))
	for _, c := range []struct {
		listen, host string
		want         int
	}{
		{"0.0.0.0", "192.0.2.1:80", 200}, {"0.0.0.0", "rebound.example", 403}, {"192.0.2.1", "192.0.2.1", 200},
		{"192.0.2.1", "192.0.2.2", 403}, {"box.example", "BOX.example:80", 200},
	} {
		s := newSite(t, web.NewServer(t.Context(), snap, web.Options{Host: c.listen}))
		r := s.request("style.css")
		r.Host = c.host
		if got := s.do(r).Code; got != c.want {
			t.Errorf("%+v: status %d", c, got)
		}
	}
}

func TestEveryResponseIsLockedDown(t *testing.T) {
	s := serve(t, sagen.NewBuilder().File(t))
	for _, page := range []string{"", "histogram?format=json", "script.js", "progress", "nothing", "find?q=x"} {
		header := s.do(s.request(page)).Header()
		policy := header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") || header.Get("Cache-Control") != "no-store" ||
			header.Get("Referrer-Policy") != "no-referrer" || header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%q has the headers %v", page, header)
		}
	}
}

var linkPattern = regexp.MustCompile(`href="(\./[^"]*)"`)

// crawl follows the links of every page, but only a few with the same parameters, and returns the pages' names.
func crawl(t *testing.T, s site, check func(page, body string)) map[string]bool {
	t.Helper()
	const perShape = 5
	names, seen, shapes := map[string]bool{}, map[string]bool{}, map[string]int{}
	values := regexp.MustCompile(`((?:address|class|offset|referrers|q)=)[^&]*`)
	for queue := []string{"./"}; len(queue) > 0; queue = queue[1:] {
		status, body := s.get(queue[0])
		if status != http.StatusOK {
			t.Errorf("%s: status %d: %.300s", queue[0], status, body[max(0, strings.Index(body, `class="problem"`)):])
		}
		name, _, _ := strings.Cut(queue[0], "?")
		if names[name] = true; !strings.Contains(queue[0], "format=json") {
			check(queue[0], body)
		}
		for _, match := range linkPattern.FindAllStringSubmatch(body, -1) {
			link := html.UnescapeString(match[1])
			if shape := name + values.ReplaceAllString(link, "$1"); !seen[link] && shapes[shape] < perShape {
				seen[link], queue = true, append(queue, link)
				shapes[shape]++
			}
		}
	}
	return names
}

func TestEveryLinkOfARealDumpLeadsToAPage(t *testing.T) {
	names := crawl(t, serve(t, realDump), func(page, body string) {
		if !strings.Contains(body, "<code>heapscan ") || strings.Contains(body, "ZgotmplZ") || strings.Contains(body, "%!") {
			t.Errorf("%s lacks its command, or has a value that could not be shown", page)
		}
	})
	if len(names) != 10 {
		t.Errorf("reached only %v", names)
	}
}

func TestMarkupAndInvisibleCharactersStayTextOnEveryPage(t *testing.T) {
	shown, hiddenInput := 0, regexp.MustCompile(`<input type="hidden" name="class" value="[^"<>]*">`)
	crawl(t, serve(t, shopHeap(markup+"\u202e\x1b", markupClass+"\u202e").File(t)), func(page, body string) {
		body = hiddenInput.ReplaceAllString(body, "")
		if strings.Count(body, "<script") != 1 || strings.Contains(body, "<img") || strings.ContainsAny(body, "\u202e\x1b") {
			t.Errorf("%s passes on text from the heap", page)
		}
		shown += strings.Count(body, "&lt;script&gt;")
	})
	if shown < 100 {
		t.Errorf("the text was shown only %d times", shown)
	}
}

func TestListsArePagedFilteredAndSearched(t *testing.T) {
	s := serve(t, shopHeap("x", "app.Session").File(t))
	s.expect("instances?class=Session", 200, "1–100 of 120", "offset=100")
	s.expect("instances?class=Session&offset=100", 200, "101–120 of 120")
	s.expect("instances?class=Session&offset=5000", 200, "Past the last of 120")
	s.expect("instances?class=Session&where=visits>500", 200, "No instance passes")
	s.expect("histogram?q=zebra", 200, "No class with instances matches")
	s.expect("histogram?format=csv&q=Session", 200, "class,count,shallow", "app.Session,120,")
	if got := s.table("instances?class=Session&where=visits>=100&offset=15"); got.Total != 20 || len(got.Rows) != 5 {
		t.Errorf("got %d of %d rows", len(got.Rows), got.Total)
	}
	if got := s.table("histogram?q=hashmap&sort=name"); got.Total != 3 || got.Rows[0]["class"] != "java.util.HashMap" {
		t.Errorf("a search in lower case found %v", got)
	}
	for text, want := range map[string]string{"0x10": "./object?address=0x10", "+Map": "./histogram?q=Map"} {
		if got := s.do(s.request("find?q=" + text)).Header().Get("Location"); got != want {
			t.Errorf("%s leads to %q", text, got)
		}
	}
}

func TestBadInputIsExplained(t *testing.T) {
	s := serve(t, shopHeap("x", "app.Session").File(t))
	s.expect("nothing", 404, "No such page")
	s.expect("instances?class=Sesion", 404, `href="./instances?class=app.Session"`)
	s.expect("instances?class=Sesion&format=json", 404, `"near":["app.Session"]`)
	s.expect("instances?class=Session&where=vists>1", 400, "The filter failed", `value="vists&gt;1"`)
	s.expect("histogram?sort=size", 400, "sort takes shallow or retained or count or name")
	s.expect("waste?by=value&kind=boxed-numbers", 400, "duplicate-strings")
	for _, page := range []string{"object", "paths", "dominators"} {
		s.expect(page+"?address=0x8", 404, "no object begins at 0x8")
		s.expect(page+"?address=banana", 400, "address takes an address")
	}
	for _, page := range []string{"instances", "object", "paths"} {
		s.expect(page, 404, "No such class")
	}
	for _, parameter := range []string{"offset=-1", "offset=99999999999999999999", "limit=0", "limit=10001", "format=xml"} {
		for _, page := range []string{"histogram?", "instances?class=Session&", "object?class=Shop&", "dominators?", "loaders?", "threads?", "waste?"} {
			s.expect(page+parameter, 400, "This URL is not valid")
		}
	}
}

func TestHistogramWorksWhileTheGraphIsBuilt(t *testing.T) {
	s, release := serveHeld(t, shopHeap("x", "app.Session").File(t))
	for page, want := range map[string]int{"": 200, "histogram": 200, "instances?class=Session": 200, "dominators": 202, "waste": 202} {
		w := s.do(s.request(page))
		for want == 200 && w.Code == 202 { // the objects layer is not held up
			w = s.do(s.request(page))
		}
		if body := w.Body.String(); w.Code != want || !strings.Contains(body, waitMark) || strings.Contains(body, "Session") != (want == 200) {
			t.Errorf("%q: status %d: %s", page, w.Code, body)
		}
	}
	s.expect("progress", 200, `"task":"reading references","share":0.25`)

	gone, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	s.do(s.request("loaders?format=json").WithContext(gone))
	release()
	if got := s.table("loaders"); got.Total != 2 {
		t.Errorf("after a cancelled request, the loaders are %v", got)
	}
	s.expect("", 200, `id="chart"`, "120 entries")
}

func TestAPassOverTheHeapIsMadeOnce(t *testing.T) {
	s := serve(t, shopHeap("x", "app.Session").File(t))
	s.get("")
	s.table("waste")
	_, before := s.get("progress")
	for _, page := range []string{"", "waste", "waste?offset=1&limit=1", "?format=json"} {
		s.get(page)
	}
	if _, after := s.get("progress"); after != before {
		t.Errorf("progress went from %s to %s", before, after)
	}
}

func TestAFailedBuildLeavesTheHistogram(t *testing.T) {
	snap := open(t, shopHeap("x", "app.Session").File(t))
	s := newSite(t, web.NewServerAfter(t.Context(), snap, func(context.Context) error { return errors.New("the disk is full") }))
	s.expect("dominators", 500, "the disk is full")
	s.expect("?format=json", 500, `"error":"the disk is full"`)
	s.expect("histogram", 200, "the disk is full", "Session")
}

func manyItems(t *testing.T) string {
	t.Helper()
	b := sagen.NewBuilder()
	item := b.Class("Item", "int id")
	for i := range 50_000 {
		item.New("id", i)
	}
	return b.File(t)
}

func TestAFilterStopsAtItsLimitAndWithItsRequest(t *testing.T) {
	s := serve(t, manyItems(t))
	loop := func(steps int) string {
		return "instances?class=Item&where=" + url.QueryEscape(fmt.Sprintf("len([i for i in range(%d) if i == id]) > 0", steps))
	}
	s.expect(loop(1_000_000_000), 400, "steps")

	// Run to its end, this filter would take minutes.
	gone, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if w := s.do(s.request(loop(50_000) + "&format=json").WithContext(gone)); w.Code == http.StatusOK {
		t.Error("the filter outlasted its request")
	}
}

func TestADamagedIndexIsExplained(t *testing.T) {
	dump, options := manyItems(t), snapshot.Options{IndexDir: t.TempDir(), Keep: true}
	first := openWith(t, dump, options)
	if _, err := first.Objects(t.Context()); err != nil || first.Close() != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(options.IndexDir, "*", "objects*"))
	data, err := os.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	data[len(data)/4]++
	if err := os.WriteFile(files[0], data, 0o600); err != nil {
		t.Fatal(err)
	}
	s := newSite(t, web.NewServer(t.Context(), openWith(t, dump, options), web.Options{}))
	s.expect("instances?class=Item&where=id>1", 500, "The index was damaged", "start it again")
}

func TestDamageToTheSnapshotIsOnEveryPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.hprof")
	if whole := shopHeap("x", "app.Session").Bytes(); os.WriteFile(path, whole[:len(whole)/2], 0o600) != nil {
		t.Fatal("cannot write the dump")
	}
	s := serve(t, path)
	for _, page := range []string{"", "info", "histogram", "instances?class=Session", "dominators", "loaders", "threads", "waste"} {
		s.expect(page, 200, "<b>Damage</b>")
	}
}

func TestAClosedServerLeavesTheSnapshotAlone(t *testing.T) {
	s := serve(t, manyItems(t))
	s.Close()
	s.expect("histogram", http.StatusServiceUnavailable)
}

func TestAShellReadsAQuotedWordBack(t *testing.T) {
	bash := jvmtest.Need(t, "bash")
	words := []string{
		"", "java.util.HashMap$Node", "byte[]", "a b", "it's", `\'; echo no #`, "$(echo no)", "`echo no`", "*", "~", "!!", "=x", "a\necho no",
		"tab\t'1", "\x1b[2J", "größe", "\u202e", "\xff", markupClass,
	}
	script := `printf '%s\0'`
	for _, word := range words {
		script += " " + web.ShellQuote(word)
	}
	if strings.ContainsFunc(script, func(r rune) bool { return !unicode.IsPrint(r) }) {
		t.Errorf("%q has a character that a terminal acts on", script)
	}
	cmd := exec.CommandContext(t.Context(), bash)
	cmd.Stdin = strings.NewReader(script)
	if out, err := cmd.Output(); err != nil || string(out) != strings.Join(words, "\x00")+"\x00" {
		t.Errorf("got %q, %v", out, err)
	}
}
