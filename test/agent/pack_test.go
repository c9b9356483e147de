package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/test/expect"
)

type reasons = map[string]protocol.Reason

func (m *Machine) expectReasons(want reasons) map[string]Ended {
	m.tb.Helper()
	endings, got := m.Endings(), reasons{}
	for id, ending := range endings {
		got[id] = ending.Reason
		if ending.Reason != want[id] {
			m.tb.Logf("%s: %s\n%s", id, ending.Message, ending.LogTail)
		}
	}
	expect.Equal(m.tb, "reasons", got, want)
	return endings
}

func TestAPackTakesTwoCallsForAFile(t *testing.T) {
	t.Parallel()
	const count = 40
	m, want := New(t), reasons{}
	var jobs []protocol.Job
	for i := range count {
		id := fmt.Sprint(i)
		m.Put("in/"+id, id)
		jobs = append(jobs, with(script(id, `cp "$IN" "$OUT"`), Files("IN", "in/"+id), Files("OUT", "out/"+id)))
		want[id] = protocol.Completed
	}
	before, begun := m.Storage.Calls(), time.Now()
	expect.Equal(t, "exit", m.Start(Pack(4, jobs...)).Exit(), Exit{})
	// The manifest is written and read, and there are the first and last report and the first listing of cancels.
	if calls, most := m.Storage.Calls()-before, 2*count+5+int64(1.5*time.Since(begun).Seconds()); calls > most {
		t.Errorf("%d calls, want at most %d", calls, most)
	}
	for id := range m.expectReasons(want) {
		m.expectObject("out/"+id, id)
	}
	if slices.ContainsFunc(m.Written(), func(name string) bool { return strings.HasSuffix(name, ".log") }) {
		t.Error("silent jobs have a log")
	}
}

func TestEachJobOfAPackHasItsOwnSurroundings(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.signs()
	const text = `touch "$SIGNS/$CHUTE_JOB_ID"; until [ -e "$SIGNS/a" ] && [ -e "$SIGNS/b" ]; do sleep 0.05; done
		echo "$(ls -A)$(ls -A "$TMPDIR")$SHARED $OWN"; touch left "$TMPDIR/left"; echo "$CUDA_VISIBLE_DEVICES" >&2`
	manifest := Pack(2, script("a", text), script("b", text), script("c", text))
	manifest.Pack.GPUs, m.Env = 2, append(m.Env, "SHARED=secret")
	manifest.Jobs[2].Env = map[string]string{"OWN": "$(own)"}
	expect.Equal(t, "exit", m.Start(manifest).Exit(), Exit{})
	endings := m.Endings()
	logs := slices.Sorted(slices.Values([]string{endings["a"].Log, endings["b"].Log}))
	expect.Equal(t, "logs", logs, []string{"secret \n0,1\n", "secret \n2,3\n"})
	expect.Equal(t, "c's log", strings.Split(endings["c"].Log, "\n")[0], "secret $(own)")
}

func TestEachJobOfAPackEndsForItsOwnReason(t *testing.T) {
	t.Parallel()
	m := New(t)
	m.Put("old", `{"old": true}`)
	reuses := with(script("reuses", ""), nil, Files("RESULT", "old"))
	reuses.ReuseOutputs = true
	expect.Equal(t, "exit", m.Start(Pack(3,
		script("fails", "seq 300; exit 4"),
		script("floods", "echo first; yes | head -c 30000000; echo last"),
		script("kills its group", "kill -9 0"),
		protocol.Job{ID: "absent", Command: []string{"no-such-program"}},
		with(script("no input", "echo ran"), Files("IN", "absent"), nil),
		with(script("no output", `touch "$A"`), nil, Files("A", "a", "B", "old")),
		with(script("pipe", `mkfifo "$OUT"`), nil, Files("OUT", "pipe")),
		with(script("result", `echo '{"a": "<b>"}' >"$DIR/RESULT"`), nil, Files("DIR", "r/")),
		with(script("bad result", `echo '{' >"$RESULT"`), nil, Files("RESULT", "bad")),
		reuses,
	)).Exit(), Exit{})

	endings := m.expectReasons(reasons{
		"fails": protocol.ExitCode, "floods": protocol.Completed,
		"kills its group": protocol.ExitCode, "absent": protocol.ExitCode,
		"no input": protocol.InputMissing, "no output": protocol.OutputMissing, "pipe": protocol.OutputMissing,
		"result": protocol.Completed, "bad result": protocol.Completed, "reuses": protocol.Completed,
	})
	for id, code := range map[string]int{"fails": 4, "kills its group": 137, "absent": 127} {
		expect.Equal(t, id, endings[id].ExitCode, &code)
	}
	if tail := endings["fails"].LogTail; !strings.HasPrefix(tail, "201\n") || !strings.HasSuffix(tail, "\n300") {
		t.Errorf("the tail is %q", tail)
	}
	log := endings["floods"].Log
	if len(log) > protocol.MaxLogSize || !strings.HasPrefix(log, "first\n") || !strings.HasSuffix(log, "y\nlast\n") ||
		!strings.Contains(log, "cut here, since the job wrote 30000011 bytes") {
		t.Errorf("a flood's log has %d bytes, or lacks its start, its end or a notice", len(log))
	}
	m.expectNoObject("a")
	expect.Equal(t, "result", string(endings["result"].Result), `{"a":"<b>"}`)
	expect.Equal(t, "reused result", string(endings["reuses"].Result), `{"old":true}`)
	expect.Equal(t, "warnings", endings["bad result"].Warnings,
		[]string{"gs://files/bad is not JSON in UTF-8, so the job has no result"})
}

