package main

import (
	"bufio"
	"html"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/heapscan/heapscan/internal/jvmtest"
)

func fetch(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusBadRequest {
		t.Fatalf("%s: %s, %v", url, response.Status, err)
	}
	return string(body)
}

// A page's command is pasted into a shell, and must print what the page gives as JSON.
func TestEachPageShowsTheCommandThatGivesItsJSON(t *testing.T) {
	shell, dump := jvmtest.Need(t, "sh"), jvmtest.Path(t, "testdata/jdk17-g1.hprof.gz")
	server := exec.CommandContext(t.Context(), "heapscan", "serve", "--like-mat", "--index-dir", t.TempDir(), dump)
	out, err := server.StdoutPipe()
	if err != nil || server.Start() != nil {
		t.Fatal("heapscan did not start", err)
	}
	base, _ := bufio.NewReader(out).ReadString('\n')
	if base = strings.TrimSpace(base); !regexp.MustCompile(`^http://127\.0\.0\.1:\d+/\w{26}/$`).MatchString(base) {
		t.Fatalf("the URL is %q", base)
	}
	address := regexp.MustCompile(`0x[0-9a-f]+`).FindString(fetch(t, base+"dominators?format=json"))
	command := regexp.MustCompile(`<div class="command"><code>(.*?)</code>`)
	for _, page := range []string{
		"?", "info?", "histogram?by=package&q=util&sort=count", "loaders?", "threads?group=all&name=worker", "threads?locals=1",
		"instances?class=java.util.HashMap$Node&exact=1&sort=retained&where=hash+%25+7+==+0+and+key+!=+'x'",
		"object?address=" + address, "object?class=Workload$Order", "paths?address=" + address, "paths?class=Workload$Line",
		"dominators?by=class", "dominators?address=" + address, "waste?kind=boxed-numbers",
	} {
		url := base + page + "&limit=10000"
		want := fetch(t, url+"&format=json")
		line := html.UnescapeString(command.FindStringSubmatch(fetch(t, url))[1])
		got, err := exec.CommandContext(t.Context(), shell, "-c", line+" --format json").Output()
		if err != nil || string(got) != want {
			t.Errorf("%s: %v\n%s prints\n%.300s\nand the page gives\n%.300s", page, err, line, got, want)
		}
	}
	if server.Process.Signal(os.Interrupt) == nil && server.Wait() != nil {
		t.Errorf("after an interrupt: %v", server.ProcessState)
	}
}
