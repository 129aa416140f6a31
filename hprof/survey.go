package hprof

import (
	"context"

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
			return &decoder{Source: s, want: none, note: func(at heap.Place) {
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

// classOf returns the class id of an instance or object array, and the bytes of an instance's values.
func (w idWidth) classOf(record []byte) (key uint64, length uint32) {
	if record[0] == subInstance {
		return w.id(record[w.afterTrace():]), be32(record[w.valuesAt()-4:])
	}
	return w.id(record[w.afterTrace()+4:]), 0
}

// findings is the result of a survey.
type findings struct {
	classes  []heap.Place // every class record
	examples []heap.Place // the first object of each class id
}

// survey passes over a heap whose classes are not known yet.
func (c *cataloger) survey(ctx context.Context) (findings, error) {
	s, err := c.provisionalSource()
	if err != nil {
		return findings{}, err
	}
	var found findings
	seen := map[uint64]bool{0: true}
	_, err = s.notes(ctx, "finding classes",
		func(record []byte) bool { return !isRootLike(record[0]) },
		func(at heap.Place) error {
			if c.data[at] == subClass {
				found.classes = append(found.classes, at)
			} else if key, _ := c.ids.classOf(c.data[at:]); !seen[key] {
				seen[key] = true
				found.examples = append(found.examples, at)
			}
			if max(len(found.classes), len(found.examples)) > MaxClasses {
				return errTooManyClasses
			}
			return nil
		})
	return found, err
}

// provisionalSource returns a source to which every instance and object array
// is doubtful, and which knows class ids only to find its way after damage.
func (c *cataloger) provisionalSource() (*Source, error) {
	catalog := heap.NewCatalog(heap.Info{Layout: heap.Layout{Alignment: 8}}, []heap.Class{{Super: heap.NoClass, Elem: heap.Byte}}, nil)
	catalog.State = encodeState(facts{IDWidth: uint32(c.ids), StackChunk: heap.NoClass}, make([]classFacts, 1), c.dump.spans)
	s, err := newSource(c.data, nil, catalog)
	if err != nil {
		return nil, err
	}
	s.table = newClassTable(len(c.names))
	for key := range c.names {
		*s.table.find(key) = classSlot{key: key, length: lengthOther}
	}
	return s, nil
}
