package packs

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const shout = `rules:
  - name: shout
    match: "in/**"
    job:
      image: alpine
      resources: {cpu: 100m, memory: 128Mi}
      outputs: {OUT: "gs://chute-results/{{object.name}}"}
      script: tr a-z A-Z <"$CHUTE_PAYLOAD" | tee "$OUT"
`

func TestOneLineInARuleMakesItsJobsShareMachines(t *testing.T) {
	onEachBackend(t, shout+"      pack: {size: 3, wait: 1h, parallel: 2}\n", func(t *testing.T, c *harness.Chute) {
		names := []string{"plain", "a b", "$(touch x)", "`id`;'", "-rf", "*"}
		for _, name := range names {
			c.Upload("gs://chute-inbox/in/"+name, "text of "+name)
		}
		c.AwaitEvents(len(names))
		var records []job.Record
		for _, listed := range c.AwaitJobs(store.Filter{}, len(names)) {
			record := c.AwaitEnd(listed.ID, api.Succeeded, api.ReasonCompleted)
			want := strings.ToUpper("text of " + record.Source.Object.Base())
			expect.Equal(t, "output", c.Read(record.Outputs["OUT"].String()), want)
			expect.Equal(t, "log", c.Run("logs", record.ID), want)
			records = append(records, record)
		}
		packs := packsOf(records)
		expect.Equal(t, "the packs' sizes", slices.Collect(maps.Values(packs)), []int{3, 3})
		for id := range packs {
			pack := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
			listed := harness.Decode[[]api.Job](t, c.Run("list", "--pack", id[:len(id)-2], "-o", "json"))
			expect.Equal(t, "the jobs of "+id, len(listed), 3)
			expect.Equal(t, "a member's object", listed[0].Current().BackendName, pack.Current().BackendName)
		}
		harness.Contains(t, c.Try(2, "list", "--pack", records[0].ID).Stderr, "is not a pack")
		expect.Equal(t, "jobs with an event", len(c.Journal()), len(names))
	})
}

func TestAMemberHasTheIDThatItWouldHaveHadAloneAndBackfillPacksToo(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for i := range 4 {
		c.Upload(fmt.Sprint("gs://chute-inbox/in/", i), "x")
	}
	c.AwaitQuiet(gcp.Uploads)
	// A restart announces the last minutes' uploads again, unless it knows them to be handled.
	restart := func(config string) {
		expect.NoError(t, c.Local.Close())
		now := time.Now().AppendFormat(nil, time.RFC3339Nano)
		expect.NoError(t, os.WriteFile(filepath.Join(c.Dir, "uploads-handled"), now, 0o600))
		c = c.Restart(config)
	}
	restart(shout)
	alone := c.Run("backfill", "gs://chute-inbox/in/", "--dry-run")
	restart(shout + "      pack: {size: 100, wait: 2s}\n")
	if said := c.Try(0, "backfill", "gs://chute-inbox/in/").Stderr; strings.Contains(said, "reject") {
		t.Errorf("backfill expects a rejection: %s", said)
	}
	var records []job.Record
	for _, listed := range c.AwaitJobs(store.Filter{}, 4) {
		harness.Contains(t, alone, listed.ID)
		records = append(records, c.AwaitEnd(listed.ID, api.Succeeded, api.ReasonCompleted))
	}
	if packs := packsOf(records); len(packs) == len(records) {
		t.Errorf("no two jobs shared a pack: %v", packs)
	}
}

func TestEachMemberHasItsOwnEnd(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, c *harness.Chute) {
		submit := func(line, more string) string { return c.Submit(member(6, line) + "timeout: 5s\n" + more) }
		hangs, fails := submit("sleep 3000", ""), submit("echo broken; exit 7", "")
		idles := submit("true", "outputs: {OUT: gs://chute-results/never}")
		lacks := submit("true", "inputs: {IN: gs://chute-inbox/absent}")
		hogs := submit("tail /dev/zero", "")
		works := submit(`echo '{"n": 2}' >"$RESULT"`, "outputs: {RESULT: gs://chute-results/result.json}")

		good := c.AwaitEnd(works, api.Succeeded, api.ReasonCompleted)
		expect.Equal(t, "result", string(good.Result), `{"n":2}`)
		failed := c.AwaitEnd(fails, api.Failed, api.ReasonExitCode)
		expect.Equal(t, "exit code and log", fmt.Sprint(*failed.ExitCode, " ", failed.LogTail), "7 broken\n")
		records := []job.Record{
			good, failed,
			c.AwaitEnd(idles, api.Failed, api.ReasonOutputMissing),
			c.AwaitEnd(lacks, api.Failed, api.ReasonInputMissing),
			c.AwaitEnd(hogs, api.Failed, api.ReasonOutOfMemory),
			c.AwaitEnd(hangs, api.Failed, api.ReasonTimeout),
		}
		expect.Equal(t, "packs", len(packsOf(records)), 1)
	})
}

