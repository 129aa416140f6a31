package hotspot

import "testing"

func TestFindLine(t *testing.T) {
	// Line 300 at bytecode 0, 302 at 5, 290 at 40, and out of order 295 at 20.
	table := []byte{0xff, 0, 216, 6, 5<<3 | 2, 0xff, 70, 23, 0xff, 39, 10, 0}
	for bytecode, want := range map[int32]int32{0: 300, 4: 300, 5: 302, 19: 302, 20: 295, 39: 295, 40: 290, 999: 290} {
		if got := findLine(unsigned5{rest: table}, bytecode); got != want {
			t.Errorf("bytecode %d is on line %d, want %d", bytecode, got, want)
		}
	}
	for cut := range table {
		findLine(unsigned5{rest: table[:cut]}, 999) // must end
	}
}
