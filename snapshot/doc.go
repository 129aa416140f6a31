// Package snapshot is the front door of the heapscan library.
//
// [Open] reads an HPROF heap dump or a HotSpot core dump, compressed or not, and
// joins it with its index. [Snapshot.Instances] then gives the instances of a
// class, whose fields read as plain Go values:
//
//	snap, err := snapshot.Open(ctx, "app.hprof", snapshot.Options{})
//	if err != nil {
//		return err
//	}
//	defer snap.Close()
//	for order, err := range snap.Instances(ctx, "com.shop.Order") {
//		if err != nil {
//			return err
//		}
//		name, _ := order.Get("customer", "name")
//		fmt.Println(order.Addr, name)
//	}
//
// Package analysis answers the larger questions about a Snapshot, such as what
// leaks, and package walker lists instances without building an index.
package snapshot
