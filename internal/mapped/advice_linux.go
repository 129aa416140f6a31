package mapped

import "golang.org/x/sys/unix"

// preferHugePages is a hint, so a kernel that refuses it is no error.
func preferHugePages(b []byte) { _ = unix.Madvise(b, unix.MADV_HUGEPAGE) }
