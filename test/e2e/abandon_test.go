package e2e

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// cutOff has the backend refuse every call about the jobs of this name.
func cutOff(t *testing.T, c *harness.Chute, name string) {
	t.Helper()
	expect.NoError(t, c.Local.Batch.Inject(localbatch.Fault{Kind: localbatch.Throttle, Times: 1 << 30, Prefix: name}))
}

func TestAbandonFreesTheQueueOnlyIfTheBackendDoesNotAnswer(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, "queues: {one: {limits: {jobs: 1}}}")
	stuck := c.AwaitState(c.Submit(script("sleep 600")+"name: stuck\nqueue: one"), api.Running, api.ReasonStarted).ID
	next := c.AwaitState(c.Submit(script("true")+"queue: one"), api.Queued, api.ReasonInLine).ID
	harness.Contains(t, c.Try(1, "abandon", stuck).Stderr, "its backend answers", "chute cancel "+stuck)
	harness.Contains(t, c.Try(1, "abandon", next).Stderr, "no attempt", "chute cancel "+next)
	harness.Contains(t, c.Try(1, "abandon", api.JobID("absent", "k")).Stderr, "no such job")
	c.Try(2, "abandon")

	cutOff(t, c, "stuck")
	harness.Contains(t, c.Try(0, "abandon", "--target", "other").Stderr, "No job waits")
	expect.Equal(t, "output", c.Run("abandon", "--target", "local"), stuck+" is abandoned")
	c.AwaitEnd(stuck, api.Failed, api.ReasonLost)
	harness.Contains(t, c.Run("get", stuck), "Abandoned:")
	c.AwaitEnd(next, api.Succeeded, api.ReasonCompleted)
	harness.Contains(t, c.Run("abandon", next), "owes no clean-up")
}

func TestAnOwedCleanUpLogsTheAlertsLineUntilItIsAbandoned(t *testing.T) {
	t.Parallel()
	var log harness.Buffer
	c := harness.Start(t, "", func(o *dev.Options) { o.Log = logwriter.New(&log) })
	lost := c.AwaitState(c.Submit(script("sleep 600")+"name: lost"), api.Running, api.ReasonStarted)
	cutOff(t, c, "lost")
	// This is the record that a stop leaves after 15 minutes without an answer.
	lost = job.Abandon(lost, lost.Version, job.DefaultRetention)
	lost.Abandoned, lost.Outbox.CleanUp, lost.DueAt = false, true, lost.Version
	expect.NoError(t, c.Store.Save(t.Context(), &lost))

	monitoring, err := os.ReadFile("../../infra/monitoring.tf")
	expect.NoError(t, err)
	message := string(regexp.MustCompile(`clean_ups .*metric\.labels\.message=\\"(.*)\\"`).FindSubmatch(monitoring)[1])
	harness.Eventually(t, func() error {
		for line := range strings.Lines(log.String()) {
			entry := harness.Decode[struct{ Message, JobID, Error string }](t, line)
			if entry.Message == message && entry.JobID == lost.ID && entry.Error != "" {
				return nil
			}
		}
		return errors.New("no line counts for the alert on " + message)
	})
	expect.Equal(t, "output", c.Run("abandon", "--target", "local"), lost.ID+" is abandoned")
	c.AwaitEnd(lost.ID, api.Failed, api.ReasonLost)
}
