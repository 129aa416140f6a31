package hprof

import (
	"context"
	"iter"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/scan"
)

// notes passes over the heap and gives take, in order, the place of each
// sub-record that keep accepts, among those that a decoder notes.
func (s *Source) notes(ctx context.Context, task string, keep func(record []byte) bool, take func(heap.Place) error) (scan.Report, error) {
	none := s.catalog.Exactly()
	return scan.Run(ctx, s, scan.Job[[]heap.Place]{
		Task:  task,
		Begin: func(places *[]heap.Place, _ int) { *places = (*places)[:0] },
		Decoder: func(places *[]heap.Place) heap.Decoder {
			return &decoder{Source: *s, want: none, note: func(at heap.Place) {
				if keep(s.data[at:]) {
					*places = append(*places, at)
				}
			}}
		},
		Commit: func(places *[]heap.Place, _ scan.Chunk) error {
			for _, at := range *places {
				if err := take(at); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

// findings is the result of a survey.
type findings struct {
	classes       []heap.Place // every class record
	examples      []heap.Place // the first object of each class that was not known
	hasClassRoots bool
}

// survey passes over a heap of which the catalog has only some classes.
func (c *cataloger) survey(ctx context.Context, partial *heap.Catalog) (findings, error) {
	s, err := newSource(c.data, c.file, partial)
	if err != nil {
		return findings{}, err
	}
	// The ids of the other classes help to find the way after damage.
	s.fillTable(len(c.names))
	for key := range c.names {
		if slot := s.table.find(key); slot.key == 0 {
			*slot = classSlot{key: key, class: s.facts.Undefined, length: lengthOther}
		}
	}
	var found findings
	seen := map[uint64]bool{0: true}
	_, err = s.notes(ctx, "finding classes",
		func(record []byte) bool { return !isRootLike(record[0]) || record[0] == subRootStickyClass },
		func(at heap.Place) error {
			switch c.data[at] {
			case subRootStickyClass:
				found.hasClassRoots = true
			case subClass:
				found.classes = append(found.classes, at)
			default:
				if key, _ := c.ids.classOf(c.data[at:]); !seen[key] {
					seen[key] = true
					found.examples = append(found.examples, at)
				}
			}
			if max(len(found.classes), len(found.examples)) > maxClasses {
				return ErrTooManyClasses
			}
			return nil
		})
	return found, err
}

// leadingRecords yields the sub-records of the dump with their places, up to the first damage.
func (o *outline) leadingRecords(d *dump) iter.Seq2[heap.Place, []byte] {
	return func(yield func(heap.Place, []byte) bool) {
		for _, span := range d.spans {
			for at := span.Start; at < span.End; {
				b := o.data[at:span.End]
				size, _ := o.ids.measure(b)
				if size == 0 || size > len(b) || !yield(at, b[:size]) {
					return
				}
				at += heap.Place(size)
			}
		}
	}
}

func (o *outline) leadingClasses(d *dump) []heap.Place {
	var places []heap.Place
	for at, record := range o.leadingRecords(d) {
		if isInstanceOrArray(record[0]) || len(places) > maxClasses {
			break
		}
		if record[0] == subClass {
			places = append(places, at)
		}
	}
	return places
}
