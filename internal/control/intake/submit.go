package intake

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/policy"
)

// submit records a submission, and returns the answer for its sender.
func (in *Intake) submit(ctx context.Context, s Submission) (job.Receipt, error) {
	nonce := strings.ToLower(rand.Text()[:job.NonceLength])
	own, err := in.recordOf(ctx, s, nonce)
	if err != nil {
		return job.Receipt{}, err
	}
	holder, err := in.record(ctx, s, own)
	switch {
	case err != nil:
		return job.Receipt{}, err
	case holder == nil:
		return answerOf(&own), nil
	case !s.Matches(holder):
		return in.rejectBeside(ctx, s, s.conflict(&own, holder))
	case holder.State == api.Rejected && own.State == api.Rejected:
		// The request may now be rejected for another reason than the stored one.
		return answerOf(&own), in.duplicate(ctx, s, holder)
	default:
		return answerOf(holder), in.duplicate(ctx, s, holder)
	}
}

// rejectBeside records the rejection of a submission whose id is held by other content.
func (in *Intake) rejectBeside(ctx context.Context, s Submission, rejection job.Record) (job.Receipt, error) {
	answer := answerOf(&rejection)
	_, wasReplaced, err := in.Records.Receipt(ctx, replacedKey(s.ID(), s.Digest))
	if err != nil {
		return job.Receipt{}, err
	}
	if wasReplaced {
		in.Log.InfoContext(ctx, "duplicate of a request that was rejected and corrected", logwriter.JobID, s.ID())
		answer.JobID = s.ID()
		return answer, nil
	}
	first, err := in.record(ctx, s, rejection)
	if first != nil {
		err = in.duplicate(ctx, s, first)
	}
	return answer, err
}

func (in *Intake) duplicate(ctx context.Context, s Submission, first *job.Record) error {
	in.Log.InfoContext(ctx, "duplicate request", logwriter.JobID, first.ID)
	if s.Source.Type == api.FromMessage && s.Request.Key != "" && first.Event != nil {
		// A publisher that has restarted may be waiting for an event that it missed.
		return in.Events.PublishEvent(ctx, *first.Event)
	}
	return nil
}

// record stores a new record, or returns the one that keeps its id. Any record
// replaces an early cancel, and a job that can run replaces a rejection.
func (in *Intake) record(ctx context.Context, s Submission, record job.Record) (*job.Record, error) {
	for conflicts := 0; ; conflicts++ {
		conflict := in.Jobs.Start(ctx, record)
		if !errors.Is(conflict, job.ErrConflict) || conflicts == maxConflicts {
			return nil, conflict
		}
		holder, err := in.Records.Get(ctx, record.ID)
		switch {
		case err != nil:
			return nil, errors.Join(conflict, err)
		case holder.IsPlaceholder():
		case holder.State != api.Rejected || record.State == api.Rejected || s.redelivers(&holder):
			return &holder, nil
		default:
			if err := in.releaseID(ctx, s, &holder); err != nil && !errors.Is(err, job.ErrConflict) {
				return nil, err
			}
		}
		// After a conflict in releaseID this version is stale, and the next round reads again.
		record.Version = holder.Version
		policy.InheritCancel(in.Config, &record, &holder)
	}
}

// releaseID does what must outlast a rejection that is about to be replaced: it
// sends the event, and leaves a receipt by which the rejected request is known if it comes again.
func (in *Intake) releaseID(ctx context.Context, s Submission, rejection *job.Record) error {
	if !s.Matches(rejection) {
		if err := in.addReceipt(ctx, replacedKey(rejection.ID, rejection.Digest), job.Receipt{}); err != nil {
			return err
		}
	}
	if !rejection.Outbox.Event {
		return nil
	}
	if err := in.Events.PublishEvent(ctx, *rejection.Event); err != nil {
		return err
	}
	rejection.Outbox.Event = false
	return in.Records.Save(ctx, rejection)
}
