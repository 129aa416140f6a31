package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/heapscan/heapscan/sagen"
)

func init() {
	heaps["orders"] = ordersHeap
	heaps["hostile"] = func(b *sagen.Builder) {
		b.Root(b.Class("=evil\x1b[2J.\u202eName", "te\axt").New("te\axt", "@SUM(1)\x1b]0;title\a\u009b"))
	}
}

// ordersHeap has three orders that are alive and one that is not, and one class from two loaders.
func ordersHeap(b *sagen.Builder) {
	order := b.Class("shop.Order", "int id", "double total", "customer")
	rush := b.Class("shop.RushOrder", "long deadline").Extends(order)
	ann := b.Class("shop.Customer", "name").New("name", "Ann")
	b.Root(order.New("id", 1, "total", 9.5, "customer", ann), order.New("id", 2, "customer", ann))
	b.Root(rush.New("id", 3, "deadline", 99, "customer", b.Lookup("shop.Customer").New("name", "Bob, Jr.")))
	order.New("id", 4)
	for range 2 {
		b.Root(b.Class("app.Plugin").LoadedBy(b.Loader("app.Loader")).New())
	}
}

// manyRows returns a snapshot whose listing fills any pipe.
func manyRows(t *testing.T) string {
	t.Helper()
	b := sagen.NewBuilder()
	item := b.Class("Item", "int id")
	for i := range 50_000 {
		item.New("id", i)
	}
	return b.File(t)
}

// startReading starts heapscan, and returns once it has written a line.
func startReading(t *testing.T, args ...string) (cmd *exec.Cmd, closeOutput func() error, stderr *bytes.Buffer) {
	t.Helper()
	cmd, stderr = exec.CommandContext(t.Context(), "heapscan", args...), new(bytes.Buffer)
	cmd.Stderr = stderr
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(out).ReadString('\n')
	}
	if err != nil {
		t.Fatal(err)
	}
	return cmd, out.Close, stderr
}

func TestClosedPipe(t *testing.T) {
	list := []string{"instances", "--class", "Item", "--fields", "--format", "ndjson", manyRows(t)}
	for flag, want := range map[string]int{"--exact": exitDone, "--fail-if=fields.id == 49999": exitCondition} {
		cmd, closeOutput, stderr := startReading(t, append(list, flag)...)
		_ = closeOutput()
		_ = cmd.Wait()
		if got := cmd.ProcessState.ExitCode(); got != want || want == exitDone && stderr.Len() > 0 {
			t.Errorf("with %s: status %d and %q, want %d", flag, got, stderr, want)
		}
	}
}

func TestInterrupt(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	endless := filepath.Join(t.TempDir(), "endless.star")
	if err := os.WriteFile(endless, []byte("for i in range(8192): emit(text = 'x' * 10)\nwhile True: pass"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd, _, stderr := startReading(t, "script", endless, manyRows(t), "--format", "csv", "--limit", "6000")
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	if got := cmd.ProcessState.ExitCode(); got != exitInterrupted || stderr.Len() > 0 {
		t.Errorf("status %d and %q", got, stderr)
	}
}
