package batch

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

const twoRegions = `targets:
  - {name: us, batch: {region: us-central1}}
  - {name: eu, batch: {region: europe-west4}}`

// script is a request that runs one line of shell.
func script(line string) string { return "image: alpine\nscript: |\n  " + line + "\n" }

// attempts tells where each attempt ran, and how it ended.
func attempts(record job.Record) (lines []string) {
	for _, a := range record.Attempts {
		lines = append(lines, fmt.Sprintf("%s, %s: %s", a.Target, a.Machine, a.Reason))
	}
	return lines
}

// restarts returns the messages with which the job's retries began.
func restarts(record job.Record) (messages []string) {
	for _, step := range record.History {
		if step.State == api.Restarting {
			messages = append(messages, step.Message)
		}
	}
	return messages
}

// completion returns the body of the job's event. Any other event for the job must be a copy.
func completion(t *testing.T, c *harness.Chute, id string) api.Summary {
	t.Helper()
	copies := c.Journal()[id]
	for _, event := range copies[1:] {
		expect.Equal(t, "a second event", event, copies[0])
	}
	return harness.Decode[api.Summary](t, string(copies[0].Data))
}

func onBatch(t *testing.T, c *harness.Chute, region string, attempt api.Attempt) *batchpb.Job {
	t.Helper()
	found, err := c.Cloud.Batch.GetJob(
		t.Context(),
		&batchpb.GetJobRequest{Name: "projects/" + dev.Project + "/locations/" + region + "/jobs/" + attempt.BackendName},
	)
	expect.NoError(t, err)
	return found
}

func TestPreemptedThreeTimesAJobSucceedsOnDemand(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "fault", "preempt", "--times", "99", "--job", "train")
	other := c.Submit(script("true") + "resources: {spot: true}")
	id := c.Submit(script("true") + "name: train\nresources: {size: medium, spot: true}\nretry: {preemptions: 2, onDemand: true}")
	record := c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)

	const preempted = "local, n2d-standard-8 (Spot): Preempted"
	expect.Equal(t, "attempts", attempts(record), []string{preempted, preempted, preempted, "local, e2-standard-8: Completed"})
	expect.Equal(t, "restarts", restarts(record), []string{
		"the Spot machine was preempted; retry 1 of 2",
		"the Spot machine was preempted; retry 2 of 2",
		"the Spot machine was preempted; trying once more without Spot",
	})
	event, sum := completion(t, c, id), 0.0
	for _, attempt := range event.Attempts {
		sum += attempt.EstimatedCost
	}
	waited, ran := event.Attempts[3].Durations(event.FinishedAt)
	if last := event.Attempts[3].EstimatedCost; last == 0 || math.Abs(last-0.2679*max(waited+ran, time.Minute).Hours()) > 1e-6 ||
		math.Abs(event.EstimatedCost-sum) > 1e-9 {
		t.Errorf("the event has a cost of %v, from %+v", event.EstimatedCost, event.Attempts)
	}
	harness.Contains(t, c.Run("get", id), "n2d-standard-8 (Spot)", job.FormatCost(record.EstimatedCost))
	expect.Equal(
		t, "attempts of a job that the fault does not name",
		len(c.AwaitEnd(other, api.Succeeded, api.ReasonCompleted).Attempts), 1,
	)
}

func TestPreemptionsHaveTheirOwnBudget(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "fault", "preempt", "--times", "99")
	record := c.AwaitEnd(
		c.Submit(script("true")+"resources: {spot: true}\nretry: {failures: 5}"),
		api.Failed,
		api.ReasonPreempted,
	)
	expect.Equal(t, "attempts", len(record.Attempts), 1+job.DefaultPreemptions)
}

