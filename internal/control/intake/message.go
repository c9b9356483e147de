package intake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/request"
)

// Message is a Pub/Sub message, as a push spells it.
type Message struct {
	ID          string            `json:"messageId"`
	PublishTime time.Time         `json:"publishTime"`
	Data        []byte            `json:"data"`
	Attributes  map[string]string `json:"attributes"`
	// Queue is the restricted queue on whose topic the message came, if any. No publisher can set it.
	Queue string `json:"-"`
}

// Message takes a message from the requests topic, or from a restricted queue's.
func (in *Intake) Message(ctx context.Context, m Message) error {
	id, token := m.Attributes[topics.AttrJobID], m.Attributes[topics.AttrReply]
	if fault := m.checkAttributes(); fault != nil {
		return in.submitAndAnswer(ctx, m.carrying(Submission{Fault: fault, Digest: job.Digest(nil)}), token)
	}
	var (
		answer job.Receipt
		err    error
	)
	switch m.Attributes[topics.AttrAction] {
	case topics.ActionCancel:
		if answer, err = in.cancel(ctx, id, m.Queue); answer.Reason == "" {
			return err
		}
	case topics.ActionAbandon:
		answer, err = in.abandon(ctx, id, m.Queue)
	case topics.ActionRetry:
		answer, err = in.retry(ctx, id, m)
	case topics.ActionResubmit:
		answer, err = in.resubmit(ctx, id, m)
	default:
		s := Parse(cmp.Or(m.Attributes[topics.AttrFilename], "message"), m.Data, m.Attributes[topics.AttrKey])
		return in.submitAndAnswer(ctx, in.restrict(m.carrying(s), m.Queue), token)
	}
	if err != nil {
		return err
	}
	return in.answer(ctx, token, answer)
}

func (m Message) checkAttributes() error {
	action, id := m.Attributes[topics.AttrAction], m.Attributes[topics.AttrJobID]
	actions := []string{topics.ActionCancel, topics.ActionRetry, topics.ActionResubmit, topics.ActionAbandon}
	keyFault := request.CheckKey(m.Attributes[topics.AttrKey])
	switch rule := m.Attributes[topics.AttrRule]; {
	case action != "" && !slices.Contains(actions, action):
		return fmt.Errorf("attribute action: %s is unknown; use `cancel`, `retry`, `resubmit` or `abandon`, "+
			"or leave it out to submit a request", document.Quote(action))
	case action != "" && !api.IsJobID(id):
		return fmt.Errorf("attribute jobId: %s is not a job id, such as align-3f9a1c2b7d4e5a60", document.Quote(id))
	case (action == "" || action == topics.ActionRetry) && keyFault != nil:
		return fmt.Errorf("attribute key: %w", keyFault)
	case action == topics.ActionRetry && rule != "" && rule != topics.CurrentRule:
		return fmt.Errorf("attribute %s: %s is unknown; use `%s`, or leave it out",
			topics.AttrRule, document.Quote(rule), topics.CurrentRule)
	}
	return nil
}

// carrying returns the submission as one that came in this message.
func (m Message) carrying(s Submission) Submission {
	s.Source.Type, s.Source.MessageID, s.sentAt = api.FromMessage, m.ID, m.PublishTime
	s.SourceKey = "message\n" + m.ID + "\n" + m.PublishTime.UTC().Format(time.RFC3339Nano)
	if m.Queue != "" {
		s.SourceKey += "\n" + m.Queue // A message's id is unique only within its topic.
	}
	s.submittedBy = m.submitter()
	return s
}

func (m Message) submitter() string {
	return topics.CleanSubmitter(m.Attributes[topics.AttrSubmittedBy])
}
