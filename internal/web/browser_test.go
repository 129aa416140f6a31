package web_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/heapscan/heapscan/internal/jvmtest"
	"github.com/heapscan/heapscan/internal/web"
)

// browserPatience is generous, since a loaded machine is slow to start a browser.
const browserPatience = time.Minute

// tab is a page of headless Chromium. Its test fails on an exception or a breach of the content security policy.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func TestInABrowser(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(jvmtest.Need(t, "chromium")), chromedp.WSURLReadTimeout(browserPatience), chromedp.WindowSize(1280, 1000),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0)) // as root it does not start otherwise
	allocator, cancel := chromedp.NewExecAllocator(t.Context(), options...)
	defer cancel()
	browser, cancel := chromedp.NewContext(allocator)
	defer cancel()
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]func(tab){
		"from a suspect to its object and path": followSuspect,
		"the chart zooms":                       zoomServedChart,
		"the tree expands":                      expandTree,
		"search, sort and filter":               searchAndFilter,
		"a page fills in":                       waitForGraph,
		"markup stays text":                     showMarkup,
		"no token, no page":                     lackToken,
		"the report opens from a file":          openReport,
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := chromedp.NewContext(browser)
			messages, watched := chromedp.Console(ctx), make(chan struct{})
			defer func() { cancel(); <-watched }()
			go func() {
				defer close(watched)
				for m, err := range messages {
					if err == nil && (m.IsException() || m.Source == "security") {
						t.Errorf("the browser says: %v", m)
					}
				}
			}()
			test(tab{t, ctx})
		})
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserPatience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// listen puts a site on loopback, and returns the URL of its overview.
func (b tab) listen(s site) string {
	server := httptest.NewServer(s)
	b.t.Cleanup(server.Close)
	return server.URL + s.Path()
}

// until waits for a JavaScript condition, across navigations. In it, $ and $$ select elements.
func (b tab) until(format string, args ...any) {
	b.t.Helper()
	condition := fmt.Sprintf(format, args...)
	script := `{ const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)];
		document.readyState === "complete" && Boolean(` + condition + `) }`
	var err error
	for start := time.Now(); time.Since(start) < browserPatience; time.Sleep(20 * time.Millisecond) {
		var holds bool
		if holds, err = chromedp.Run(b.ctx, chromedp.Evaluate[bool](script)); holds {
			return
		}
	}
	b.t.Fatalf("never true: %s (last error: %v)", condition, err)
}

func (b tab) visit(url string) {
	b.t.Helper()
	b.do(chromedp.Navigate(url))
	b.until(`!$("main[data-waits]")`)
}

// click presses the mouse on the middle of the first line of an element, given as JavaScript.
func (b tab) click(element string) {
	b.t.Helper()
	b.until(`!$("main[data-waits], [aria-busy]") && (window.aim = %s)`, element)
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](`{
		aim.scrollIntoView({block: "center"});
		const box = aim.getClientRects()[0];
		[box.x + box.width / 2, box.y + box.height / 2] }`))
	if err != nil {
		b.t.Fatal(err)
	}
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

// search presses the key for the search box, as one event that the page can keep from being typed, and types text.
func (b tab) search(text string) {
	b.t.Helper()
	slash := input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"}
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, slash); err != nil {
		b.t.Fatal(err)
	}
	b.press(text)
}

func (b tab) back() { b.t.Helper(); b.do(chromedp.Evaluate[chromedp.Void](`history.back()`)) }

func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.until(`$$(%q).some(e => e.textContent.includes(%q))`, selector, text)
}

func followSuspect(b tab) {
	b.visit(b.listen(serve(b.t, realDump)))
	b.shows(".suspect h3", "Workload.BUFFER")
	b.click(`$(".suspect .owner a")`)
	b.shows("h1", "byte[]")
	b.shows(".command", "heapscan inspect --referrers app.hprof 0x")
	b.shows("#path", "GC root")
	b.shows("#path", "Workload.BUFFER")
	b.click(`$("#path a")`)
	b.shows("h1", `java.lang.Thread "worker-`)
	b.back()
	b.shows("h1", "byte[]")
	b.back()
	b.shows("h2", "Leak suspects")
}

// zoomChart zooms in on a thread of the real dump, out by Back, and around by keys.
func zoomChart(b tab) {
	const cell = `$$("#chart a").find(a => a.textContent.includes("java.lang.Thread")).querySelector("rect")`
	const share = cell + `.getBoundingClientRect().width / $("#chart").clientWidth`
	b.until(`%s < 0.3`, share)
	b.click(cell)
	b.until(`%s > 0.99 && location.hash.startsWith("#zoom-")`, share)
	b.do(chromedp.Reload())
	b.until(`%s > 0.99`, share)
	b.back()
	b.until(`%s < 0.3`, share)

	b.until(`($("#chart a").focus(), true)`)
	b.press(kb.ArrowDown + kb.Enter)
	b.until(`location.hash === "#zoom-1" && %s > 0.99`, share)
	b.press(kb.Escape)
	b.until(`%s < 0.3`, share)
	b.click(cell)
}