func TestOnlyAListedExitCodeIsRetriedAndTheCheckpointSurvives(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	const policy = "retry: {failures: 3, exitCodes: [75]}\noutputs: {OUT: gs://chute-results/run/}"
	listed := c.Submit(
		script(
			`[ -e "$OUT/step" ] || { echo 41 >"$OUT/step"; exit 75; }; echo $(($(cat "$OUT/step") + 1)) >"$OUT/RESULT"`,
		) + policy,
	)
	expect.Equal(
		t, "attempts after another code",
		len(c.AwaitEnd(c.Submit(script("exit 3")+policy), api.Failed, api.ReasonExitCode).Attempts), 1,
	)

	record := c.AwaitEnd(listed, api.Succeeded, api.ReasonCompleted)
	expect.Equal(t, "result", string(record.Result), "42")
	harness.Contains(t, strings.Join(restarts(record), "\n"), "failed with exit code 75; retry 1 of 3 in ")
}

func TestAShortageMovesTheJobToTheNextRegion(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, twoRegions)
	c.Run("dev", "fault", "stock-out")
	record := c.AwaitEnd(c.Submit(script("true")+"startDeadline: 5s"), api.Succeeded, api.ReasonCompleted)

	expect.Equal(t, "attempts", attempts(record), []string{"us, n1-standard-1: NoCapacity", "eu, n1-standard-1: Completed"})
	harness.Contains(
		t,
		strings.Join(restarts(record), "\n"),
		"not running on us within 5s",
		"does not have enough resources",
		"; trying eu",
	)
	old, next := onBatch(t, c, "us-central1", record.Attempts[0]).GetStatus(), onBatch(t, c, "europe-west4", record.Attempts[1])
	gone := old.GetStatusEvents()[len(old.GetStatusEvents())-1].GetEventTime().AsTime()
	if old.GetState() != batchpb.JobStatus_CANCELLED || next.GetCreateTime().AsTime().Before(gone) {
		t.Errorf("the second attempt was created at %v, and the first is %v", next.GetCreateTime().AsTime(), old)
	}
	expect.Equal(t, "the event's state", completion(t, c, record.ID).State, api.Succeeded)
}

func TestAQuotaOfZeroShowsAndEndsAtTheStartDeadline(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "fault", "quota", "--times", "2")
	waits, fails := c.Submit(script("true")), c.Submit(script("true")+"startDeadline: 2s\ntimeout: 1s")
	c.AwaitState(waits, api.Pending, api.ReasonQuota)
	harness.Contains(t, c.Run("get", waits), "Quota 'CPUS' exceeded. Limit: 0.0", "Deadline")
	harness.Contains(
		t, c.AwaitEnd(fails, api.Failed, api.ReasonNoCapacity).Message, "not running on local within 2s",
		"Quota 'CPUS' exceeded",
	)
}

func TestEachTargetThatRefusesIsPassedOver(t *testing.T) {
	t.Parallel()
	// The configuration overstates the type, so that only Batch can tell.
	c := harness.Start(t, twoRegions+"\nmachines: {n4-standard-2: {cpu: 8, memory: 8Gi}}")
	record := c.AwaitEnd(
		c.Submit(script("true")+"resources: {cpu: 8}\nbatch: {machineType: n4-standard-2}"),
		api.Failed,
		api.ReasonBackendRefused,
	)
	expect.Equal(
		t, "attempts", attempts(record),
		[]string{"us, n4-standard-2: BackendRefused", "eu, n4-standard-2: BackendRefused"},
	)
	harness.Contains(t, record.Message, "eu refused the job", "cannot satisfy compute_resource")
}

func TestABurstUnderThrottlingAndLostRepliesRunsEachJobOnce(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	c.Run("dev", "fault", "throttle", "--times", "12")
	c.Run("dev", "fault", "lose-reply", "--times", "4")
	args := []string{"submit"}
	for range 8 {
		args = append(args, harness.WriteFile(t, "a.yaml", script("echo ran")))
	}
	ids := strings.Fields(c.Run(args...))
	expect.Equal(t, "jobs", len(ids), 8)
	for _, id := range ids {
		expect.Equal(t, "attempts", len(c.AwaitEnd(id, api.Succeeded, api.ReasonCompleted).Attempts), 1)
		expect.Equal(t, "log", c.Run("logs", id), "ran")
	}
}

func TestABadFaultIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "")
	harness.Contains(t, c.Try(2, "dev", "fault", "flood").Stderr, "flood")
	harness.Contains(t, c.Try(2, "dev", "fault", "preempt", "--times", "0").Stderr, "--times")
}
