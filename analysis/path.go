package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// Path is a chain of references from a GC root to an object. The inside of a
// collection is one step, and so is a long run of similar objects.
type Path []Step

// Step is an object on a path, and how the one before it holds it.
type Step struct {
	// Via is the kind of root for the first step, and after that one of `.field`,
	// `[3]`, `["key"]`, `{key}`, `{element}`, `static Class.FIELD`, `local in
	// Class.method(File.java:12)`, `.<class>`, `.<superclass>`, `.<loader>` and `.<hidden>`.
	Via      string        `json:"via"`
	Strength heap.Strength `json:"strength,omitzero"` // of that reference, unless it is strong
	// Repeat is how many steps are folded into this one, which shows the last of their objects.
	Repeat   int        `json:"repeat,omitempty"`
	Address  heap.Addr  `json:"address"`
	Class    string     `json:"class"`
	Name     string     `json:"name,omitempty"` // of a class, a thread or a class loader
	Retained heap.Bytes `json:"retained"`
}

const (
	staticPrefix = "static "
	localPrefix  = "local in "
	noRoot       = "no root"
	// anyEntry stands for any subscript of an array or a collection.
	anyEntry = "[*]"
)

// Ref returns the step's object.
func (s Step) Ref() Ref { return Ref{Address: s.Address, Class: s.Class, Name: s.Name} }

// Expression writes the path on one line, from its last static field or else
// from its root, as `static Shop.CACHE["k"].lines[0]`.
func (p Path) Expression() string {
	holder, rest := p.splitHolder()
	return holder + rest.suffix()
}

// splitHolder returns what a programmer would call the holder, and the steps after it.
func (p Path) splitHolder() (string, Path) {
	for i, step := range slices.Backward(p) {
		switch {
		case i > 0 && strings.HasPrefix(step.Via, staticPrefix):
			return step.Via, p[i+1:]
		case i > 0 && strings.HasPrefix(step.Via, localPrefix):
			return "(" + step.Via + " of " + p[i-1].asThread() + ")", p[i+1:]
		}
	}
	switch {
	case len(p) == 0:
		return "", nil
	case p[0].Via == heap.RootThread.String():
		return p[0].asThread(), p[1:]
	case p[0].Class == heap.ClassClass:
		return p[0].Name + ".class", p[1:]
	default:
		return "(" + p[0].Via + ": " + p[0].Class + ")", p[1:]
	}
}

func (s Step) asThread() string {
	if s.Name == "" {
		return "thread " + s.Address.String()
	}
	return fmt.Sprintf("thread %q", s.Name)
}

func (p Path) suffix() string {
	var b strings.Builder
	for _, step := range p {
		switch {
		case step.Repeat > 0:
			fmt.Fprintf(&b, "(%s x%d)", step.Via, step.Repeat)
		case b.Len() > 0 && strings.HasPrefix(step.Via, staticPrefix):
			b.WriteString(", " + step.Via)
		default:
			b.WriteString(step.Via)
		}
	}
	return b.String()
}

// numbersMasked puts * for each number in a name, so that the names of a series become one.
func numbersMasked(name string) string {
	masked := make([]byte, 0, len(name))
	for i := range len(name) {
		if !isDigit(name[i]) {
			masked = append(masked, name[i])
		} else if i == 0 || !isDigit(name[i-1]) {
			masked = append(masked, '*')
		}
	}
	return string(masked)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// seriesName widens a name, or the result of an earlier call, to cover another
// of its series: "exec-1" and "exec-2" give "exec-*".
func seriesName(name, other string) string {
	if name == other {
		return name
	}
	same := 0
	for same < min(len(name), len(other)) && name[same] == other[same] {
		same++
	}
	for same > 0 && isDigit(name[same-1]) {
		same--
	}
	return name[:same] + numbersMasked(name[same:])
}
