package core

import (
	"debug/elf"
	"fmt"
)

// Arch is what is particular to a processor in a core.
type Arch struct {
	Name    string
	Machine elf.Machine

	Registers  int // how many a [Thread] has
	PC, SP, FP int // positions in [Thread.Registers]
}

// AMD64 is x86-64, the one processor whose cores are read.
var AMD64 = &Arch{Name: "x86-64", Machine: elf.EM_X86_64, Registers: 27, PC: 16, SP: 19, FP: 4}

// Signal is the number of a Linux signal.
type Signal int

var signalNames = [...]string{
	1: "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
	19: "STOP", 24: "XCPU", "XFSZ", 31: "SYS",
}

// String returns a name such as "SIGABRT", whatever system this program runs on.
func (s Signal) String() string {
	if s > 0 && int(s) < len(signalNames) && signalNames[s] != "" {
		return "SIG" + signalNames[s]
	}
	return fmt.Sprintf("signal %d", int(s))
}
