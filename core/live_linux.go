package core

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/heapscan/heapscan/internal/mapped"
)

// OpenLive reads the memory map of a process, without stopping it. If this
// process may not read that one, the error says which permission it lacks.
func OpenLive(pid int) (*Live, error) {
	if runtime.GOARCH != "amd64" {
		return nil, fmt.Errorf("%w: running processes can be read only on %s, not on %s", errors.ErrUnsupported, AMD64.Name, runtime.GOARCH)
	}
	status, err := readStatus(procPath(pid, "status"))
	switch owner := status["Tgid"]; {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no process %d", pid)
	case err != nil:
		return nil, explainRefusal(pid, pid, err)
	case owner != strconv.Itoa(pid):
		return nil, fmt.Errorf("%d is a thread of process %s", pid, owner)
	}
	l, err := mapProcess(pid)
	if err != nil {
		return nil, explainRefusal(pid, pid, err)
	}
	if len(l.regions) == 0 {
		return nil, fmt.Errorf("process %d has no memory: it has ended, or is part of the kernel", pid)
	}
	// Reading memory takes the permission to attach, which reading the map does not.
	first := l.regions[0].Start
	if _, err := l.Window(first, first+1, nil); errors.Is(err, fs.ErrPermission) {
		return nil, explainRefusal(pid, pid, err)
	}
	return l, nil
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func mapProcess(pid int) (*Live, error) {
	maps, err := os.ReadFile(procPath(pid, "maps"))
	if err != nil {
		return nil, err
	}
	command, err := os.ReadFile(procPath(pid, "cmdline"))
	if err != nil {
		return nil, err
	}
	l := &Live{process: Process{
		PID: pid, Arch: AMD64, Producer: "a running process",
		Command: strings.TrimSpace(strings.ReplaceAll(string(command), "\x00", " ")),
	}}
	return l, l.parseMaps(string(maps))
}

func readProcess(pid int, at Addr, into []byte) (int, error) {
	local := unix.Iovec{Base: &into[0]}
	local.SetLen(len(into))
	n, err := unix.ProcessVMReadv(pid, []unix.Iovec{local}, []unix.RemoteIovec{{Base: uintptr(at), Len: len(into)}}, 0)
	return n, readError(pid, at, err)
}

func readError(pid int, at Addr, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.EFAULT), errors.Is(err, unix.EIO):
		return &MissingError{Addr: at}
	case errors.Is(err, unix.ESRCH):
		return fmt.Errorf("process %d has ended", pid)
	}
	return fmt.Errorf("read process %d: %w", pid, err)
}

// Auxv returns the auxiliary vector of the process.
func (l *Live) Auxv() ([]byte, error) { return os.ReadFile(procPath(l.process.PID, "auxv")) }

// Written returns the pages of some ranges that the process has written and that
// no file or other process shares. The rest of its private memory is still zero,
// or as in its file. The ranges must consist of whole pages.
func (l *Live) Written(ranges []Range) ([]Range, error) {
	// An entry describes one page: see proc_pid_pagemap(5).
	const present, swapped, fileOrShared = 1 << 63, 1 << 62, 1 << 61
	pagemap, err := os.Open(procPath(l.process.PID, "pagemap"))
	if err != nil {
		return nil, err
	}
	defer pagemap.Close()

	var written []Range
	buffer := make([]uint64, maxWindow/WordSize)
	for _, r := range ranges {
		for at := r.Start; r.End-at >= PageSize; {
			entries := buffer[:min(Addr(len(buffer)), (r.End-at)/PageSize)]
			if _, err := pagemap.ReadAt(mapped.Bytes(entries), int64(at/PageSize*WordSize)); err != nil {
				return nil, fmt.Errorf("list the pages of process %d: %w", l.process.PID, err)
			}
			for _, entry := range entries {
				switch last := len(written) - 1; {
				case entry&(present|swapped) == 0 || entry&fileOrShared != 0:
				case last >= 0 && written[last].End == at:
					written[last].End += PageSize
				default:
					written = append(written, Range{at, at + PageSize})
				}
				at += PageSize
			}
		}
	}
	return written, nil
}
