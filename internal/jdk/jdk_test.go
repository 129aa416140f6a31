package jdk_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/heapscan/heapscan/heap"
	"github.com/heapscan/heapscan/internal/jdk"
	"github.com/heapscan/heapscan/sagen"
)

func TestTextIsCutBetweenCharacters(t *testing.T) {
	b := sagen.NewBuilder()
	s := b.String("a😀b")
	r := open(t, b.File(t))
	for limit, want := range []string{"a😀b", "a…", "a…", "a😀…", "a😀b"} {
		if got := r.TextAt(s.Addr, limit); got != want {
			t.Errorf("limit %d gives %q, want %q", limit, got, want)
		}
	}
}

func TestStringOnABigEndianMachine(t *testing.T) {
	b := sagen.NewBuilder()
	s := b.Lookup("java.lang.String").New("coder", 1, "value", b.Array("byte", 0x20, 0xAC, 0xD8, 0x00))
	r := open(t, b.File(t))
	r.Info.Layout.BigEndian = true
	if got := r.TextAt(s.Addr, 0); got != "€\uFFFD" {
		t.Errorf("got %q", got)
	}
}

func TestStringThatSharesItsArray(t *testing.T) {
	b := sagen.NewBuilder()
	class, chars := b.Class("java.lang.String", "value", "int offset", "int count"), b.Array("char", 'a', 'b', 'c', 'd')
	want := map[*sagen.Object]string{
		class.New("value", chars, "offset", 1, "count", 2):     "bc",
		class.New("value", chars, "offset", 3, "count", 1<<30): "d",
		class.New("value", chars, "offset", 9, "count", -1):    "",
		class.New("value", heap.Addr(0xdead0), "count", 1):     "",
	}
	r := open(t, b.File(t))
	for s, want := range want {
		if got := r.TextAt(s.Addr, 0); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStepLabels(t *testing.T) {
	b := sagen.NewBuilder()
	text, number, plain := b.String("k\n"), b.Box(42), b.Class("app.Key").New()
	r := open(t, b.File(t))
	for want, step := range map[string]jdk.Step{
		`[3]`:         {Index: 3},
		`{element}`:   {Index: -1},
		`{key}`:       {Hold: jdk.AsKey},
		`[null]`:      {Hold: jdk.AsValue},
		`[stale key]`: {Hold: jdk.AsValue, Entry: jdk.Entry{Stale: true}},
		`["k\n"]`:     {Hold: jdk.AsValue, Entry: jdk.Entry{Key: text.Addr}},
		`[42]`:        {Hold: jdk.AsValue, Entry: jdk.Entry{Key: number.Addr}},

		fmt.Sprintf("[app.Key@%v]", plain.Addr): {Hold: jdk.AsValue, Entry: jdk.Entry{Key: plain.Addr}},
	} {
		if got := r.StepLabel(step); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestLifecyclesOfWebApplications(t *testing.T) {
	b := sagen.NewBuilder()
	base := b.Lookup("java.lang.ClassLoader")
	state := b.Class("State").Extends(b.Lookup("java.lang.Enum"))
	tomcat := b.Class("org.apache.catalina.loader.WebappClassLoaderBase", "state", "resources").Extends(base)
	tomcat7 := b.Class("org.apache.catalina.loader.WebappClassLoader", "boolean started", "contextName").Extends(base)
	jetty9 := b.Class("org.eclipse.jetty.webapp.WebAppClassLoader", "_context").Extends(base)
	jetty12 := b.Class("org.eclipse.jetty.ee.webapp.WebAppClassLoader", "_context", "_name").Extends(base)
	resources := b.Class("Root", "context").New("context", b.Class("Context", "name").New("name", "/shop"))
	context9 := b.Class("Context9", "int _state", "_contextPath").New("_state", 2, "_contextPath", "/nine")
	context12 := b.Class("Context12", "_state").New("_state", state.New("name", "STOPPED"))
	want := map[*sagen.Object]jdk.Loader{
		tomcat.New("state", state.New("name", "STARTED"), "resources", resources): {Label: "/shop", State: "STARTED"},
		tomcat.New("state", state.New("name", "DESTROYED")):                       {State: "DESTROYED", Stopped: true},
		tomcat7.New("contextName", "/old"):                                        {Label: "/old", State: "STOPPED", Stopped: true},
		jetty9.New("_context", context9):                                          {Label: "/nine", State: "STARTED"},
		jetty12.New("_context", context12, "_name", "app"):                        {Label: "app", State: "STOPPED", Stopped: true},
	}
	r := open(t, b.File(t))
	for loader, want := range want {
		o, _ := r.Find(loader.Addr)
		if got, _ := r.Loader(o); got != want {
			t.Errorf("%s: got %+v, want %+v", loader.Class.Name, got, want)
		}
	}
}

// TestScrambledCollections points every field of a few collections and nodes at
// any object, which makes loops of every sort.
func TestScrambledCollections(t *testing.T) {
	const util, concurrent = "java.util.", "java.util.concurrent."
	families := [][]string{
		{util + "HashSet map", util + "HashMap table #size", util + "HashMap$Node key value next"},
		{util + "LinkedHashMap table head #size", util + "LinkedHashMap$Entry key value next after"},
		{util + "LinkedList header #size", util + "LinkedList$Entry element next previous"},
		{util + "TreeMap root #size", util + "TreeMap$Entry key value left right parent"},
		{util + "ArrayDeque elements #head #tail", util + "ArrayList elementData #size"},
		{concurrent + "ConcurrentLinkedDeque head", concurrent + "ConcurrentLinkedDeque$Node item next prev"},
		{
			concurrent + "ConcurrentHashMap table counterCells #baseCount", concurrent + "ConcurrentHashMap$Node key val next",
			concurrent + "ConcurrentHashMap$TreeBin first", concurrent + "ConcurrentHashMap$ForwardingNode nextTable",
			concurrent + "ConcurrentHashMap$Segment table #count",
		},
	}
	rapid.Check(t, func(rt *rapid.T) {
		b := sagen.NewBuilder()
		objects := []*sagen.Object{b.NewArray("java.lang.Object", 2), b.NewArray("java.lang.Object", 4)}
		fields := [][]string{make([]string, 2), make([]string, 4)}
		for _, declaration := range rapid.SampledFrom(families).Draw(rt, "family") {
			words := strings.Fields(declaration)
			for i := range words {
				words[i] = strings.Replace(words[i], "#", "int ", 1)
			}
			class := b.Class(words[0], words[1:]...)
			objects, fields = append(objects, class.New(), class.New()), append(fields, words[1:], words[1:])
		}
		for i, o := range objects {
			for at, field := range fields[i] {
				if strings.HasPrefix(field, "int ") {
					o.SetAt(at, rapid.Int32().Draw(rt, field))
				} else {
					o.SetAt(at, objects[rapid.IntRange(0, len(objects)-1).Draw(rt, "target")])
				}
			}
		}
		r := open(t, b.File(t))
		for _, o := range objects {
			if c, ok := r.CollectionAt(o.Addr); ok {
				if _, endless := c.At(8 * len(objects)); endless || c.Size() < 0 {
					rt.Fatalf("%s has size %d; more entries than its heap can hold: %t", o.Class.Name, c.Size(), endless)
				}
			}
		}
	})
}

// TestOldJDKsAndAndroid walks every collection that is reachable from a static
// field, and compares the entries with the count that the collection keeps.
func TestOldJDKsAndAndroid(t *testing.T) {
	corpus := os.Getenv("HEAPSCAN_CORPUS")
	if corpus == "" {
		t.Skip("needs HEAPSCAN_CORPUS")
	}
	dumps, _ := filepath.Glob(filepath.Join(corpus, "*.hprof*"))
	for _, dump := range dumps {
		t.Run(filepath.Base(dump), func(t *testing.T) {
			r := open(t, dump)
			total := 0
			for _, o := range reachable(r) {
				if c, ok := r.Collection(o); ok {
					found := len(slices.Collect(c.All()))
					if total += found; found != c.Size() {
						t.Errorf("%s has %d entries and a size of %d", r.Label(o.Addr), found, c.Size())
					}
				}
			}
			if vendor := r.Properties()["java.vm.vendor"]; total < 50 || vendor == "" {
				t.Errorf("found %d entries, and the vendor %q", total, vendor)
			}
		})
	}
}

func reachable(r *jdk.Reader) (objects []heap.Object) {
	seen := map[heap.Addr]bool{}
	visit := func(v heap.Value) {
		if o, ok := r.Find(v.Addr()); ok && !seen[o.Addr] {
			seen[o.Addr], objects = true, append(objects, o)
		}
	}
	for _, class := range r.Classes {
		for _, static := range class.Statics {
			visit(static.Value)
		}
	}
	for done := 0; done != len(objects); done++ { // visit appends
		for _, value := range values(r, objects[done]) {
			visit(value)
		}
	}
	return objects
}

func values(r *jdk.Reader, o heap.Object) (all []heap.Value) {
	for _, field := range r.Fields(o.Class) {
		all = append(all, r.Read(o, field))
	}
	for i := range int(o.Length) {
		all = append(all, r.Element(o, i))
	}
	return all
}
