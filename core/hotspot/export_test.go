package hotspot

import (
	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// FlagAt returns where the value of a -XX option is.
func (s *Source) FlagAt(name string) core.Addr { return s.flags[name] }

// FieldAt returns where a field of the structure at base is, or a static one if base is zero.
func (s *Source) FieldAt(base core.Addr, name string) core.Addr {
	return base + s.vm.reader().offset(name)
}

// KlassAt returns where a class's Klass is.
func (s *Source) KlassAt(id heap.ClassID) core.Addr { return s.klass(id) }

// Pointer returns the pointer at an address.
func (s *Source) Pointer(at core.Addr) core.Addr { return s.vm.word(at) }
