package rules

import (
	"fmt"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func limitedTo(perHour int) string {
	return fmt.Sprintf("rules: [{name: loop, match: '*.txt', maxPerHour: %d, job: {image: alpine, script: 'true'}}]", perHour)
}

// overrun uploads one object after another, as a loop would, and returns the first job that is paused.
func overrun(t *testing.T, c *harness.Chute, suffix, content string) (paused job.Record) {
	t.Helper()
	uploads := 0
	harness.Eventually(t, func() error {
		uploads++
		c.Upload(fmt.Sprint(inbox, uploads, suffix), content)
		paused = c.Await(
			c.AwaitJobs(store.Filter{}, uploads)[0].ID,
			func(r job.Record) bool { return r.IsHeld() || r.State == api.Succeeded },
		)
		if !paused.IsHeld() {
			return fmt.Errorf("%d jobs have run", uploads)
		}
		return nil
	})
	if uploads <= 3 {
		t.Fatalf("job %d was paused, within the bound", uploads)
	}
	return paused
}

func TestAPausedRuleGoesOnOnceItsBoundIsRaised(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, limitedTo(3))
	paused := overrun(t, c, ".txt", "x")
	harness.Contains(t, paused.Message, "loop", "maxPerHour")
	expect.NoError(t, c.Local.Close())

	raised := harness.Start(t, limitedTo(1000), func(opts *dev.Options) { opts.Dir = c.Dir })
	raised.AwaitEnd(paused.ID, api.Succeeded, api.ReasonCompleted)
}

func TestAPausedJobCanBeCancelledAsItsMessageSays(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, limitedTo(3))
	paused := overrun(t, c, ".txt", "x")
	harness.Contains(t, paused.Message, "chute cancel --rule loop --state queued")
	c.Run("cancel", "--rule", "loop", "--state", "queued")
	if ended := c.AwaitEnd(paused.ID, api.Cancelled, api.ReasonCancelled); len(ended.Attempts) > 0 {
		t.Errorf("the job ran:\n%s", harness.Story(ended))
	}
}

func TestJobFilesHaveABoundToo(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "jobFiles: {maxPerHour: 3}")
	harness.Contains(t, overrun(t, c, ".job.yaml", "{image: alpine, script: 'true'}").Message, "jobFiles.maxPerHour")
	c.AwaitEnd(c.Submit("{image: alpine, script: 'true'}"), api.Succeeded, api.ReasonCompleted)
}

func TestABoundOfZeroHoldsEveryJobUntilItIsRaised(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, limitedTo(0)+"\njobFiles: {maxPerHour: 0}")
	c.Upload(inbox+"a.txt", "x")
	c.Upload(inbox+"a.job.yaml", "{image: alpine, script: 'true'}")
	held := c.AwaitJobs(store.Filter{}, 2)
	for _, record := range held {
		harness.Contains(t, c.AwaitState(record.ID, api.Queued, api.ReasonPaused).Message, "maxPerHour")
	}
	released, err := c.Local.App.Holds.Review(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, "released", released.IDs, nil)
	expect.NoError(t, c.Local.Close())

	raised := harness.Start(t, limitedTo(5), func(opts *dev.Options) { opts.Dir = c.Dir })
	for _, record := range held {
		raised.AwaitEnd(record.ID, api.Succeeded, api.ReasonCompleted)
	}
}
