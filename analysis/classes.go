package analysis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/snapshot"
	"github.com/heapscan/heapscan/walker"
)

// ClassesOptions adjusts [Classes].
type ClassesOptions struct {
	Page
	Class      string // if set, only the classes that it selects, as [heap.Catalog.Select] does
	Duplicates bool   // only names that several loaders define
	Redefined  bool   // only classes that an agent redefined or retransformed; needs a core
}

// ClassRow is one class.
type ClassRow struct {
	Class   string    `json:"class"`
	Address heap.Addr `json:"address"`
	Loader  heap.Addr `json:"loader"` // zero for the boot loader
	Super   string    `json:"super,omitempty" text:"-"`
	// InstanceSize is absent for an array class.
	InstanceSize heap.Bytes `json:"instance_size,omitzero"`
	Estimated    bool       `json:"estimated,omitempty" text:"-"` // the sizes may differ from the JVM's own
	Count        int64      `json:"count"`                        // instances of exactly this class
	Shallow      heap.Bytes `json:"shallow"`
	Copies       int        `json:"copies"` // classes of this name, this one included
	Redefined    int        `json:"redefined,omitempty"`
}

// Classes lists classes by name, with or without instances. It builds no index.
func Classes(ctx context.Context, snap *snapshot.Snapshot, options ClassesOptions) (Table[ClassRow], error) {
	catalog := snap.Catalog()
	if options.Redefined && !catalog.Info.HasCode {
		return Table[ClassRow]{}, needsCore("redefinitions")
	}
	classes, err := selectOrAll(catalog, options.Class)
	if err != nil {
		return Table[ClassRow]{}, err
	}
	totals, report, err := walker.Count(ctx, snap, classes, walker.Auto)
	if err != nil {
		return Table[ClassRow]{}, err
	}
	var rows []ClassRow
	for id := range classes.IDs() {
		class := catalog.Class(id)
		if class.Addr == 0 && totals[id].Count == 0 { // a stand-in that turned out not to be needed
			continue
		}
		row := ClassRow{
			Class: class.Name, Address: class.Addr, Loader: class.Loader, Estimated: class.Estimated,
			Count: totals[id].Count, Shallow: totals[id].Size,
			Copies: len(catalog.Named(class.Name)), Redefined: class.Redefinitions,
		}
		if class.Super != heap.NoClass {
			row.Super = catalog.Class(class.Super).Name
		}
		if !class.IsArray() {
			row.InstanceSize = class.Size
		}
		if (row.Copies > 1 || !options.Duplicates) && (row.Redefined > 0 || !options.Redefined) {
			rows = append(rows, row)
		}
	}
	slices.SortStableFunc(rows, func(a, b ClassRow) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Loader, b.Loader))
	})
	return newTable(snap, rows, options.Page, report.Warnings...), nil
}

func needsCore(fact string) error {
	return fmt.Errorf("%s: %w; use a core dump, a capture or --pid", fact, heap.ErrNotRecorded)
}

// MethodsOptions adjusts [Methods].
type MethodsOptions struct {
	Page
	Class string // as [heap.Catalog.Select] takes it
}

// MethodRow is one method with the state of its code.
type MethodRow struct {
	Class     string    `json:"class"`
	Loader    heap.Addr `json:"loader" text:"-"`
	Method    string    `json:"method"`
	State     string    `json:"state"`             // "interpreted", "compiled", "native" or "abstract"
	Tier      int       `json:"tier"`              // 1 to 3 are C1 and 4 is C2; 0 is not compiled
	GaveUp    string    `json:"gave_up,omitempty"` // the compilers that will not compile it: "C1", "C2" or "C1, C2"
	Signature string    `json:"signature"`
}

// Methods says how each method of some classes runs. It needs a core.
func Methods(ctx context.Context, snap *snapshot.Snapshot, options MethodsOptions) (Table[MethodRow], error) {
	return mapped.Guarded(func() (none Table[MethodRow], err error) {
		catalog := snap.Catalog()
		if !catalog.Info.HasCode {
			return none, needsCore("methods")
		}
		classes, err := selectOrAll(catalog, options.Class)
		if err != nil {
			return none, err
		}
		var rows []MethodRow
		for id := range classes.IDs() {
			methods, err := snap.Source().Methods(id)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return none, fmt.Errorf("methods of %s: %w", catalog.Class(id).Name, err)
			}
			for _, method := range methods {
				rows = append(rows, methodRow(catalog.Class(id), method))
			}
		}
		slices.SortStableFunc(rows, func(a, b MethodRow) int {
			return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Loader, b.Loader),
				cmp.Compare(a.Method, b.Method), cmp.Compare(a.Signature, b.Signature))
		})
		return newTable(snap, rows, options.Page), nil
	})
}

func methodRow(class *heap.Class, m heap.Method) MethodRow {
	row := MethodRow{Class: class.Name, Loader: class.Loader, Method: m.Name, Signature: m.Signature, Tier: m.Tier, State: "interpreted"}
	switch {
	case m.Native:
		row.State = "native"
	case m.Abstract:
		row.State = "abstract"
	case m.Compiled:
		row.State = "compiled"
	}
	switch {
	case m.NotC1Compilable && m.NotC2Compilable:
		row.GaveUp = "C1, C2"
	case m.NotC1Compilable:
		row.GaveUp = "C1"
	case m.NotC2Compilable:
		row.GaveUp = "C2"
	}
	return row
}
