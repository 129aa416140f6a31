// Package sagen makes snapshots whose contents are known.
//
// A [Builder] holds a small heap that a test spells out object by object.
// [Generate] streams a heap of any size from a [Spec]. Neither description
// knows a format: both are written as an HPROF dump or as a HotSpot core dump.
package sagen
