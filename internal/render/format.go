// Package render writes results as text, JSON, NDJSON and CSV.
//
// A row is a struct of plain data, and its json tags name its columns in every
// format; or it is an [analysis.Fields], whose columns are known only at run
// time. The tag `text:"-"` keeps a column out of the text table.
//
// Text from a heap stays text: no format passes on a character that a terminal
// would act on, and CSV passes on no formula.
package render

import (
	"fmt"
	"slices"
	"strings"
)

// Format is an output format.
type Format uint8

// The formats.
const (
	Text   Format = iota // aligned columns, for people
	JSON                 // one object with rows, warnings and the result's other fields
	NDJSON               // one row on each line
	CSV                  // a header, then one row on each line; nested data is JSON
)

// FormatNames lists the names of the formats, in the order of their values.
var FormatNames = []string{"text", "json", "ndjson", "csv"}

// String returns the name of the format.
func (f Format) String() string { return FormatNames[f] }

// UnmarshalText is the inverse of [Format.String].
func (f *Format) UnmarshalText(name []byte) error {
	i := slices.Index(FormatNames, string(name))
	if i < 0 {
		return fmt.Errorf("the formats are %s", strings.Join(FormatNames, ", "))
	}
	*f = Format(i)
	return nil
}
