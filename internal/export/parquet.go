package export

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
)

// Tables is where [Parquet] writes.
type Tables struct{ Objects, References, Classes, Snapshots io.Writer }

// The rows of the small tables. An address is signed, since some engines lack unsigned numbers.
type (
	classRow struct {
		Snapshot string `parquet:"snapshot,dict"`
		ClassID  int32  `parquet:"class_id"`
		Class    string `parquet:"class"`
		Address  int64  `parquet:"address"`
		Loader   int64  `parquet:"loader"`
		SuperID  *int32 `parquet:"super_id"`
		Count    int64  `parquet:"count"`
		Shallow  int64  `parquet:"shallow"`
		Retained int64  `parquet:"retained"`
	}
	snapshotRow struct {
		Snapshot  string    `parquet:"snapshot"`
		File      string    `parquet:"file"`
		Taken     time.Time `parquet:"taken,optional,timestamp(millisecond)"`
		Version   string    `parquet:"version,optional"`
		Collector string    `parquet:"collector,optional"`
		Objects   int64     `parquet:"objects"`
		Warnings  []string  `parquet:"warnings,list"`
	}
)

// Parquet writes the objects, their references, the classes, and one row about
// the snapshot. Every row begins with id; if that is empty, with a hash of the
// snapshot's time and totals, which does not depend on its name or compression.
func Parquet(ctx context.Context, snap *snapshot.Snapshot, id string, out Tables) error {
	g, err := snap.Graph(ctx)
	if err != nil {
		return err
	}
	return mapped.Guard(func() error {
		if id == "" {
			id = contentID(g.Objects())
		}
		if err := writeGraph(ctx, g, id, out); err != nil {
			return err
		}
		info := snap.Catalog().Info
		about := snapshotRow{
			Snapshot: id, File: snap.File().Name, Taken: info.Taken, Version: info.Version, Collector: info.Collector,
			Objects: int64(g.Objects().Len()),
		}
		for _, warning := range snap.Warnings() {
			about.Warnings = append(about.Warnings, warning.Message)
		}
		return errors.Join(
			parquet.Write(out.Classes, classRows(g, id), compression()),
			parquet.Write(out.Snapshots, []snapshotRow{about}, compression()))
	})
}

func compression() parquet.WriterOption { return parquet.Compression(&parquet.Snappy) }

func contentID(objects *index.Objects) string {
	const idBytes = 8
	info := objects.Heap().Info
	sum := sha256.Sum256(fmt.Append(nil, info.Taken.UnixNano(), info.PID, objects.Totals()))
	return hex.EncodeToString(sum[:idBytes])
}

func classRows(g *index.Graph, id string) []classRow {
	classes, totals, retained := g.Objects().Heap().Classes, g.Objects().Totals(), g.RetainedByClass()
	var rows []classRow
	for i := range classes {
		class := &classes[i]
		row := classRow{
			Snapshot: id, ClassID: int32(i), Class: class.Name, Address: int64(class.Addr), Loader: int64(class.Loader),
			Count: totals[i].Count, Shallow: int64(totals[i].Size), Retained: int64(retained[i]),
		}
		if class.Super != heap.NoClass {
			row.SuperID = new(int32(class.Super))
		}
		if class.Addr != 0 || row.Count > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}
