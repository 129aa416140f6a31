package heap

import (
	"iter"
	"slices"
)

// ClassSet is a set of classes, indexed by [ClassID]. It has one entry for each
// class of its catalog.
type ClassSet []bool

// IDs yields the members in ascending order.
func (s ClassSet) IDs() iter.Seq[ClassID] {
	return func(yield func(ClassID) bool) {
		for id, member := range s {
			if member && !yield(ClassID(id)) {
				return
			}
		}
	}
}

// All returns the set of every class.
func (c *Catalog) All() ClassSet { return slices.Repeat(ClassSet{true}, len(c.Classes)) }

// Exactly returns the set of the given classes.
func (c *Catalog) Exactly(ids ...ClassID) ClassSet {
	set := make(ClassSet, len(c.Classes))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// Subtypes returns the set of the given classes, their subclasses and, where
// the format records interfaces, their implementers.
func (c *Catalog) Subtypes(ids ...ClassID) ClassSet {
	set := make(ClassSet, len(c.Classes))
	for pending := slices.Clone(ids); len(pending) > 0; {
		id := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if !set[id] {
			set[id] = true
			pending = append(pending, c.derived()[id]...)
		}
	}
	return set
}

// indexSubtypes lists the direct subtypes of each class.
func (c *Catalog) indexSubtypes() [][]ClassID {
	derived := make([][]ClassID, len(c.Classes))
	for id := range c.Classes {
		class := &c.Classes[id]
		if class.Super != NoClass {
			derived[class.Super] = append(derived[class.Super], ClassID(id))
		}
		for _, implemented := range class.Interfaces {
			if int(implemented) < len(derived) {
				derived[implemented] = append(derived[implemented], ClassID(id))
			}
		}
	}
	return derived
}
