package jdk

import (
	"cmp"
	"strings"

	"github.com/heapscan/heapscan/heap"
)

// Loader is what a class loader says of itself.
type Loader struct {
	Label  string    // its name, its web application or its first URL; may be empty
	Parent heap.Addr // zero for the boot loader
	// State is its place in a lifecycle, such as "STARTED", "DESTROYED" or
	// "CLOSED". It is empty for a loader that has none.
	State string
	// Stopped is set if State says that its owner is done with it.
	Stopped bool
}

// Loader reads a class loader. It knows the lifecycles of URLClassLoader and of
// the web application loaders of Tomcat and Jetty.
func (r *Reader) Loader(o heap.Object) (Loader, bool) {
	if r.Kind(o.Class) != KindLoader {
		return Loader{}, false
	}
	const classLoader = "java.lang.ClassLoader"
	l := Loader{Parent: r.inherited(o, classLoader, "parent").Addr()}
	l.Label, l.State = r.webApplication(o)
	l.Label = cmp.Or(l.Label, r.TextAt(r.inherited(o, classLoader, "name").Addr(), nameLimit), r.firstURL(o, "ucp", "path"))
	l.Stopped = l.State == "STOPPED" || l.State == "DESTROYED" || l.State == "FAILED"
	if !l.Stopped && r.at(o, "ucp", "closed").Bool() {
		l.State, l.Stopped = "CLOSED", true
	}
	return l, true
}

func (r *Reader) webApplication(o heap.Object) (label, state string) {
	text := func(names ...string) string { return r.TextAt(r.at(o, names...).Addr(), nameLimit) }
	for id := range r.Ancestry(o.Class) {
		switch name := r.Class(id).Name; {
		case strings.HasPrefix(name, "org.apache.catalina.loader.WebappClassLoader"):
			// A loader drops its context when it stops, which leaves the folder of its
			// classes to name it. Up to Tomcat 7 the state is a flag.
			folder, _, _ := strings.Cut(r.firstURL(o, "localRepositories"), "/WEB-INF/")
			return cmp.Or(text("resources", "context", "name"), text("contextName"), folder[max(0, strings.LastIndexByte(folder, '/')):]),
				cmp.Or(text("state", "name"), stateName(r.Get(o, "started"), "STOPPED", "STARTED"))
		case strings.HasPrefix(name, "org.eclipse.jetty.") && strings.HasSuffix(name, ".WebAppClassLoader"):
			// Up to Jetty 9 the state is a number.
			return cmp.Or(text("_context", "_contextPath"), text("_name")),
				cmp.Or(text("_context", "_state", "name"),
					stateName(r.at(o, "_context", "_state"), "STOPPED", "STARTING", "STARTED", "STOPPING"))
		}
	}
	return "", ""
}

func stateName(state heap.Value, names ...string) string {
	if state.Type <= heap.Ref || state.Bits >= uint64(len(names)) {
		return ""
	}
	return names[state.Bits]
}

// firstURL returns the path of the first URL in the list that a chain of fields leads to.
func (r *Reader) firstURL(o heap.Object, names ...string) string {
	if urls, ok := r.CollectionAt(r.at(o, names...).Addr()); ok {
		entry, _ := urls.At(0)
		if url, ok := r.Find(entry.Value); ok {
			return r.TextAt(r.Get(url, "path").Addr(), nameLimit)
		}
	}
	return ""
}
