package mapped

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Budget returns how much anonymous memory working arrays may take: half of the
// machine's memory, or of the container's limit.
func Budget() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return defaultBudget
	}
	total := int64(info.Totalram) * int64(info.Unit)
	for _, path := range []string{"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"} {
		text, _ := os.ReadFile(path) // absent or "max" means no limit
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			total = min(total, limit)
		}
	}
	return total / 2
}
