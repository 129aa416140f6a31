package index

import (
	"math/bits"
	"math/rand/v2"
)

// A table is a stored hash table with linear probing, at most half full. Its
// first slot holds the multiplier of the hash, which is random so that no
// snapshot can be made to collide. The key zero marks an empty slot.
type slot struct{ Key, Value uint64 }

type table struct {
	slots      array[slot]
	multiplier uint64
}

func home(key, multiplier uint64, slots int) int {
	mixed := key * multiplier
	position, _ := bits.Mul64((mixed^mixed>>32)*multiplier, uint64(slots))
	return int(position)
}

// writeTable stores entries. Of several with one key, the first counts.
func writeTable(w *writer, name string, entries []slot) {
	stored := make([]slot, 2+2*len(entries))
	multiplier, slots := rand.Uint64()|1, stored[1:]
	stored[0].Value = multiplier
	for _, entry := range entries {
		i := home(entry.Key, multiplier, len(slots))
		for slots[i].Key != 0 && slots[i].Key != entry.Key {
			i = (i + 1) % len(slots)
		}
		if slots[i].Key == 0 {
			slots[i] = entry
		}
	}
	writeSection(w, name, stored)
}

func readTable(f *file, name string) table {
	slots := section[slot](f, name)
	return table{slots, slots.At(0).Value}
}

func (t *table) get(key uint64) (uint64, bool) {
	size := t.slots.Len() - 1
	i := home(key, t.multiplier, size)
	for range size {
		switch s := t.slots.At(1 + i); s.Key {
		case 0:
			return 0, false
		case key:
			return s.Value, true
		}
		if i++; i == size {
			i = 0
		}
	}
	return 0, false
}
