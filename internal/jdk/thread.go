package jdk

import (
	"github.com/heapscan/heapscan/heap"
)

// VirtualThread names the superclass of all virtual threads.
const VirtualThread = "java.lang.BaseVirtualThread"

// nameLimit bounds the names of threads and class loaders, in characters.
const nameLimit = 500

// Thread is what a java.lang.Thread says of itself.
type Thread struct {
	Name            string
	ID              int64
	State           string // a name of Thread.State; empty on Android
	Daemon, Virtual bool

	ContextLoader heap.Addr
	Blocker       heap.Addr    // what it is parked on
	Locals        [2]heap.Addr // its maps of thread locals: plain and inheritable
}

// Thread reads a thread object.
func (r *Reader) Thread(o heap.Object) (Thread, bool) {
	if r.Kind(o.Class) != KindThread {
		return Thread{}, false
	}
	own := func(name string) heap.Value { return r.inherited(o, "java.lang.Thread", name) }
	t := Thread{
		Name:          r.TextAt(own("name").Addr(), nameLimit),
		ID:            own("tid").Int(),
		Virtual:       r.Extends(o.Class, VirtualThread),
		ContextLoader: own("contextClassLoader").Addr(),
		Blocker:       own("parkBlocker").Addr(),
		Locals:        [2]heap.Addr{own("threadLocals").Addr(), own("inheritableThreadLocals").Addr()},
	}
	status, daemon := own("threadStatus"), own("daemon")
	if holder, ok := r.Find(own("holder").Addr()); ok { // from JDK 19
		status, daemon = r.Get(holder, "threadStatus"), r.Get(holder, "daemon")
	}
	t.Daemon = daemon.Bool() || t.Virtual
	switch {
	case status.Type != 0:
		t.State = platformState(status.Int())
	case t.Virtual:
		t.State = r.virtualState(o)
	}
	return t, true
}

// platformState decodes the thread state bits of JVMTI.
func platformState(status int64) string {
	const alive, terminated, runnable, waiting, timed, blocked = 0x1, 0x2, 0x4, 0x10, 0x20, 0x400
	switch {
	case status&runnable != 0:
		return "RUNNABLE"
	case status&blocked != 0:
		return "BLOCKED"
	case status&waiting != 0:
		return "WAITING"
	case status&timed != 0:
		return "TIMED_WAITING"
	case status&terminated != 0:
		return "TERMINATED"
	case status&alive == 0:
		return "NEW"
	default:
		return "RUNNABLE"
	}
}

// virtualState goes by the names of VirtualThread's constants, whose numbers
// change between releases. States of transition count as runnable.
func (r *Reader) virtualState(o heap.Object) string {
	state := r.Get(o, "state")
	for _, constant := range r.Class(o.Class).Statics {
		if constant.Value != state {
			continue
		}
		switch constant.Name {
		case "NEW", "TERMINATED", "BLOCKED":
			return constant.Name
		case "PARKED", "PINNED", "WAIT":
			return "WAITING"
		case "TIMED_PARKED", "TIMED_PINNED", "TIMED_WAIT":
			return "TIMED_WAITING"
		}
	}
	return "RUNNABLE"
}

// ThreadLocalField returns the static field that holds a ThreadLocal, as
// "shop.Shop.CONTEXT", or "". The first call passes over all static fields.
func (r *Reader) ThreadLocalField(o heap.Object) string {
	if !r.Extends(o.Class, threadLocal) {
		return ""
	}
	return r.localFields()[o.Addr]
}

const threadLocal = "java.lang.ThreadLocal"

func (r *Reader) findLocalFields() map[heap.Addr]string {
	locals := r.Subtypes(r.Named(threadLocal)...)
	fields := map[heap.Addr]string{}
	for id := range r.Classes {
		for _, static := range r.Classes[id].Statics {
			if o, ok := r.Find(static.Value.Addr()); ok && locals[o.Class] && fields[o.Addr] == "" {
				fields[o.Addr] = r.Classes[id].Name + "." + static.Name
			}
		}
	}
	return fields
}
