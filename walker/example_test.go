package walker_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

func ExampleIterateOverInstancesOfClass() {
	ctx := context.Background()
	snap, err := snapshot.Open(ctx, "../testdata/jdk17-g1.hprof.gz", snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer snap.Close()

	var size heap.Bytes
	needle := snap.Catalog().Named("Workload$Needle")[0]
	report, err := walker.IterateOverInstancesOfClass(ctx, snap, needle, walker.Options{}, func(object heap.Header) bool {
		size += object.Size
		return true // false would stop the walk
	})
	fmt.Println(report.Matches, "needles of", size, "bytes, by", report.Mode, err)
	// Output: 1000 needles of 24000 bytes, by scan <nil>
}
