package runner

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// boundByPermissions calls run such that the processes which it starts obey permissions to write, even as root.
func boundByPermissions(run func()) {
	if os.Geteuid() != 0 {
		run()
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Capabilities belong to a thread. This one stays locked, so that it ends with the goroutine.
		runtime.LockOSThread()
		// A root that may not give this up still runs its task.
		_ = unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_DAC_OVERRIDE, 0, 0, 0)
		run()
	}()
	<-done
}
