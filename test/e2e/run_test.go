package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/internal/local/runner/containertest"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestAJobFileRunsOverItsFolderAndAnnouncesItsResult(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload("gs://chute-inbox/run 1/words.txt", "one two three\n")
	c.Upload("gs://chute-inbox/run 1/COUNT.JOB.YAML", `name: count
image: alpine
env: {PRIVATE: hunter2}
labels: {order: ORD-2026/42}
inputs: {TEXT: words.txt}
outputs: {OUT: gs://chute-results/count/}
script: |
  cmp "$TEXT" "$CHUTE_PAYLOAD/words.txt"
  tr a-z A-Z <"$TEXT" >"$OUT/loud.txt"
  echo "{\"words\": $(wc -w <"$TEXT"), \"from\": \"$CHUTE_PAYLOAD_URI\"}" >"$OUT/RESULT"
`)
	record := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Succeeded, api.ReasonCompleted)

	if got := c.Read("gs://chute-results/count/loud.txt"); got != "ONE TWO THREE\n" {
		t.Errorf("the output is %q", got)
	}
	event := c.Journal()[record.ID][0]
	body := harness.Decode[api.Summary](t, string(event.Data))
	if event.Type != "chute.job.v1.succeeded" || string(body.Result) != `{"words":3,"from":"gs://chute-inbox/run 1/"}` ||
		body.Labels["order"] != "ORD-2026/42" {
		t.Errorf("the event is %s: %s", event.Type, event.Data)
	}
	if strings.Contains(string(event.Data), "hunter2") {
		t.Errorf("the event holds the request's private values: %s", event.Data)
	}
}

func TestArgumentsAndValuesArriveAsTyped(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Submit(`image: alpine
command: [sh, -c, 'printf "%s|" "$@" "$V" "$CHUTE_ATTEMPT" "$CHUTE_TASK_INDEX" "$CHUTE_TASK_COUNT" "${CHUTE_PROJECT-clean}" >"$OUT"', sh]
args: [1.10, no, 007, "$(id) $$ 'x'", "", "é\n"]
env: {V: 1e3}
outputs: {OUT: gs://chute-results/args}`)
	c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	if diff := cmp.Diff("1.10|no|007|$(id) $$ 'x'||é\n|1e3|1|0|1|clean|", c.Read("gs://chute-results/args")); diff != "" {
		t.Error(diff)
	}
}

func TestAFailureSaysWhy(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for name, test := range map[string]struct {
		request string
		reason  api.Reason
		says    []string
	}{
		"an exit code":        {script("echo broken >&2; exit 3"), api.ReasonExitCode, []string{"exit code 3", "broken"}},
		"a failed first line": {script("false; echo went on"), api.ReasonExitCode, []string{"exit code 1"}},
		"a timeout":           {script("echo begun; sleep 600") + "timeout: 1s", api.ReasonTimeout, []string{"timeout of 1s"}},
		"a missing input":     {script("true") + "inputs: {A: gs://chute-inbox/none}", api.ReasonInputMissing, []string{"input A", "gs://chute-inbox/none"}},
		"a missing output":    {script("true") + "outputs: {B: gs://chute-results/none}", api.ReasonOutputMissing, []string{"output B"}},
		"a missing program":   {"image: alpine\ncommand: [no-such-program]", api.ReasonExitCode, []string{"exit code 127", "no-such-program"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := c.For(t)
			record := c.AwaitEnd(c.Submit(test.request), api.Failed, test.reason)
			harness.Contains(t, record.Message+record.LogTail, test.says...)
			if events := c.Journal()[record.ID]; len(record.Attempts) != 1 || len(events) == 0 ||
				events[0].Type != "chute.job.v1.failed" {
				t.Errorf("%d attempts, and the events %+v", len(record.Attempts), events)
			}
		})
	}
}

func TestALostCreateReplyIsAdoptedAndThrottlingUsesNoAttempt(t *testing.T) {
	t.Parallel()
	for _, fault := range []localbatch.Fault{{Kind: localbatch.LoseReply, Times: 1}, {Kind: localbatch.Throttle, Times: 1}} {
		t.Run(string(fault.Kind), func(t *testing.T) {
			t.Parallel()
			c, runs := harness.Start(t, ""), newTally(t)
			expect.NoError(t, c.Local.Batch.Inject(fault))
			record := c.AwaitEnd(c.Submit(script(runs.mark())), api.Succeeded, api.ReasonCompleted)
			if got := runs.counts()[record.ID]; got != 1 || len(record.Attempts) != 1 {
				t.Errorf("%d runs in %d attempts, want one of each", got, len(record.Attempts))
			}
		})
	}
}

func TestTheContainerRunnerRunsTheImageWithItsInputsMounted(t *testing.T) {
	t.Parallel()
	image, variables := containertest.Setup(t)
	c := startDev(t, t.TempDir(), variables, "--runner", "container")
	c.Upload("gs://chute-inbox/data/in.txt", "from the bucket")
	id := c.Submit("image: " + image + `
inputs: {IN: gs://chute-inbox/data/in.txt}
outputs: {RESULT: gs://chute-results/seen.json}
script: |
  if echo changed >"$IN"; then exit 9; fi
  echo "[\"$(cat "$IN")\", \"$IN\", \"$(readlink /bin/sh)\"]" >"$RESULT"`)
	record := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
	if want := json.RawMessage(
		`["from the bucket","/mnt/disks/chute-in-0/data/in.txt","busybox"]`,
	); !cmp.Equal(record.Result, want) {
		t.Errorf("the container saw %s, want %s", record.Result, want)
	}
}