func zoomServedChart(b tab) {
	b.visit(b.listen(serve(b.t, realDump)))
	zoomChart(b)
	b.click(`!$("#zoomed").hidden && $("#zoomed-object")`)
	b.shows("h1", "java.lang.Thread")
}

func expandTree(b tab) {
	b.visit(b.listen(serve(b.t, shopHeap("x", "app.Session").File(b.t))) + "dominators")
	const table = 6 // the level of the entries of the map of sessions
	for depth := range table {
		b.click(fmt.Sprintf(`$('[data-depth="%d"] .twisty')`, depth))
	}
	entries := fmt.Sprintf(`$$('[data-depth="%d"]:not(.more)').length`, table)
	b.until(`%s === 25`, entries)
	b.click(`$(".more a")`)
	b.until(`%s === 50`, entries)
	b.click(`$("#tree a.code")`)
	b.shows("h1", "app.Shop")
	b.back()
	b.until(`%s === 50`, entries)
	b.until(`($("#tree a.code").focus(), true)`)
	b.press(kb.ArrowLeft)
	b.until(`!$('[data-depth="1"]')`)
}

func searchAndFilter(b tab) {
	b.visit(b.listen(serve(b.t, shopHeap("x", "app.Session").File(b.t))))
	b.press("2")
	b.shows("h1", "Histogram")
	b.click(`$$("th a").find(a => a.textContent === "class")`)
	b.until(`location.search === "?sort=name" && $("tbody a").textContent === "app.Loader"`)
	b.search("sess")
	b.until(`$$("tbody tr").length === 1 && location.search.includes("q=sess") && document.activeElement.value === "sess"`)
	b.press(kb.Escape + "j" + kb.Enter)
	b.shows("h1", "120 objects")
	b.press("]")
	b.shows(".pager", "101–120 of 120")
	b.search("visits < 7" + kb.Enter)
	b.shows("h1", "7 objects")
	b.shows(".command", "--where 'visits < 7'")
	b.back()
	b.shows(".pager", "101–120 of 120")
	b.until(`$("#search").value === ""`)

	b.until(`window.before = getComputedStyle(document.body).backgroundColor`)
	b.click(`$("#theme")`)
	b.until(`getComputedStyle(document.body).backgroundColor !== before`)
}

func waitForGraph(b tab) {
	s, release := serveHeld(b.t, realDump)
	b.do(chromedp.Navigate(b.listen(s)))
	b.shows("#activity", "reading references")
	b.until(`$("progress").value === 0.25 && $$("tbody tr").length > 10 && !$("#chart")`)
	release()
	b.until(`$("#chart") && $(".suspect") && $("#activity").hidden`)
}

func (b tab) showsMarkupAsText(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.shows("main", text)
	}
	b.until(`!window.injected && document.scripts.length === 1 && !document.images.length`)
}

func showMarkup(b tab) {
	const inString = "<script>window.injected=1</script>"
	path := shopHeap(markup, markupClass).File(b.t)
	base := b.listen(serve(b.t, path))
	for _, page := range []string{"", "threads", "waste", "histogram?q=Evil", "instances?class=" + url.QueryEscape(markupClass)} {
		b.visit(base + page)
		b.showsMarkupAsText("Evil<script>")
	}
	b.click(`$("tbody a")`)
	b.shows("h1", markupClass)
	b.click(`$("td a.string")`)
	b.shows("pre", markup)
	b.showsMarkupAsText(inString)

	b.visit(b.reportURL(path, web.ReportOptions{Values: true}))
	b.showsMarkupAsText(markupClass, inString)
}

func lackToken(b tab) {
	s := serve(b.t, realDump)
	base := b.listen(s)
	b.visit(base) // having been there must not open the way
	for _, page := range []string{"/", "/histogram", "/histogram?format=json"} {
		b.visit(strings.TrimSuffix(base, s.Path()) + page)
		b.until(`performance.getEntriesByType("navigation")[0].responseStatus === 403 && document.body.textContent.trim() === %q`,
			"The token is missing or wrong. Open the URL that heapscan printed.")
	}
}

func (b tab) reportURL(dump string, options web.ReportOptions) string {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(reportOf(b.t, dump, options)), 0o600); err != nil {
		b.t.Fatal(err)
	}
	return "file://" + filepath.ToSlash(path)
}

func openReport(b tab) {
	b.visit(b.reportURL(realDump, web.ReportOptions{}))
	b.shows("#suspects", "Workload.BUFFER")
	b.shows("#histogram", "java.lang.String")
	b.until(`getComputedStyle($(".masthead")).position === "sticky" && !performance.getEntriesByType("resource").length`)
	zoomChart(b)
}
