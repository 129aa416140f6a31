package analysis

import (
	"context"

	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/snapshot"
)

// PrepareOptions adjusts [Prepare].
type PrepareOptions struct {
	Graph bool // build the graph layer too
}

// IndexRow is a folder that holds an index, or held one.
type IndexRow = index.Folder

// Prepare builds the index ahead of the questions, and says where it is kept.
// Open a small snapshot with snapshot.Options.Keep, or nothing is.
func Prepare(ctx context.Context, snap *snapshot.Snapshot, options PrepareOptions) (Table[IndexRow], error) {
	_, err := snap.Objects(ctx)
	if err == nil && options.Graph {
		_, err = Leaks(ctx, snap, LeaksOptions{}) // it builds the graph, and its answer is kept with it
	}
	return newTable(snap, snap.Store().Folders(), Page{}), err
}
