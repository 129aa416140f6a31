package hprof

import (
	"slices"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// producer is the kind of program that wrote a dump. No dump names it.
type producer uint32

const (
	byHotSpot producer = iota
	bySA               // the Serviceability Agent, behind jhsdb and jmap -F
	byAgent            // -agentlib:hprof, up to JDK 8
	byAndroid
	byNativeImage
)

func (p producer) String() string {
	return [...]string{
		"HotSpot", "Serviceability Agent (jhsdb or jmap -F)", "hprof agent", "Android", "GraalVM native image",
	}[p]
}

func (c *cataloger) producer(hasClassRoots bool) producer {
	has := func(name string) bool { return c.bootClass(name) != heap.NoClass }
	first := c.data[fileHeaderSize] // the tag of the first record
	switch {
	case c.version == '3' || has("dalvik.system.VMRuntime"):
		return byAndroid
	case has("com.oracle.svm.core.hub.DynamicHubCompanion") || has("com.oracle.svm.core.heap.Heap"):
		return byNativeImage
	case first == tagSettings:
		return byAgent
	case first == tagTrace && !hasClassRoots: // HotSpot 5 begins so too
		return bySA
	default:
		return byHotSpot
	}
}

// listsFieldsBackward reports whether fields come in the reverse of their
// declaration order, as HotSpot wrote them before JDK-8317692.
func (c *cataloger) listsFieldsBackward() bool {
	id := c.bootClass("java.lang.String")
	if id == heap.NoClass || c.facts.Producer == byAndroid {
		return false
	}
	hash := fieldIndex(&c.classes[id], "hash")
	return hash >= 0 && hash < fieldIndex(&c.classes[id], "value")
}

func (c *cataloger) reverseFields() {
	for id := range c.classes {
		class := &c.classes[id]
		slices.Reverse(class.Fields)
		declared := class.Statics
		for len(declared) > 0 && isPseudoStatic(declared[len(declared)-1].Name) {
			declared = declared[:len(declared)-1]
		}
		slices.Reverse(declared)
	}
}

// bracketInitLocks names as such the pseudo static that JDK 8 writes like a declared one.
func (c *cataloger) bracketInitLocks() {
	for id := range c.classes {
		for i, static := range c.classes[id].Statics {
			if static.Name == "init_lock" && static.Value.Type == heap.Ref {
				c.classes[id].Statics[i].Name = "<init_lock>"
			}
		}
	}
}

func isPseudoStatic(name string) bool { return strings.HasPrefix(name, "<") }
