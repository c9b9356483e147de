package batch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestRunMakesARequestFromFlagsAndFollowsIt(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload("gs://chute-inbox/in.txt", "data")
	out := c.Try(
		0, "run", "--image", "alpine", "-e", "A=b,c=d", "--input", "IN=gs://chute-inbox/in.txt", "--output",
		"OUT=gs://chute-results/out.txt", "--min-cores", "8", "--memory", "32Gi", "--machine-type", "n2-*", "--spot",
		"--", "sh", "-c", `cp "$IN" "$OUT"; echo "said $A $1"`, "sh", "--flag",
	)
	harness.Contains(t, out.Stderr, "said b,c=d --flag", "Succeeded")
	record := c.AwaitEnd(strings.TrimSuffix(out.Stdout, "\n"), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "attempts", attempts(record), []string{"local, n2-standard-8 (Spot): Completed"})
	expect.Equal(t, "output", c.Read("gs://chute-results/out.txt"), "data")

	harness.Contains(t, c.Try(1, "run", "--image", "alpine", "--script", "exit 3").Stderr, "exit code 3")
	tasks := harness.WriteFile(t, "tasks.tsv", "--env WHO\nyou\nme\n")
	harness.Contains(
		t, c.Try(0, "run", "--image", "alpine", "--tasks", tasks, "--command", `echo "hello $WHO"`).Stderr,
		"[task-0] hello you", "[task-1] hello me",
	)
	c.AwaitState(c.Run("run", "--detach", "--image", "alpine", "sleep", "600"), api.Running, api.ReasonStarted)
}

func TestAWrongFlagOfRunMakesNoJob(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	for flags, says := range map[string]string{
		"true":                               "image",
		"--image a --memory 512 true":        "ambiguous without a unit",
		"--image a --env A true":             "--env",
		"--image a --script b true":          "cannot be used with `command`",
		"--image a --accelerator l4:3 true":  "the counts are 1, 2, 4, 8",
		"--image a --input A=/etc/hosts cat": "inputs.A",
	} {
		harness.Contains(t, c.Try(2, append([]string{"run"}, strings.Fields(flags)...)...).Stderr, says)
	}
	records, err := c.List(t.Context(), store.Filter{}, 0)
	expect.NoError(t, err)
	expect.Equal(t, "jobs", len(records), 0)
}

func TestRetryKeepsThePayloadOfAJobFile(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Upload(
		"gs://chute-inbox/run/a.job.yaml",
		script(`cat "$CHUTE_PAYLOAD/a.txt" "$B"`)+"name: late\nkey: one\ninputs: {B: a.txt}\nlabels: {team: a}",
	)
	first := c.AwaitEnd(c.AwaitJobs(store.Filter{}, 1)[0].ID, api.Failed, api.ReasonInputMissing)
	c.Upload("gs://chute-inbox/run/a.txt", "here\n")
	again := c.AwaitEnd(c.Run("retry", first.ID), api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "log", c.Run("logs", again.ID), "here\nhere")
	expect.Equal(t, "identity", []string{again.Name, again.RetryOf, again.Labels["team"]}, []string{"late", first.ID, "a"})
}

func TestOnlyAJobThatHasEndedCanBeRetried(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	harness.Contains(t, c.Try(1, "retry", c.Submit(script("sleep 600"))).Stderr, "cancel it, or wait for its end")
	harness.Contains(t, c.Try(1, "retry", c.Submit("imgae: a")).Stderr, "it was rejected")
	harness.Contains(t, c.Try(1, "retry", "nothing").Stderr, "no such job")
}

func TestASecretReachesTheTaskAndNotTheRecord(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "secrets: {token: {batch: projects/acme/secrets/hf/versions/latest}}")
	expect.NoError(t, os.MkdirAll(filepath.Join(c.Dir, "secrets"), 0o700))
	expect.NoError(t, os.WriteFile(filepath.Join(c.Dir, "secrets", "hf"), []byte("hunter2"), 0o600))
	record := c.AwaitEnd(
		c.Submit(script(`echo "$TOKEN" | tr a-z A-Z`)+"secrets: {TOKEN: token}"),
		api.Succeeded,
		api.ReasonCompleted,
	)
	expect.Equal(t, "log", c.Run("logs", record.ID), "HUNTER2")
	if stored := job.Encode(record); strings.Contains(stored, "hunter2") {
		t.Errorf("the record holds the secret: %s", stored)
	}
}

func TestATemplatesWarningsAreOnTheJobOnce(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	out := c.Try(
		0,
		"submit",
		harness.WriteFile(
			t, "a.yaml",
			script("true")+"resources: {spot: true}\nretry: {maxMemory: 8Gi}\nbatch: {machineType: 'template://ours'}",
		),
	)
	const warning = "on Batch, the instance template overrides resources.spot"
	harness.Contains(t, out.Stderr, warning)
	expect.Equal(
		t, "warnings", c.AwaitEnd(strings.TrimSpace(out.Stdout), api.Succeeded, api.ReasonCompleted).Warnings,
		[]string{warning},
	)
}

func TestALoggingErrorDoesNotHoldUpACompletion(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	logs := filepath.Join(c.Dir, "logs")
	expect.NoError(t, os.RemoveAll(logs))
	expect.NoError(t, os.WriteFile(logs, nil, 0o600))
	record := c.AwaitEnd(c.Submit(script("exit 125")), api.Failed, api.ReasonExitCode)
	if out := harness.Command(t, c.Env, "logs", record.ID); out.Code == 0 {
		t.Errorf("the log can still be read: %+v", out)
	}
}

func TestDsubsCommandIsBash(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	id := c.Run("run", "--image", "ubuntu", "--command", `if [[ a == a ]]; then echo '@RG\tID:a'; fi`)
	expect.Equal(t, "log", c.Run("logs", id), `@RG\tID:a`)
}
