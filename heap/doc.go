// Package heap is the vocabulary of a JVM heap: addresses, classes, fields,
// objects, roots, threads and warnings.
//
// A snapshot format implements [Source]. Everything above the formats is
// written against this package and never asks which format it reads. The
// package leaves numbering, look-up by address and all analysis to others.
package heap
