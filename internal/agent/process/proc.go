package process

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The functions here read /proc and /sys. They find nothing for a process that has gone, or where those are absent.

// adoptedChildren lists the children of the main thread, to which Linux gives the orphans.
func adoptedChildren() []int {
	return readPIDs(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
}

func childrenOf(pid int) (children []int) {
	folder := fmt.Sprintf("/proc/%d/task/", pid)
	threads, _ := os.ReadDir(folder)
	for _, thread := range threads {
		children = append(children, readPIDs(folder+thread.Name()+"/children")...)
	}
	return children
}

func readPIDs(filename string) (pids []int) {
	for field := range strings.FieldsSeq(read(filename)) {
		if pid, err := strconv.Atoi(field); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

func sessionOf(pid int) int {
	session, _ := unix.Getsid(pid)
	return session
}

func hasVariable(pid int, assignment string) bool {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return bytes.Contains(append([]byte{0}, environment...), []byte("\x00"+assignment+"\x00"))
}

func residentMemory(pid int) int64 {
	return sumOf(read(fmt.Sprintf("/proc/%d/status", pid)), "RssAnon:", "RssShmem:") << 10
}

func proportionalMemory(pid int) int64 {
	if kib := sumOf(read(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "Pss_Anon:", "Pss_Shmem:"); kib > 0 {
		return kib << 10
	}
	return residentMemory(pid)
}

// Cgroup is the container's memory controller.
type Cgroup struct {
	// Limit is in bytes. It is 0 if there is none.
	Limit        int64
	stat, events string
	usageKeys    []string
}

// FindCgroup looks where a container sees its own cgroup, in version 2 and then version 1.
func FindCgroup() Cgroup {
	const v2, v1, unlimited = "/sys/fs/cgroup/memory.", "/sys/fs/cgroup/memory/memory.", 1 << 60
	if limit := readNumber(v2 + "max"); limit > 0 {
		return Cgroup{limit, v2 + "stat", v2 + "events", []string{"anon", "shmem"}}
	}
	if limit := readNumber(v1 + "limit_in_bytes"); limit > 0 && limit < unlimited {
		return Cgroup{limit, v1 + "stat", v1 + "oom_control", []string{"total_rss", "total_shmem"}}
	}
	return Cgroup{}
}

// Memory returns how many bytes the container holds that the kernel cannot take back.
func (c Cgroup) Memory() int64 {
	if c.Limit == 0 {
		return 0
	}
	return sumOf(read(c.stat), c.usageKeys...)
}

// Kills returns how many of the container's processes the kernel has killed for lack of memory.
func (c Cgroup) Kills() int64 {
	if c.Limit == 0 {
		return 0
	}
	return sumOf(read(c.events), "oom_kill")
}

// sumOf adds up the numbers that follow some keys, each at the start of a line.
func sumOf(text string, keys ...string) (total int64) {
	for line := range strings.Lines(text) {
		for _, key := range keys {
			if !strings.HasPrefix(line, key) {
				continue
			}
			if fields := strings.Fields(line); len(fields) > 1 && fields[0] == key {
				number, _ := strconv.ParseInt(fields[1], 10, 64)
				total += number
			}
		}
	}
	return total
}

func readNumber(filename string) int64 {
	number, _ := strconv.ParseInt(strings.TrimSpace(read(filename)), 10, 64)
	return number
}

func read(filename string) string {
	content, _ := os.ReadFile(filename)
	return string(content)
}
