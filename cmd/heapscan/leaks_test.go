package main

import (
	"fmt"

	"github.com/heapscan/heapscan/sagen"
)

// The leaky heap has a cache of sessions, and two copies of a plug-in, of which a thread has kept the old one.
func init() {
	heaps["leaky"] = func(b *sagen.Builder) {
		session := b.Class("app.Session", "attributes")
		var entries []any
		for i := range 20 {
			entries = append(entries, fmt.Sprint("user-", i), session.New("attributes", b.Map("results", b.NewArray("byte", 10_000))))
		}
		host := b.Class("app.Host").LoadedBy(b.Loader("jdk.internal.loader.BuiltinClassLoader")).Static("SESSIONS", b.Map(entries...))
		b.Root(host)
		load := func() *sagen.Object {
			return b.Class("app.Plugin").LoadedBy(b.Loader("app.PluginLoader")).Static("TABLE", b.NewArray("byte", 5000)).New()
		}
		b.Thread("poller").Object.Set("contextClassLoader", load())
		host.Static("PLUGIN", load())
	}
}
