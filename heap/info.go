package heap

import (
	"encoding/json"
	"fmt"
	"time"
)

// Info is what a snapshot says about itself and its JVM. A fact that the
// format lacks is left zero.
type Info struct {
	Format   string    `json:"format"`             // "hprof" or "core"
	Producer string    `json:"producer,omitempty"` // what wrote the file, in words
	Taken    time.Time `json:"taken,omitzero"`

	Dump  int `json:"dump,omitempty"`  // the dump being read, from 1
	Dumps int `json:"dumps,omitempty"` // how many the file holds

	VM        string   `json:"vm,omitempty"`
	Version   string   `json:"version,omitempty"`
	Arguments []string `json:"arguments,omitempty"`
	Collector string   `json:"collector,omitempty"`
	Spaces    []Space  `json:"spaces,omitempty"`
	PID       int      `json:"pid,omitempty"`
	Signal    string   `json:"signal,omitempty"` // the one that ended the process
	// Collecting is set if the JVM was in a collection's pause.
	Collecting bool `json:"collecting,omitempty"`

	Layout Layout `json:"layout"`

	// Whether the format records interfaces, and redefinitions and methods.
	HasInterfaces bool `json:"-"`
	HasCode       bool `json:"-"`
	// HasClassFields is set if class objects come with their instance fields.
	HasClassFields bool `json:"-"`
}

// Space is one part of the heap, such as eden or the old generation.
type Space struct {
	Name     string `json:"name"`
	Used     Bytes  `json:"used"`
	Capacity Bytes  `json:"capacity"`
}

// Layout is how the JVM laid objects out in its own memory.
type Layout struct {
	Header    int  `json:"header"`    // bytes before an instance's first field
	RefSize   int  `json:"reference"` // bytes of a reference
	Alignment int  `json:"alignment"` // every shallow size is a multiple of this, and of 8
	BigEndian bool `json:"-"`         // the machine's byte order, which UTF-16 strings follow
	Guessed   bool `json:"guessed"`   // the snapshot does not state its layout
}

// Align rounds size up to the object alignment.
func (l Layout) Align(size Bytes) Bytes {
	mask := Bytes(l.Alignment - 1)
	return (size + mask) &^ mask
}

// Warning qualifies an answer. Every view of the answer shows it.
type Warning struct {
	Message string
	Damage  bool // a part of the snapshot is missing, so the answer is partial
}

// Warnf returns a warning that implies no damage.
func Warnf(format string, args ...any) Warning {
	return Warning{Message: fmt.Sprintf(format, args...)}
}

// Damagef returns a warning that says what part of the snapshot is missing.
func Damagef(format string, args ...any) Warning {
	return Warning{Message: fmt.Sprintf(format, args...), Damage: true}
}

// String returns the message.
func (w Warning) String() string { return w.Message }

// MarshalJSON writes the message.
func (w Warning) MarshalJSON() ([]byte, error) { return json.Marshal(w.Message) }

// FormatError says at which byte a snapshot cannot be read, and why.
type FormatError struct {
	Offset Place
	Reason string
}

// Error implements the error interface.
func (e *FormatError) Error() string {
	return fmt.Sprintf("offset %#x: %s", uint64(e.Offset), e.Reason)
}
