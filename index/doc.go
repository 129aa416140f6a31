// Package index builds, validates and maps the on-disk index of a snapshot. It
// owns the way from an address to an object.
//
// The index has two layers. [Objects] numbers the objects and holds one bitmap
// for each class. [Graph] says who holds whom. Both are mapped and never
// loaded, so opening them costs the same for a heap of any size.
//
// The index is a cache: a file of another version or another snapshot is
// ignored, and a damaged one is removed. docs/architecture.md has the format.
//
// Methods without an error result read mapped memory. Call them under
// snapshot.Guard, which turns a lost mapping or a bad checksum into an error.
package index
