package core

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// status holds the fields of /proc/PID/status by name.
type status map[string]string

func readStatus(path string) (status, error) {
	text, err := os.ReadFile(path)
	fields := status{}
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		fields[name] = strings.TrimSpace(value)
	}
	return fields, err
}

func threadStatus(pid, thread int) (status, error) {
	return readStatus(procPath(pid, "task/"+strconv.Itoa(thread)+"/status"))
}

// explainRefusal adds the cause to an error that denies access to a thread.
func explainRefusal(pid, thread int, err error) error {
	if !errors.Is(err, fs.ErrPermission) {
		return err
	}
	// What cannot be read is left empty, and only makes the explanation less exact.
	target, _ := threadStatus(pid, thread)
	self, _ := readStatus("/proc/self/status")
	yama, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return fmt.Errorf("cannot attach to process %d: %w: %s", pid, fs.ErrPermission,
		refusalReason(target, self, strings.TrimSpace(string(yama))))
}

// refusalReason follows the checks in "Ptrace access mode checking" of ptrace(2).
func refusalReason(target, self status, yamaScope string) string {
	const remedy = "run as root with CAP_SYS_PTRACE (docker run --cap-add SYS_PTRACE)"
	capabilities, _ := strconv.ParseUint(self["CapEff"], 16, 64)
	privileged := capabilities&(1<<unix.CAP_SYS_PTRACE) != 0
	user, _, _ := strings.Cut(target["Uid"], "\t")
	switch tracer := target["TracerPid"]; {
	case yamaScope == "3":
		return "kernel.yama.ptrace_scope is 3, which forbids all attaching until the machine restarts"
	case tracer != "" && tracer != "0":
		return "it is already traced by " + tracer + ", and can have only one tracer"
	case privileged:
		return "CAP_SYS_PTRACE is present, so a seccomp filter, SELinux, AppArmor or a user namespace forbids it"
	case target["Uid"] != self["Uid"] || target["Gid"] != self["Gid"]:
		return "it runs as another user or group (uid " + user + "); run as the same, or " + remedy
	case yamaScope == "1" || yamaScope == "2":
		return "kernel.yama.ptrace_scope is " + yamaScope + "; set it to 0 with sysctl, or " + remedy
	}
	return "it has capabilities or is not dumpable, or a seccomp filter forbids ptrace; " + remedy
}
