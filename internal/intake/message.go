package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/internal/document"
	"github.com/chutejobs/chute/internal/events"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/request"
)

// Message is a Pub/Sub message, as a push spells it.
type Message struct {
	ID          string            `json:"messageId"`
	PublishTime time.Time         `json:"publishTime"`
	Data        []byte            `json:"data"`
	Attributes  map[string]string `json:"attributes"`
}

// Message takes a message from the requests topic.
func (in *Intake) Message(ctx context.Context, m Message) error {
	id, token := m.Attributes[events.AttrJobID], m.Attributes[events.AttrReply]
	if fault := m.checkAttributes(); fault != nil {
		return in.submitAndAnswer(ctx, m.carrying(Submission{Fault: fault, Digest: job.Digest(nil)}), token)
	}
	var (
		answer job.Receipt
		err    error
	)
	switch m.Attributes[events.AttrAction] {
	case events.ActionCancel:
		return in.cancel(ctx, id)
	case events.ActionAbandon:
		answer, err = job.Receipt{JobID: id}, in.Jobs.Abandon(ctx, id)
	case events.ActionRetry:
		answer, err = in.retry(ctx, id, m)
	case events.ActionResubmit:
		answer, err = in.resubmit(ctx, id)
	default:
		s := Parse(cmp.Or(m.Attributes[events.AttrFilename], "message"), m.Data, m.Attributes[events.AttrKey])
		return in.submitAndAnswer(ctx, m.carrying(s), token)
	}
	if err != nil {
		return err
	}
	return in.answer(ctx, token, answer)
}

func (m Message) checkAttributes() error {
	action, id := m.Attributes[events.AttrAction], m.Attributes[events.AttrJobID]
	actions := []string{events.ActionCancel, events.ActionRetry, events.ActionResubmit, events.ActionAbandon}
	keyFault := request.CheckKey(m.Attributes[events.AttrKey])
	switch rule := m.Attributes[events.AttrRule]; {
	case action != "" && !slices.Contains(actions, action):
		return fmt.Errorf("attribute action: %s is unknown; use `cancel`, `retry`, `resubmit` or `abandon`, "+
			"or leave it out to submit a request", document.Quote(action))
	case action != "" && !job.IsID(id):
		return fmt.Errorf("attribute jobId: %s is not a job id, such as align-3f9a1c2b7d4e5a60", document.Quote(id))
	case (action == "" || action == events.ActionRetry) && keyFault != nil:
		return fmt.Errorf("attribute key: %w", keyFault)
	case action == events.ActionRetry && rule != "" && rule != events.CurrentRule:
		return fmt.Errorf("attribute %s: %s is unknown; use `%s`, or leave it out",
			events.AttrRule, document.Quote(rule), events.CurrentRule)
	}
	return nil
}

// carrying returns the submission as one that came in this message.
func (m Message) carrying(s Submission) Submission {
	s.Source.Type, s.Source.MessageID, s.sentAt = job.FromMessage, m.ID, m.PublishTime
	s.SourceKey = "message\n" + m.ID + "\n" + m.PublishTime.UTC().Format(time.RFC3339Nano)
	return s
}
