package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

// patience only ends a test that hangs. It is far more than any wait needs, even under the race detector.
const patience = 4 * time.Minute

// Eventually returns once check returns nil, and ends the test with check's last error if it never does.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	begun := time.Now()
	for err := check(); err != nil; err = check() {
		waited := time.Since(begun)
		if waited > patience {
			tb.Fatalf("after %s: %v", patience, err)
		}
		<-time.After(min(10*time.Millisecond+waited/20, 500*time.Millisecond))
	}
}

// Await returns the job once it meets the condition, which must happen before it has ended.
func (c *Chute) Await(id string, condition func(job.Record) bool) (record job.Record) {
	c.tb.Helper()
	Eventually(c.tb, func() (err error) {
		c.tb.Helper()
		switch record, err = c.Get(c.tb.Context(), id); {
		case err != nil || condition(record):
			return err
		case !record.ExpireAt.IsZero():
			c.tb.Fatalf("%s ended before it met the condition:\n%s", id, Story(record))
		}
		return fmt.Errorf("%s has not met the condition:\n%s", id, Story(record))
	})
	return record
}

// AwaitState returns the job once it is in the state, for the reason.
func (c *Chute) AwaitState(id string, state api.State, reason api.Reason) job.Record {
	c.tb.Helper()
	return c.Await(id, func(r job.Record) bool { return r.State == state && r.Reason == reason })
}

// AwaitEnd returns the job once nothing is owed for it, and checks how it ended.
func (c *Chute) AwaitEnd(id string, state api.State, reason api.Reason) job.Record {
	c.tb.Helper()
	record := c.Await(id, func(r job.Record) bool { return !r.ExpireAt.IsZero() })
	if record.State != state || record.Reason != reason {
		c.tb.Fatalf("%s ended as %s (%s), want %s (%s):\n%s", id, record.State, record.Reason, state, reason, Story(record))
	}
	return record
}

// AwaitJobs returns the jobs that the filter selects, once there are at least n.
func (c *Chute) AwaitJobs(filter store.Filter, n int) (records []job.Record) {
	c.tb.Helper()
	Eventually(c.tb, func() (err error) {
		if records, err = c.List(c.tb.Context(), filter, 0); err == nil && len(records) < n {
			err = fmt.Errorf("there are %d jobs for %+v, want %d", len(records), filter, n)
		}
		return err
	})
	return records
}

// AwaitQuiet returns once the functions have acknowledged every message of a topic.
func (c *Chute) AwaitQuiet(topic string) {
	c.tb.Helper()
	Eventually(c.tb, func() error {
		if c.Local.PubSub.Backlog(c.Cloud.Settings.TopicID(topic)) > 0 {
			return errors.New(topic + " still has messages")
		}
		return nil
	})
}

// AwaitConfig returns once the installation has shared the configuration that is in force.
func (c *Chute) AwaitConfig() {
	c.tb.Helper()
	want, err := json.Marshal(c.Local.Config())
	expect.NoError(c.tb, err)
	Eventually(c.tb, func() error {
		shared, err := c.Store.Config(c.tb.Context())
		if err != nil {
			return err
		}
		if got, err := json.Marshal(shared); err != nil || !bytes.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("the shared configuration is %s, want %s", got, want))
		}
		return nil
	})
}

// Journal returns every copy of every completion event so far, by job id.
func (c *Chute) Journal() map[string][]api.Event {
	c.tb.Helper()
	text, err := os.ReadFile(filepath.Join(c.Dir, "events.jsonl"))
	expect.NoError(c.tb, err)
	all := map[string][]api.Event{}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var event api.Event
		expect.NoError(c.tb, json.Unmarshal(line, &event))
		all[event.Subject] = append(all[event.Subject], event)
	}
	return all
}

// Story tells a job's history and the end of its log, for a test's failure.
func Story(record job.Record) string {
	var story strings.Builder
	for _, step := range record.History {
		fmt.Fprintf(&story, "%s (%s): %s\n", step.State, step.Reason, step.Message)
	}
	return story.String() + "now: " + record.Message + "\n" + record.LogTail
}

// Contains fails the test unless text holds each of the parts.
func Contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// AwaitEvents returns once n jobs have been announced. It reads nothing from the store.
func (c *Chute) AwaitEvents(n int) {
	c.tb.Helper()
	Eventually(c.tb, func() error {
		if got := len(c.Journal()); got < n {
			return fmt.Errorf("%d of %d jobs are announced", got, n)
		}
		return nil
	})
}
