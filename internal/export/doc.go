// Package export writes a snapshot for other tools: as a standard HPROF dump, as
// a pprof profile, or as Parquet tables.
//
// Each streams, in memory that does not grow with the number of objects. What
// is missing from a damaged snapshot is missing from its export, and the
// snapshot's warnings say so.
package export