func TestReportsStayWithinTheirSize(t *testing.T) {
	t.Parallel()
	m, want := New(t), reasons{}
	var jobs []protocol.Job
	for i := range 100 {
		// Each byte of this tail takes six in JSON.
		jobs = append(jobs, script(fmt.Sprint(i), "head -c 9000 /dev/zero; exit 1"))
		want[fmt.Sprint(i)] = protocol.ExitCode
	}
	expect.Equal(t, "exit", m.Start(Pack(8, jobs...)).Exit(), Exit{})
	m.expectReasons(want)
}

func TestAJobThatHangsTimesOutAndLateJobsDoNotStart(t *testing.T) {
	t.Parallel()
	m := New(t)
	manifest := Pack(1, script("hangs", `trap '' TERM; sleep 600`), script("late", ""))
	manifest.Pack.Timeout, manifest.Pack.RunFor = time.Second, 1500*time.Millisecond
	expect.Equal(t, "exit", m.Start(manifest).Exit(), Exit{})
	m.expectReasons(reasons{"hangs": protocol.Timeout})
}

func TestACancelStopsOneJob(t *testing.T) {
	t.Parallel()
	m := New(t)
	signs := m.signs()
	cancel := func(id string) { m.Put(protocol.CancelsFolder(PackID)+id, "") }
	cancel("early")
	run := m.Start(Pack(1,
		script("early", "echo ran"), script("runs", `touch "$SIGNS/up"; sleep 600`),
		script("waits", "echo ran"), script("last", "")))
	awaitFile(t, signs, "up")
	cancel("waits")
	eventually(t, "the reports of the jobs that never started", func() bool { return len(m.Endings()) == 2 })
	cancel("runs")
	expect.Equal(t, "exit", run.Exit(), Exit{})
	endings := m.expectReasons(reasons{
		"early": protocol.Cancelled, "runs": protocol.Cancelled, "waits": protocol.Cancelled, "last": protocol.Completed,
	})
	for id, started := range map[string]bool{"early": false, "waits": false, "runs": true} {
		expect.Equal(t, id+" started", !endings[id].StartedAt.IsZero(), started)
	}
}

func TestAPackThatIsStoppedReportsOnlyWhatHadEndedAndNeverRunsAgain(t *testing.T) {
	t.Parallel()
	m := New(t)
	signs := m.signs()
	manifest := Pack(1,
		script("done", `touch "$SIGNS/done"`), script("runs", `touch "$SIGNS/up"; sleep 600`), script("waits", ""))
	run := m.Start(manifest)
	awaitFile(t, signs, "up")
	expect.NoError(t, run.Process.Signal(syscall.SIGTERM))
	expect.Equal(t, "exit", run.Exit(), Exit{Code: 143})
	m.expectReasons(reasons{"done": protocol.Completed})

	expect.NoError(t, os.Remove(signs+"/done"))
	expectFailure(t, m.Start(manifest).Exit(), "000000.json exists already")
	if _, err := os.Stat(signs + "/done"); err == nil {
		t.Error("a job ran twice")
	}
}
