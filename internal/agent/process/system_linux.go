package process

import "golang.org/x/sys/unix"

// maxrssUnit is the size in bytes of the unit of Rusage.Maxrss.
const maxrssUnit = 1 << 10

func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // A container's first process adopts them anyway.
}
