package core

import (
	"strings"
	"testing"
)

func TestRefusalNamesTheMissingPermission(t *testing.T) {
	user := status{"Uid": "1000\t1000", "Gid": "1000\t1000", "CapEff": "0", "TracerPid": "0"}
	root := status{"Uid": "0\t0", "Gid": "0\t0", "CapEff": "000001ffffffffff", "TracerPid": "0"}
	for _, c := range []struct {
		target, self status
		yama, want   string
	}{
		{root, user, "1", "another user or group (uid 0)"},
		{user, user, "1", "ptrace_scope is 1"},
		{user, root, "3", "forbids all attaching"},
		{status{"TracerPid": "42"}, root, "", "already traced by 42"},
		{user, root, "1", "seccomp filter, SELinux"},
		{user, user, "0", "not dumpable"},
	} {
		if got := refusalReason(c.target, c.self, c.yama); !strings.Contains(got, c.want) {
			t.Errorf("got %q, want it to say %q", got, c.want)
		}
	}
}
