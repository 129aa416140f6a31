package hprof

import (
	"fmt"
	"math/bits"

	"github.com/heapscan/heapscan/heap"
)

// recordIndex finds top-level records by the id that begins their body. HotSpot
// writes its whole symbol table, of which a dump uses little, so the index holds
// offsets alone, in a hash table with linear probing.
type recordIndex struct {
	*outline
	// Frames, of which there can be millions, are numbered in order. A table
	// by id keeps them in that order, and in the cache.
	dense []int
	slots []int // zero is empty
	shift uint
}

func (o *outline) index(records []int) *recordIndex {
	x := &recordIndex{outline: o, dense: make([]int, len(records)+2)}
	sparse := 0
	for _, at := range records {
		if x.idAt(at) >= uint64(len(x.dense)) {
			sparse++
		}
	}
	log := bits.Len(uint(2*sparse) | 1)
	x.slots, x.shift = make([]int, 1<<log), uint(64-log)
	for _, at := range records {
		*x.slot(x.idAt(at)) = at
	}
	return x
}

func (x *recordIndex) idAt(at int) uint64 { return x.ids.id(x.data[at+recordHeaderSize:]) }

func (x *recordIndex) slot(id uint64) *int {
	if id < uint64(len(x.dense)) {
		return &x.dense[id]
	}
	for i := spread(id) >> x.shift; ; i = (i + 1) & uint64(len(x.slots)-1) {
		if at := x.slots[i]; at == 0 || x.idAt(at) == id {
			return &x.slots[i]
		}
	}
}

// find returns what follows the id in a record's body, or nil if there is no such record.
func (x *recordIndex) find(id uint64) []byte {
	at := *x.slot(id)
	if at == 0 {
		return nil
	}
	return x.body(at)[x.ids:]
}

// symbolTable gives the text of UTF8 records. Each is decoded once, so a long
// name costs its bytes once however often it is used.
type symbolTable struct {
	records *recordIndex
	texts   map[uint64]string
}

func (o *outline) symbolTable() *symbolTable {
	return &symbolTable{records: o.index(o.symbols), texts: map[uint64]string{}}
}

// text returns a symbol, or "" if the file lacks it.
func (t *symbolTable) text(id uint64) string {
	text, ok := t.texts[id]
	if !ok {
		text = heap.SymbolText(t.records.find(id))
		t.texts[id] = text
	}
	return text
}

// name returns a symbol, or a stand-in made of its id.
func (t *symbolTable) name(id uint64) string {
	if text := t.text(id); text != "" {
		return text
	}
	return fmt.Sprintf("unnamed_%#x", id)
}

// loadedClass is a LOAD_CLASS record.
type loadedClass struct {
	serial   uint32
	id, name uint64
}

// classNames maps the id of each loaded class to that of its name.
func (o *outline) classNames() map[uint64]uint64 {
	names := make(map[uint64]uint64, len(o.loads))
	for _, at := range o.loads {
		if class := o.loadedClass(at); class.id != 0 {
			names[class.id] = class.name
		}
	}
	return names
}

func (o *outline) loadedClass(at int) loadedClass {
	b := o.body(at)
	return loadedClass{serial: be32(b), id: o.ids.id(b[4:]), name: o.ids.id(b[8+o.ids:])}
}
