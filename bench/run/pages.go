package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"
)

// quickPages are the browser's views of [quickQuestions]. The overview has the leak suspects.
var quickPages = []string{"object?address=ADDRESS", "paths?address=ADDRESS", "dominators", "histogram?sort=retained", ""}

// pages times the first request for each page, on a server that was started with the present index.
func (b *bench) pages() {
	needle, err := b.needle(large)
	server := b.command(b.heapscan("serve FILE", large)...)
	stdout, pipeErr := server.StdoutPipe()
	var base string
	if err = cmp.Or(err, pipeErr, server.Start()); server.Process != nil {
		defer func() {
			_ = server.Process.Signal(os.Interrupt) // fails only if it has ended
			_ = server.Wait()                       // reports the interrupt
		}()
		base, _ = bufio.NewReader(stdout).ReadString('\n') // without it, each request fails
	}
	for _, page := range quickPages {
		s := sample{err: err}
		if err == nil {
			s = fetch(strings.TrimSpace(base) + strings.Replace(page, "ADDRESS", needle, 1))
		}
		b.printTime("page `/"+page+"`, indexed", large, s, b.read, 0.5)
	}
}

// fetch asks again for as long as the server says that it is still working.
func fetch(url string) sample {
	for start := time.Now(); ; {
		response, err := http.Get(url)
		if err != nil {
			return sample{err: err}
		}
		_, err = io.Copy(io.Discard, response.Body)
		switch err = cmp.Or(err, response.Body.Close()); {
		case err != nil || response.StatusCode == http.StatusOK:
			return sample{seconds: time.Since(start).Seconds(), err: err}
		case response.StatusCode != http.StatusAccepted:
			return sample{err: fmt.Errorf("%s: %s", url, response.Status)}
		}
	}
}
