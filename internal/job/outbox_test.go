package job

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chutejobs/chute/api"
)

func decodeBody(t *testing.T, event *Event) api.Job {
	t.Helper()
	var body api.Job
	if err := json.Unmarshal([]byte(event.Data), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func TestCompletionEvent(t *testing.T) {
	l := running(testSpec())
	l.Labels, l.Request, l.LogTail = map[string]string{"order": "ORD-2026/42"}, json.RawMessage(`{"env":{}}`), "private"
	l = l.after(time.Minute).given(seeingEnd(Exited(3)))

	t.Run("attributes serve CloudEvents and filters", func(t *testing.T) {
		requireEqual(t, map[string]string{
			"content-type": "application/json", "ce-specversion": "1.0", "ce-type": "chute.job.v1.failed",
			"ce-id": testID + "-abc23", "ce-subject": testID, "ce-time": "2026-01-01T00:01:00Z",
			"jobId": testID, "name": "align", "key": "sample-42", "state": "Failed", "reason": "ExitCode",
			"queue": "default", "label_order": "ORD-2026/42",
		}, l.Event.Attributes)
	})
	t.Run("the body is the record without its request and log", func(t *testing.T) {
		requireEqual(t, api.Job{Summary: l.Summary}, decodeBody(t, l.Event))
	})
}

func TestTheEventOfAHugeJobFitsAndKeepsItsEnding(t *testing.T) {
	for name, filler := range map[string]string{"plain text": "x", "text that JSON escapes": "\x01"} {
		t.Run(name, func(t *testing.T) {
			spec := testSpec()
			spec.Retry.Preemptions, spec.Outputs = MaxAttempts, map[string]api.Location{}
			l := launched(spec)
			l.Labels = map[string]string{}
			for i := range 32 {
				l.Labels[fmt.Sprintf("%063d", i)] = strings.Repeat("v", 256)
				l.Outputs[fmt.Sprint("OUT", i)] = api.Location{Bucket: "results", Name: strings.Repeat("n", 1024)}
				l.Warn(fmt.Sprint(i, strings.Repeat(filler, 2000)))
			}
			l.Result = json.RawMessage(`"` + strings.Repeat("r", 4094) + `"`)
			for range MaxAttempts {
				l = l.given(seeingEnd(api.Outcome{Reason: api.ReasonPreempted, Message: strings.Repeat(filler, 10_000)}))
			}

			size := len(l.Event.Data)
			for key, value := range l.Event.Attributes {
				size += len(key) + len(value)
			}
			if size > MaxEventSize {
				t.Errorf("the event has %d bytes, want at most %d", size, MaxEventSize)
			}
			body := decodeBody(t, l.Event)
			requireEqual(t, true, body.Truncated)
			requireEqual(t, l.Message, body.Message)
			requireEqual(t, l.Result, body.Result)
			requireEqual(t, l.Current(), body.Current())
			requireEqual(t, MaxAttempts, len(l.Attempts))
		})
	}
}

func TestFinalize(t *testing.T) {
	ended := running(testSpec()).given(seeingEnd(Exited(0))).Record
	t.Run("a record expires once its outbox is empty", func(t *testing.T) {
		want := ended
		want.Outbox, want.DueAt, want.ExpireAt = Outbox{}, time.Time{}, start.Add(30*24*time.Hour)
		requireEqual(t, want, Finalize(ended, Outbox{}, start, DefaultRetention))
	})
	t.Run("a record with something in its outbox stays due and never expires", func(t *testing.T) {
		want, now := ended, start.Add(2*DefaultRetention)
		want.Outbox, want.DueAt = Outbox{Event: true}, now.Add(spread(testID, 10*time.Minute))
		requireEqual(t, want, Finalize(ended, Outbox{Event: true}, now, DefaultRetention))
	})
}