func TestACancelStopsOneMemberAndEventsGoOutWhileThePackRuns(t *testing.T) {
	onEachBackend(t, "", func(t *testing.T, c *harness.Chute) {
		gate := filepath.Join(t.TempDir(), "gate")
		quick, endless := c.Submit(member(3, "true")), c.Submit(member(3, "sleep 3000"))
		gated := c.Submit(member(3, "until test -e '"+gate+"'; do sleep 0.2; done"))
		pack := packOf(c.AwaitEnd(quick, api.Succeeded, api.ReasonCompleted))
		c.AwaitState(pack, api.Running, api.ReasonStarted)
		harness.Contains(t, c.Run("get", gated), "one of the 3 jobs in "+pack+", which is Running")

		c.Run("cancel", endless)
		c.AwaitEnd(endless, api.Cancelled, api.ReasonCancelled)
		expect.NoError(t, os.WriteFile(gate, nil, 0o600))
		expect.Equal(t, "attempts", len(c.AwaitEnd(gated, api.Succeeded, api.ReasonCompleted).Attempts), 1)
	})
}

func TestAMemberThatKillsTheAgentFailsAloneInTheEnd(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	const more = "retry: {preemptions: 0}\n"
	killer := c.Submit(member(4, "kill -9 $PPID") + more)
	var innocents []string
	for range 3 {
		innocents = append(innocents, c.Submit(member(4, "true")+more))
	}
	last := packOf(c.AwaitEnd(killer, api.Failed, api.ReasonOutOfMemory))
	expect.Equal(t, "the last pack", c.AwaitEnd(last, api.Failed, api.ReasonOutOfMemory).Spec.Pack.Members, []string{killer})
	for _, id := range innocents {
		c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	}
}

func TestAQueueCountsAPackAsOneJobAndAWaitingPackThatIsEmptiedIsCancelled(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {default: {limits: {jobs: 1}}}")
	c.AwaitConfig()
	c.Submit(member(2, "sleep 3000"))
	running := packOf(c.AwaitState(c.Submit(member(2, "sleep 3000")), api.Pending, api.ReasonPacked))
	c.AwaitState(running, api.Running, api.ReasonStarted)

	ids := []string{c.Submit(member(2, "true")), c.Submit(member(2, "true"))}
	waiting := packOf(c.AwaitState(ids[0], api.Pending, api.ReasonPacked))
	c.AwaitState(waiting, api.Queued, api.ReasonInLine)
	harness.Contains(t, c.Run("get", ids[0]), "which is Queued: in the queue default", "1 of 1 in use")
	for _, id := range ids {
		c.Run("cancel", id)
		c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	}
	c.AwaitEnd(waiting, api.Cancelled, api.ReasonCancelled)
}

func TestAReportThatIsTornMalformedOrAboutAnotherPacksJobChangesNothing(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	own := c.AwaitState(c.Submit(member(1, "sleep 3000")), api.Pending, api.ReasonPacked)
	other := c.AwaitState(c.Submit(member(1, "sleep 3000")), api.Pending, api.ReasonPacked)
	pack := own.Current().Pack
	c.AwaitState(pack, api.Running, api.ReasonStarted)
	report := func(number int, ending string) string {
		return fmt.Sprintf(`{"pack": %q, "number": %d, "endings": [{%s}]}`, pack, number, ending)
	}
	success := func(id string, attempt int) string {
		return fmt.Sprintf(`"job": %q, "attempt": %d, "reason": "Completed", "exitCode": 0`, id, attempt)
	}
	upload := func(number int, content string) {
		c.Upload("gs://"+own.Spec.Agent.Bucket+"/"+protocol.ReportName(pack, number), content)
		c.AwaitQuiet(gcp.Uploads)
	}
	for number, content := range map[int]string{
		101: strings.TrimSuffix(report(101, success(own.ID, 1)), "}"),
		102: "\x00\xff",
		103: report(103, success(other.ID, 1)),
		104: report(104, success(own.ID, 2)),
		105: report(999, success(own.ID, 1)),
		106: report(106, fmt.Sprintf(`"job": %q, "attempt": 1, "reason": "Completed", "exitCode": 3`, own.ID)),
		107: report(107, fmt.Sprintf(`"job": %q, "attempt": 1, "reason": "Cancelled"`, own.ID)),
		108: report(108, fmt.Sprintf(`"job": %q, "attempt": 1, "reason": "Denied"`, own.ID)),
	} {
		upload(number, content)
	}
	for _, before := range []job.Record{own, other} {
		after, err := c.Get(t.Context(), before.ID)
		expect.NoError(t, err)
		expect.Equal(t, "the version of "+before.ID, after.Version, before.Version)
	}

	// The same road does take a sound report, and takes it once.
	upload(109, report(109, success(own.ID, 1)))
	c.AwaitEnd(own.ID, api.Succeeded, api.ReasonCompleted)
	upload(110, report(110, fmt.Sprintf(`"job": %q, "attempt": 1, "reason": "ExitCode", "exitCode": 1`, own.ID)))
	c.AwaitEnd(own.ID, api.Succeeded, api.ReasonCompleted)
}

func TestWhatCannotBePackedIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "policy: {max: {cpu: 8}}\nqueues: {small: {limits: {memory: 4Gi}}}")
	for fields, cause := range map[string]string{
		"command: [x]\npack: {}\narray: {count: 2}":                            "cannot be used with `array`",
		"command: [x]\npack: {}\nroles: {worker: {}}":                          "cannot be used with `roles`",
		"command: [x]\npack: {}\nstaging: mount":                               "staging",
		"pack: {}":                                                             "needs `command` or `script`",
		"command: [x]\npack: {}\ntimeout: 1w":                                  "at most 3d with `pack`",
		"command: [x]\npack: {size: 1001}":                                     "must be from 0 to 1000",
		"command: [x]\npack: {parallel: 3}\nresources: {accelerator: l4}":      "would need a machine with 3 l4",
		"command: [x]\npack: {parallel: 4}\nresources: {cpu: 4}":               "allows at most 8, not 16",
		"command: [x]\npack: {parallel: 4}\nqueue: small\nresources: {cpu: 1}": "too large for the queue small",
	} {
		record, err := c.Get(t.Context(), c.Submit("image: alpine\n"+fields))
		expect.NoError(t, err)
		if record.State != api.Rejected || !strings.Contains(record.Message, cause) {
			t.Errorf("%q is %s: %s; want a rejection that says %q", fields, record.State, record.Message, cause)
		}
	}
}

func TestTheDoctorSuggestsPackForShortJobsAndGetSuggestsLessMemory(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, shout)
	for i := range 10 {
		c.Upload(fmt.Sprint("gs://chute-inbox/in/", i), "x")
	}
	c.AwaitEvents(10)
	harness.Contains(t, c.Try(0, "doctor").Stderr, "Recent jobs of the rule shout", "`pack: {}`")

	id := c.Submit("image: alpine\nscript: 'true'\npack: {size: 1}\nresources: {memory: 8Gi}")
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	harness.Contains(t, c.Run("get", id), "of its 8.0 GiB of memory")
}

func TestAnAgentThatCannotStartDoesNotSplitItsPack(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	workdir := "gs://chute-inbox/code.tar.gz#sha256=" + strings.Repeat("0", 64)
	request := member(2, "true") + "retry: {preemptions: 1}\nworkdir: " + workdir
	for _, id := range []string{c.Submit(request), c.Submit(request)} {
		expect.Equal(t, "attempts", len(c.AwaitEnd(id, api.Failed, api.ReasonInputMissing).Attempts), 1)
	}

	c.Upload("gs://chute-inbox/code.tar.gz", "something else")
	ids := []string{c.Submit(request), c.Submit(request)}
	var records []job.Record
	for _, id := range ids {
		record := c.AwaitEnd(id, api.Failed, api.ReasonInfrastructure)
		expect.Equal(t, "attempts", len(record.Attempts), 2)
		harness.Contains(t, record.Message, "the agent of "+packOf(record)+" failed")
		harness.Contains(t, c.Run("logs", packOf(record)), "chute-agent:")
		records = append(records, record)
	}
	expect.Equal(t, "packs", len(packsOf(records)), 1)
}

func TestCancellingAPackCancelsItsJobs(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	ids := []string{c.Submit(member(2, "sleep 3000")), c.Submit(member(2, "sleep 3000"))}
	c.Run("cancel", packOf(c.AwaitState(ids[0], api.Pending, api.ReasonPacked)))
	for _, id := range ids {
		c.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	}
}

func TestAScriptMeansTheSameInAPack(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for _, line := range []string{`[[ a == a ]] && yes | head -1; echo 'a\tb' "$0"; false | cat`, `UID=7; echo $UID; false`} {
		alone := c.Submit("image: alpine\nscript: |\n  " + line)
		packed := c.AwaitEnd(c.Submit(member(1, line)), api.Failed, api.ReasonExitCode)
		c.AwaitEnd(alone, api.Failed, api.ReasonExitCode)
		expect.Equal(t, "the log of "+line, c.Run("logs", packed.ID), c.Run("logs", alone))
	}
}
