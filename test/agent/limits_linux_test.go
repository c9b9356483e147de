package agent

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/test/expect"
)

// holds keeps 100 MB in memory until it is killed.
const holds = `{ head -c 100000000 /dev/zero; touch "$SIGNS/held"; sleep 600; } | tail -c 100000000`

// mountPrivately gives the agent mounts of its own.
func (m *Machine) mountPrivately(commands string) {
	m.Wrapper = []string{"unshare", "--map-root-user", "--mount", "sh", "-ec", commands + `; exec "$@"`, "sh"}
	if err := exec.Command("unshare", "--map-root-user", "--mount", "true").Run(); err != nil {
		m.tb.Skipf("this needs a mount namespace: %v", err)
	}
}

func TestAJobsChildrenEndWithIt(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.signs()
	expect.Equal(t, "exit", m.Start(Pack(2,
		script("neighbour", `(setsid sleep 600 & echo $! >"$SIGNS/kept")
			until [ -e "$SIGNS/checked" ]; do sleep 0.05; done; kill -0 "$(cat "$SIGNS/kept")"`),
		script("leaves", `until [ -s "$SIGNS/kept" ]; do sleep 0.05; done
			sleep 600 & echo $! >"$SIGNS/pids"
			timeout 600 env -i sleep 600 & echo $! >>"$SIGNS/pids"
			setsid sh -c 'echo $$ >>"$SIGNS/pids"; touch "$SIGNS/left"; sleep 600' &
			until [ -e "$SIGNS/left" ]; do sleep 0.05; done`),
		script("checks", `touch "$SIGNS/checked"; for pid in $(cat "$SIGNS/pids"); do [ ! -e /proc/$pid ]; done`),
	)).Exit(), Exit{})
	m.expectReasons(reasons{"neighbour": protocol.Completed, "leaves": protocol.Completed, "checks": protocol.Completed})
}

func TestAJobIsHeldToItsMemoryAndDisk(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.signs()
	manifest := Pack(4, script("memory", holds), script("daemon", "(setsid sh -c '"+holds+"' &); sleep 600"),
		script("disk", `head -c 9000000 /dev/zero >"$TMPDIR/big"; sleep 600`), script("modest", "sleep 1"))
	manifest.Pack.Memory, manifest.Pack.Disk = 50<<20, 4<<20
	expect.Equal(t, "exit", m.Start(manifest).Exit(), Exit{})
	endings := m.expectReasons(reasons{
		"memory": protocol.OutOfMemory, "daemon": protocol.OutOfMemory, "disk": protocol.DiskFull, "modest": protocol.Completed,
	})
	if peak := endings["daemon"].Usage.PeakMemory; peak < 50<<20 || peak > 120<<20 {
		t.Errorf("the peak is %d", peak)
	}
}

// Plain files stand in for the cgroup, so this does not show that the agent is quicker than the kernel.
func TestTheLargestJobGoesWhenTheContainerNearsItsMemory(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.signs()
	m.mountPrivately("mount -t tmpfs none /sys/fs/cgroup; echo 1000000000 >/sys/fs/cgroup/memory.max")
	// The report of high use lasts as long as the large job has its memory: each write to the pipe is read once.
	manifest := Pack(2, script("large", holds), script("small", `
		until [ -e "$SIGNS/held" ]; do sleep 0.05; done
		cd /sys/fs/cgroup; mkfifo memory.stat; exec 3>memory.stat; rm memory.stat
		printf 'anon 900000000\nfile 5\nshmem 60000000\n' >&3; exec 3>&-; sleep 0.5`))
	manifest.Pack.Memory = 150 << 20
	expect.Equal(t, "exit", m.Start(manifest).Exit(), Exit{})
	m.expectReasons(reasons{"large": protocol.OutOfMemory, "small": protocol.Completed})
}

func TestANeighbourOfAJobThatFillsTheDiskRunsAgain(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.signs()
	m.mountPrivately(`mount -t tmpfs -o size=16m none "$TMPDIR"`)
	expect.Equal(t, "exit", m.Start(Pack(2,
		script("fills", `until [ -e "$SIGNS/up" ]; do sleep 0.05; done; cat /dev/zero >big`),
		with(script("neighbour", `if [ ! -e "$SIGNS/up" ]; then
				touch "$SIGNS/up"; until [ -e "$SIGNS/after" ]; do sleep 0.05; done; exit 1
			fi; echo whole >"$OUT"`), nil, Files("OUT", "out")),
		script("after", `touch "$SIGNS/after"; exit 2`),
	)).Exit(), Exit{})
	endings := m.expectReasons(reasons{"fills": protocol.DiskFull, "neighbour": protocol.Completed, "after": protocol.ExitCode})
	m.expectObject("out", "whole\n")
	if warnings := strings.Join(endings["neighbour"].Warnings, ""); !strings.Contains(warnings, "started again") {
		t.Errorf("the warnings are %q", warnings)
	}
}

// Plain files stand in for the cgroup here too.
func TestMemoryThatNoJobHoldsEndsThePackAndBlamesNobody(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.mountPrivately("mount -t tmpfs none /sys/fs/cgroup; echo 1000000000 >/sys/fs/cgroup/memory.max")
	exit := m.Start(Pack(1, script("done", ""),
		script("small", `echo 'shmem 990000000' >/sys/fs/cgroup/memory.stat; sleep 600`), script("waits", ""))).Exit()
	if exit.Code != 137 || !strings.Contains(exit.Stderr, "/dev/shm") {
		t.Errorf("the exit is %+v", exit)
	}
	m.expectReasons(reasons{"done": protocol.Completed})
}

// litters fills the disk outside the job's folder.
const litters = `cat /dev/zero >"$TMPDIR/../../../litter"`

func TestADiskThatStaysFullEndsThePackAndBlamesNobody(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.signs()
	m.mountPrivately(`mount -t tmpfs -o size=16m none "$TMPDIR"`)
	exit := m.Start(Pack(2,
		script("largest", `head -c 2000000 /dev/zero >own; touch "$SIGNS/up"; sleep 600`),
		script("litters", `until [ -e "$SIGNS/up" ]; do sleep 0.05; done; `+litters+` || true`),
		script("later", "head -c 100000 /dev/zero >own"), script("waits", ""),
	)).Exit()
	expect.Equal(t, "exit code", exit.Code, protocol.NoRoomCode)
	expect.Equal(t, "the cause is named", strings.Contains(exit.Stderr, "disk stays full"), true)
	m.expectReasons(reasons{"litters": protocol.Completed})
}

func TestAJobThatIsAloneAnswersForTheWholeDisk(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.mountPrivately(`mount -t tmpfs -o size=16m none "$TMPDIR"`)
	expect.Equal(t, "exit", m.Start(Pack(1, script("litters", litters))).Exit(), Exit{})
	m.expectReasons(reasons{"litters": protocol.DiskFull})
}
