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
	"github.com/heapscan/heapscan/internal/parallel"
	"github.com/heapscan/heapscan/internal/progress"
	"github.com/heapscan/heapscan/snapshot"
)

// Tables is where [Parquet] writes.
type Tables struct{ Objects, References, Classes, Snapshots io.Writer }

// The rows of the tables. An address is signed, since some engines lack unsigned numbers.
type (
	objectRow struct {
		Snapshot     string `parquet:"snapshot,dict"`
		Address      int64  `parquet:"address,delta"`
		Class        string `parquet:"class,dict"`
		ClassID      int32  `parquet:"class_id,dict"`
		Length       int64  `parquet:"length,dict"`
		Shallow      int64  `parquet:"shallow,dict"`
		Retained     int64  `parquet:"retained,dict"`
		Dominator    int64  `parquet:"dominator,delta"`
		Reachability string `parquet:"reachability,dict"`
	}
	referenceRow struct {
		Snapshot string `parquet:"snapshot,dict"`
		Source   int64  `parquet:"source,delta"`
		Target   int64  `parquet:"target,delta"`
		Kind     string `parquet:"kind,dict"`
		Field    string `parquet:"field,dict"`
		Element  int64  `parquet:"element,delta"`
		Strength string `parquet:"strength,dict"`
	}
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

// groupObjects is how many objects go into a row group, and their references into another.
const groupObjects = 1 << 19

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

// writeGraph writes the two large tables in one pass. Row groups are encoded in parallel.
func writeGraph(ctx context.Context, g *index.Graph, id string, out Tables) error {
	type groups struct{ objects, references *rowGroup }
	objects := parquet.NewWriter(out.Objects, parquet.SchemaOf(objectRow{}), compression())
	references := parquet.NewWriter(out.References, parquet.SchemaOf(referenceRow{}), compression())
	count := g.Objects().Len()
	task := progress.Start(ctx, "writing the tables", int64(count))
	defer task.End()

	work := func(i int, s *groups) error {
		if s.objects == nil {
			s.objects, s.references = newRowGroup(objects), newRowGroup(references)
		}
		for n := i * groupObjects; n < min((i+1)*groupObjects, count); n++ {
			addRows(g, id, heap.Node(n), s.objects, s.references)
		}
		return errors.Join(s.objects.finish(), s.references.finish())
	}
	commit := func(_ int, s *groups) error {
		task.Add(groupObjects)
		return errors.Join(s.objects.commit(), s.references.commit())
	}
	if err := parallel.Ordered(ctx, (count+groupObjects-1)/groupObjects, work, commit); err != nil {
		return err
	}
	return errors.Join(objects.Close(), references.Close())
}

// addRows adds the [objectRow] of n, and a [referenceRow] for each of its references but that to its class.
func addRows(g *index.Graph, id string, n heap.Node, objects, references *rowGroup) {
	all := g.Objects()
	address := func(n heap.Node) parquet.Value {
		if n == heap.NoNode {
			return number(0)
		}
		return number(all.Object(n).Addr)
	}
	o := all.Object(n)
	objects.add(text(id), number(o.Addr), text(all.Heap().Class(o.Class).Name), parquet.Int32Value(int32(o.Class)),
		number(o.Length), number(o.Size), number(g.Retained(n)), address(g.Dominator(n)), text(g.Strength(n).String()))
	for ref := range g.References(n) {
		if ref.Via == index.ViaClass {
			break
		}
		if ref.Via != index.ViaElement {
			ref.Index = 0
		}
		references.add(text(id), number(o.Addr), address(ref.To),
			text(ref.Via.String()), text(ref.Name), number(ref.Index), text(ref.Strength.String()))
	}
}
