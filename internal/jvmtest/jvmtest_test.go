package jvmtest_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/heapscan/heapscan/internal/jvmtest"
)

func TestParseHistogram(t *testing.T) {
	got := jvmtest.ParseHistogram(t, `
 num     #instances         #bytes  class name (module)
   1:            10            240  [B (java.base@17)
   2:             2             32  shop.Cart
   3:             1             16  shop.Cart
Total            13            288`)
	if len(got) != 2 || got["byte[]"] != (jvmtest.Tally{Count: 10, Bytes: 240}) || got["shop.Cart"] != (jvmtest.Tally{Count: 3, Bytes: 48}) {
		t.Errorf("got %v", got)
	}
}

func TestWorkloadHoldsItsNeedles(t *testing.T) {
	vm := jvmtest.AtLeast(t, 8).Start(t, jvmtest.Program{Source: jvmtest.Workload, Args: []string{"service", "1"}})
	if got := vm.Histogram(t)["Workload$Needle"].Count; got != 1000 {
		t.Errorf("the histogram has %d needles, want 1000", got)
	}
	dump, err := os.ReadFile(vm.HeapDump(t))
	if err != nil || !bytes.Contains(dump, []byte("Workload$Needle")) {
		t.Errorf("the dump does not name the needles (error: %v)", err)
	}
}
