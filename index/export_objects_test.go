package index

import "testing"

// LowerMaxObjects lowers the limit on objects for one test.
func LowerMaxObjects(t *testing.T, limit int) {
	t.Helper()
	before := maxObjects
	maxObjects = limit
	t.Cleanup(func() { maxObjects = before })
}
