package analysis_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heapscan/heapscan/analysis"
	"github.com/heapscan/heapscan/snapshot"
)

func ExampleLeaks() {
	ctx := context.Background()
	snap, err := snapshot.Open(ctx, "../testdata/jdk17-g1.hprof.gz", snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer snap.Close()

	leaks, err := analysis.Leaks(ctx, snap, analysis.LeaksOptions{})
	if err != nil {
		log.Print(err)
		return
	}
	for _, suspect := range leaks.Rows {
		if suspect.Kind == analysis.ThreadLocalLeak {
			fmt.Println(suspect.Summary, "retains", suspect.Retained>>20, "MiB")
		}
	}
	// Output: static Workload.BUFFER in 4 threads retains 4 MiB
}
