package modes

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/index"
	"github.com/heapscan/heapscan/internal/mapped"
	"github.com/heapscan/heapscan/walker"
)

// Subject is a heap under measurement. It has a temporary index of its own, so
// that the build is timed whether or not the snapshot has one.
type Subject struct {
	source  heap.Source
	objects *index.Objects
	totals  []index.Total
	cost    IndexCost
}

// With calls use with the subject of a source. Meanwhile its index is in
// indexDir, or in the folder for temporary files if that is empty.
func With(ctx context.Context, source heap.Source, indexDir string, use func(*Subject) error) (err error) {
	store, err := index.NewStore(index.StoreOptions{IndexDir: indexDir})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return mapped.Guard(func() error {
		start := time.Now()
		objects, err := index.BuildObjects(ctx, store, source)
		if err != nil {
			return err
		}
		cost := IndexCost{BuildSeconds: time.Since(start).Seconds(), Size: heap.Bytes(objects.Size())}
		return use(&Subject{source: source, objects: objects, totals: slices.Clone(objects.Totals()), cost: cost})
	})
}

// Source implements [walker.Target].
func (s *Subject) Source() heap.Source { return s.source }

// Indexed implements [walker.Target].
func (s *Subject) Indexed() *index.Objects { return s.objects }

// Objects implements [walker.Target].
func (s *Subject) Objects(context.Context) (*index.Objects, error) { return s.objects, nil }

// typicalMatches is how many instances the default class should have.
const typicalMatches = 1000

// TypicalClass scans a heap, and names the class that an empty [Options.Class] stands for.
func TypicalClass(ctx context.Context, source heap.Source) (string, error) {
	s := &Subject{source: source}
	var err error
	if s.totals, _, err = walker.Count(ctx, s, source.Catalog().All(), walker.Scan); err != nil {
		return "", err
	}
	return s.classWithAbout(typicalMatches), nil
}

// classWithAbout names the class without subclasses whose number of instances
// is closest to want, by ratio. One of the JDK's must be twice as close.
func (s *Subject) classWithAbout(want int64) string {
	catalog := s.source.Catalog()
	extended := make([]bool, len(catalog.Classes))
	for id := range catalog.Classes {
		if super := catalog.Classes[id].Super; super != heap.NoClass {
			extended[super] = true
		}
	}
	best, closest := everything, math.Inf(1)
	for id, total := range s.totals {
		name := catalog.Classes[id].Name
		distance := math.Abs(math.Log2(float64(total.Count) / float64(want)))
		if strings.HasPrefix(name, "java.") || strings.HasPrefix(name, "jdk.") || strings.HasPrefix(name, "sun.") {
			distance++
		}
		if !extended[id] && distance < closest {
			best, closest = name, distance
		}
	}
	return best
}

// everything names the class of which every object is an instance.
const everything = "java.lang.Object"
