package hotspot

import (
	"strings"

	"github.com/heapscan/heapscan/core"
	"github.com/heapscan/heapscan/heap"
)

// flags gives the address of the value of each of the VM's -XX options.
type flags map[string]core.Addr

func readFlags(r *reader) flags {
	owner := "JVMFlag"
	if !r.has("JVMFlag::flags") {
		owner = "Flag"
	}
	entry, stride, count := r.static(owner+"::flags"), r.sizeOf(owner), r.static(owner+"::numFlags")
	nameAt, valueAt := r.offset(owner+"::_name"), r.offset(owner+"::_addr")
	all := make(flags, min(count, 2048))
	for range min(count, maxTableEntries) {
		all[r.cString(r.ptr(entry+nameAt))] = r.ptr(entry + valueAt)
		entry += stride
	}
	return all
}

// on reports whether this JVM has a boolean option, and it is set.
func (f flags) on(r *reader, name string) bool { return f[name] != 0 && r.u8(f[name]) != 0 }

// readInfo returns all but the spaces, which come from the survey of the heap.
func (s *Source) readInfo(r *reader) heap.Info {
	p := s.vm.mem.Process()
	info := heap.Info{
		Format: "core", Producer: p.Producer, Taken: p.Taken, PID: p.PID,
		Arguments: readArguments(r), Collector: s.collector.name, Collecting: s.collecting,
		Layout:        heap.Layout{Header: s.layout.headerSize, RefSize: s.encoding.RefWidth, Alignment: int(s.layout.alignment)},
		HasInterfaces: true, HasCode: true, HasClassFields: true,
	}
	if p.Signal != 0 {
		info.Signal = p.Signal.String()
	}
	info.VM, info.Version = parseBanner(r.cString(r.static("Abstract_VM_Version::_s_internal_vm_info_string")))
	return info
}

// parseBanner takes apart a text such as
//
//	OpenJDK 64-Bit Server VM (25.472-b08) for linux-amd64 JRE (Zulu 8.90.0.19) (1.8.0_472-b08), built on ...
//
// The last brackets before the comma hold the version of Java, which on JDK 8 is not that of the VM.
func parseBanner(banner string) (name, version string) {
	name, _, _ = strings.Cut(banner, " (")
	versions, _, _ := strings.Cut(banner, "), built ")
	return name, versions[strings.LastIndexByte(versions, '(')+1:]
}

// readArguments returns the JVM's own options, then its main class or jar with the program's arguments.
func readArguments(r *reader) []string {
	var arguments []string
	for _, argument := range r.pointers(r.static("Arguments::_jvm_args_array"), int64(r.i32(r.offset("Arguments::_num_jvm_args")))) {
		arguments = append(arguments, r.cString(argument))
	}
	if command := r.cString(r.static("Arguments::_java_command")); command != "" {
		arguments = append(arguments, command)
	}
	return arguments
}
