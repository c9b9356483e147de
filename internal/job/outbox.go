package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/chutejobs/chute/api"
)

// MaxEventSize bounds a completion event, attributes included.
const MaxEventSize = 64 << 10

// Event is a completion CloudEvent in Pub/Sub's binary mode, without ce-source,
// which names the installation that publishes it.
type Event struct {
	Attributes map[string]string `json:"attributes"`
	Data       string            `json:"data"`
}

func (d *decider) finish(outcome api.Outcome) Action {
	switch outcome.Reason {
	case api.ReasonCompleted:
		d.end(api.Succeeded, outcome, d.now)
	case api.ReasonCancelled:
		d.end(api.Cancelled, outcome, d.now)
	default:
		d.end(api.Failed, outcome, d.now)
	}
	return ActionFinalize
}

// end makes the terminal record, which holds its own event and a full outbox.
func (r *Record) end(state api.State, outcome api.Outcome, now time.Time) {
	if r.isAccruing() {
		r.charge(now, 1) // Nobody has seen the attempt stop.
	}
	r.enter(state, outcome.Reason, outcome.Message, now)
	r.ExitCode, r.FinishedAt = outcome.ExitCode, now
	r.Deadline, r.Next, r.Awaits = time.Time{}, api.Placement{}, nil
	r.DueAt = now.Add(handoff)
	r.Outbox = Outbox{CleanUp: len(r.Attempts) > 0 && !r.IsMember()}
	if r.IsPack() {
		r.Outbox.Members = true
		return
	}
	r.Event = completion(r.Summary, r.Nonce)
	r.Outbox.Event, r.Outbox.Dependents = true, true
}

// Finalize returns the record of an ended job whose outbox now holds only left.
func Finalize(record Record, left Outbox, now time.Time, retention time.Duration) Record {
	record.Outbox = left
	switch {
	case left != Outbox{}:
		record.DueAt = now.Add(spread(record.ID, troubleGap(now.Sub(record.FinishedAt))))
	case record.needsLogTailAgain():
		record.DueAt, record.ExpireAt = now.Add(logDelay), now.Add(retention)
	default:
		record.DueAt, record.ExpireAt = time.Time{}, now.Add(retention)
	}
	return record
}

func completion(summary api.Summary, nonce string) *Event {
	attributes := map[string]string{
		"content-type":   "application/json",
		"ce-specversion": "1.0",
		"ce-type":        "chute.job.v1." + strings.ToLower(string(summary.State)),
		"ce-id":          summary.ID + "-" + nonce,
		"ce-subject":     summary.ID,
		"ce-time":        summary.FinishedAt.UTC().Format(time.RFC3339Nano),
		"jobId":          summary.ID,
		"name":           summary.Name,
		"state":          string(summary.State),
		"reason":         string(summary.Reason),
		"queue":          summary.Queue,
	}
	optional := map[string]string{"key": summary.Key, "pipeline": summary.Pipeline, "step": summary.Step, "item": summary.Item}
	for name, value := range optional {
		if value != "" {
			attributes[name] = value
		}
	}
	for key, value := range summary.Labels {
		attributes["label_"+key] = value
	}
	const roomForSource = 256
	room := MaxEventSize - roomForSource
	for key, value := range attributes {
		room -= len(key) + len(value)
	}
	return &Event{Attributes: attributes, Data: eventBody(summary, room)}
}

// eventBody leaves out the least useful details until the body fits. The record keeps them all.
func eventBody(summary api.Summary, room int) string {
	cuts := []func(*api.Summary){
		func(s *api.Summary) { s.History = s.History[len(s.History)-1:] },
		func(s *api.Summary) { s.Attempts = s.Attempts[max(0, len(s.Attempts)-1):] },
		func(s *api.Summary) { s.Warnings, s.Outputs = nil, nil },
		func(s *api.Summary) { s.Labels = nil }, // The attributes have them.
		func(s *api.Summary) { s.Failures = s.Failures[:min(len(s.Failures), 1)] },
	}
	body := Encode(summary)
	for _, cut := range cuts {
		if len(body) <= room {
			break
		}
		cut(&summary)
		summary.Truncated = true
		body = Encode(summary)
	}
	return body
}

// Encode writes one of this package's documents as JSON. Shell scripts are full
// of characters that HTML escaping would make six times as long, so there is none.
func Encode[T api.Summary | api.Job | Record | Spec](document T) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(document); err != nil {
		// Only raw JSON can fail, and that is checked where it is read.
		panic(fmt.Sprintf("encode %T: %v", document, err))
	}
	return strings.TrimSuffix(out.String(), "\n")
}
