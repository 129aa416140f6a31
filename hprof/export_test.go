package hprof

import "testing"

// LowerLimits sets the limits on classes until the test ends.
func LowerLimits(t *testing.T, classes, nameBytes int) {
	t.Helper()
	oldClasses, oldNameBytes := maxClasses, maxNameBytes
	maxClasses, maxNameBytes = classes, nameBytes
	t.Cleanup(func() { maxClasses, maxNameBytes = oldClasses, oldNameBytes })
}
