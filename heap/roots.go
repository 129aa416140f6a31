package heap

import (
	"cmp"
	"fmt"
	"slices"
)

// RootKind says why an object is a GC root.
type RootKind uint8

// The kinds of root, the most telling first.
const (
	RootThread    RootKind = iota // a live thread's own object
	RootLocal                     // a local variable or operand of a Java frame
	RootJNILocal                  // a local reference of native code
	RootStack                     // held by a thread, in no known frame
	RootClass                     // a class that cannot be unloaded
	RootJNIGlobal                 // a global reference of native code
	RootMonitor                   // locked, or waited on
	RootVM                        // held by the VM for its own use
	RootUnknown                   // the snapshot gives no reason
	RootProbable                  // the format omits the holder, which is probably alive
)

var rootKindNames = [...]string{
	"thread", "local", "JNI local", "stack", "system class",
	"JNI global", "monitor", "VM", "unknown", "probable root",
}

// String returns the kind in words.
func (k RootKind) String() string {
	if int(k) >= len(rootKindNames) {
		k = RootUnknown
	}
	return rootKindNames[k]
}

// MarshalText writes [RootKind.String].
func (k RootKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// Root is one reason for an object to be alive. Addr need not be an object of
// the snapshot: dumps have dangling roots, and a core's stacks are scanned
// conservatively. Those that are not are ignored.
type Root struct {
	Addr   Addr
	Thread int32 // index into [Roots.Threads], or -1
	Frame  int32 // index into that thread's stack, or -1
	Kind   RootKind
}

// Thread is a thread with its stack. Its name and state are in its object.
type Thread struct {
	Addr   Addr    // the java.lang.Thread; zero if it has none
	Frames []int32 // indexes into [Roots.Frames], innermost first
	Note   string  // why the stack ends early or is missing
}

// Frame is a position in a method.
type Frame struct {
	Class  string `json:"class"`
	Method string `json:"method"`
	File   string `json:"file,omitempty"`
	Line   int32  `json:"line,omitempty"` // zero if unknown
	Native bool   `json:"native,omitempty"`
}

// String returns the frame as a Java stack trace shows it: "shop.Cart.add(Cart.java:12)".
func (f Frame) String() string {
	where := cmp.Or(f.File, "Unknown Source")
	if f.Native {
		where = "Native Method"
	} else if f.Line > 0 {
		where = fmt.Sprintf("%s:%d", where, f.Line)
	}
	return fmt.Sprintf("%s.%s(%s)", f.Class, f.Method, where)
}

// Roots holds a snapshot's GC roots and threads.
type Roots struct {
	Roots    []Root
	Threads  []Thread
	Frames   []Frame // each distinct frame once
	Warnings []Warning
}

// Strength is how firmly an object is held: the weakest link of its strongest path from a root.
type Strength uint8

// The strengths, strongest first.
const (
	Strong      Strength = iota
	Soft                 // through a soft reference
	Weak                 // through a weak, final or phantom reference
	Unreachable          // the snapshot records no path; the object need not be garbage
)

var strengthNames = [...]string{"strong", "soft", "weak", "none"}

// String returns "strong", "soft", "weak" or "none".
func (s Strength) String() string { return strengthNames[min(s, Unreachable)] }

// MarshalText writes [Strength.String].
func (s Strength) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is the inverse of [Strength.MarshalText].
func (s *Strength) UnmarshalText(text []byte) error {
	i := slices.Index(strengthNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("reachability is strong, soft, weak or none, not %q", text)
	}
	*s = Strength(i)
	return nil
}
