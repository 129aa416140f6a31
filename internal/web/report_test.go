package web_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/internal/web"
	"github.com/heapscan/heapscan/sagen"
)

func reportOf(t *testing.T, path string, options web.ReportOptions) string {
	t.Helper()
	var page strings.Builder
	if _, err := web.WriteReport(t.Context(), &page, open(t, path), options); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

// sections splits a report where each section begins, and names the parts by id.
func sections(page string) map[string]string {
	parts := map[string]string{}
	for _, part := range strings.Split(page, `<section id="`)[1:] {
		id, body, _ := strings.Cut(part, `"`)
		parts[id] = body
	}
	return parts
}

func TestAReportKeepsValuesToItselfUnlessAsked(t *testing.T) {
	const secret = "Swordfish"
	path := shopHeap(secret, "app.Session").File(t)
	page := reportOf(t, path, web.ReportOptions{})
	for _, private := range []string{secret, fmt.Sprint(secretNumber), "987,654,321", filepath.Dir(path)} {
		if at := strings.Index(page, private); at >= 0 {
			t.Errorf("the report holds %q: %s", private, page[at-200:at+50])
		}
	}
	hidden, shown := sections(page), sections(reportOf(t, path, web.ReportOptions{Values: true}))
	for id, name := range map[string]string{"retained": "Session ×120", "suspects": "app.Shop.sessions", "threads": "Session.run", "waste": "app.Session.user"} {
		if !strings.Contains(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(hidden[id], ""), name) {
			t.Errorf("without values, %s lacks %q", id, name)
		}
		if !strings.Contains(shown[id], secret) {
			t.Errorf("with values, %s lacks the secret", id)
		}
	}
}

func TestAReportOfARealDumpStandsAlone(t *testing.T) {
	for dump, private := range map[string]string{realDump: "worker-0", "../../testdata/jdk/specimens.hprof.zst": "/plugins/a.jar"} {
		page := reportOf(t, dump, web.ReportOptions{})
		if strings.Contains(page, private) || !strings.Contains(reportOf(t, dump, web.ReportOptions{Values: true}), private) {
			t.Errorf("%q must be there only with values", private)
		}
		if outside := regexp.MustCompile(`(href|src)="[^#][^"]*"|url\(|@import`).FindString(page); outside != "" {
			t.Errorf("the report refers to %s", outside)
		}
		if len(sections(page)) != 6 {
			t.Errorf("the report has %d sections", len(sections(page)))
		}
	}
}

func TestAReportIsSmallWhateverTheHeap(t *testing.T) {
	classes, threads := 100_000, 200_000
	if testing.Short() {
		classes, threads = 5000, 1000
	}
	b := sagen.NewBuilder()
	long := strings.Repeat(`<"'&>`, 200) // each character takes several bytes in a page
	for i := range classes {
		name := fmt.Sprint("app.C", i)
		if i < 3000 {
			name = fmt.Sprint(long, ".C", i, long)
		}
		b.Root(b.Class(name, "data").New("data", b.NewArray("byte", max(0, 20_000-6*i))))
	}
	for i := range threads {
		if i >= 150 {
			b.Start(b.Lookup("java.lang.Thread").New())
			continue
		}
		thread := b.Thread(long)
		for depth := range 200 {
			thread.Frame(long+"."+long, long, 1000*i+depth+1, b.Objects())
		}
	}
	page := reportOf(t, b.File(t), web.ReportOptions{Values: true})
	if len(page) > web.MaxReportBytes {
		t.Errorf("the report has %d bytes", len(page))
	}
	for id, want := range map[string]string{"histogram": "&lt;&#34;", "threads": "leaves out the outer frames", "retained": "#zoom-1"} {
		if !strings.Contains(sections(page)[id], want) {
			t.Errorf("%s lacks %q", id, want)
		}
	}
}
