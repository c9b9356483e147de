package bench

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/test/agent"
	"github.com/chutejobs/chute/test/expect"
)

// agentUse runs the jobs in a pack, and returns the CPU time and the peak memory of the agent without its children.
// A last job keeps the agent alive while /proc is read. It needs Linux.
func agentUse(b *testing.B, m *agent.Machine, parallel int, jobs ...protocol.Job) (cpu time.Duration, mib float64) {
	b.Helper()
	run := m.Start(agent.Pack(parallel, append(jobs, protocol.Job{ID: "last", Command: []string{"sleep", "600"}})...))
	for deadline := time.Now().Add(10 * time.Minute); len(m.Endings()) < len(jobs); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			b.Fatal("the pack did not end")
		}
	}
	proc, err := procfs.NewProc(run.Process.Pid)
	expect.NoError(b, err)
	stat, err := proc.Stat()
	expect.NoError(b, err)
	cpu = time.Duration(stat.CPUTime() * float64(time.Second))
	mib = peakMiB(b, run.Process)
	expect.NoError(b, run.Cancel())
	expect.Equal(b, "exit", run.Exit(), agent.Exit{Code: 143})
	for id, ending := range m.Endings() {
		expect.Equal(b, id+" "+ending.Message, ending.Reason, protocol.Completed)
	}
	return cpu, mib
}

// BenchmarkAgent takes the time from packed copies of 1 KiB, and the memory from those or from a 2 GiB file.
func BenchmarkAgent(b *testing.B) {
	const files = 500
	m := agent.New(b)
	var jobs []protocol.Job
	for i := range files {
		id := strconv.Itoa(i)
		m.Put("in/"+id, strings.Repeat("x", 1<<10))
		jobs = append(jobs, protocol.Job{
			ID: id, Command: []string{"sh", "-c", `cp "$IN" "$OUT"`},
			Inputs: agent.Files("IN", "in/"+id), Outputs: agent.Files("OUT", "out/"+id),
		})
	}
	cpu, small := agentUse(b, m, 4, jobs...)
	_, large := agentUse(b, agent.New(b), 1,
		protocol.Job{ID: "up", Command: []string{"sh", "-c", `truncate -s 2G "$OUT"`}, Outputs: agent.Files("OUT", "large")},
		protocol.Job{
			ID: "down", Command: []string{"sh", "-c", `[ "$(wc -c <"$IN")" = 2147483648 ]`}, Inputs: agent.Files("IN", "large"),
		})
	report("agentMsPerJob", milliseconds(cpu)/files)
	report("agentMiB", max(small, large))
}
