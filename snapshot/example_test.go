package snapshot_test

import (
	"context"
	"fmt"
	"log"

	"github.com/heapscan/heapscan/snapshot"
)

func Example() {
	ctx := context.Background()
	snap, err := snapshot.Open(ctx, "../testdata/jdk17-g1.hprof.gz", snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer snap.Close()

	for needle, err := range snap.Instances(ctx, "Workload$Needle") {
		if err != nil {
			log.Print(err)
			return
		}
		if serial, _ := needle.Get("serial"); serial == int64(7) {
			fmt.Println(needle.Get("label"))
		}
	}
	// Output: needle-7 <nil>
}

func ExampleObject_Entries() {
	ctx := context.Background()
	snap, err := snapshot.Open(ctx, "../testdata/jdk17-g1.hprof.gz", snapshot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer snap.Close()

	customers, err := snap.Static(ctx, "Workload", "CUSTOMERS")
	if err != nil {
		log.Print(err)
		return
	}
	for entry, err := range customers.(snapshot.Object).Entries() {
		if err != nil || entry.Key == int64(3) {
			break
		}
		city, _ := entry.Value.(snapshot.Object).Get("city")
		fmt.Println(entry.Key, city)
	}
	// Output:
	// 0 Oslo
	// 1 Zürich
	// 2 東京
}
