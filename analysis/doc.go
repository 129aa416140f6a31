// Package analysis answers questions about a snapshot, one question to a function.
//
// Each takes options and returns plain data in a deterministic order. The data
// is a copy, so it outlasts the snapshot, and its JSON keys are those of the
// command line. A function builds the layers of the index that it needs. All are
// safe for concurrent use. Rendering is left to others.
package analysis
