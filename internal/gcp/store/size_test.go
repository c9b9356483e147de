package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/test/expect"
)

// largestRecord has as many tasks as a request may, when each has a path relative to a long folder.
func largestRecord(t *testing.T) job.Record {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte("targets: [{name: batch, batch: {region: us-central1}}]"))
	expect.NoError(t, err)
	var largest job.Record
	for count := 600; ; count += 10 {
		var tasks strings.Builder
		for i := range count {
			fmt.Fprintf(&tasks, "{outputs: {OUT: out/%d}}, ", i)
		}
		s := intake.Parse("a.job.yaml", []byte("{image: alpine, script: work, array: {tasks: ["+tasks.String()+"]}}"), "key")
		s.Origin.Folder = &api.Location{Bucket: "chute-inbox", Name: strings.Repeat(strings.Repeat("f", 99)+"/", 9)}
		record := s.Record(cfg, "nonce", time.Now().UTC())
		if record.Spec == nil {
			if !strings.Contains(record.Message, "the limit is 700") {
				t.Fatalf("%d tasks are refused for another cause: %s", count, record.Message)
			}
			return largest
		}
		largest = record
	}
}

func TestTheLargestJobCanEndWhateverItsBackendSays(t *testing.T) {
	t.Parallel()
	f, record := start(t), largestRecord(t)
	record.Spec.Retry.Preemptions = job.MaxAttempts
	// JSON takes six bytes for each of these.
	noise := strings.Repeat("\x01", 40<<10)
	record.KeepLogTail(noise + "the last words\n")
	for i := 0; !record.State.Terminal(); i++ {
		record.Warn(fmt.Sprint(i, noise))
		seen := job.Observation{Phase: job.PhaseEnded, Outcome: api.Outcome{Reason: api.ReasonPreempted, Message: noise}}
		record = job.Decide(record, job.Facts{Seen: &seen}, time.Now().UTC()).Record
	}
	if size := len(job.Encode(record)); size <= 1<<20 {
		t.Fatalf("the record has %d bytes, which fit as they are", size)
	}

	expect.NoError(t, f.Save(t.Context(), &record))
	stored, err := f.Get(t.Context(), record.ID)
	expect.NoError(t, err)
	expect.Equal(t, "event", stored.Event, record.Event)
	expect.Equal(t, "attempts", len(stored.Attempts), job.MaxAttempts)
	expect.Equal(t, "the log keeps its end", strings.HasSuffix(stored.LogTail, "the last words\n"), true)
}
