package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/policy"
)

// errRestricted means that a request or an action came by a way that its queue does not take.
var errRestricted = errors.New("restricted")

// checkAccess says why the queues cannot be reached from the topic of the queue `from`.
// That is empty for the shared topic and the inbox, which reach only the open queues.
func (in *Intake) checkAccess(from string, queues []string) error {
	switch restricted := in.Config.Restricted(queues); {
	case len(restricted) > 1:
		return fmt.Errorf("the queues %s and %s are both %w, and one message can reach only one of them; "+
			"use a request or an action for each queue's jobs", restricted[0], restricted[1], errRestricted)
	case len(restricted) == 1 && restricted[0] != from:
		return fmt.Errorf("the queue %s is %w, and takes requests and actions only from the topic %s-%s; "+
			"the chute command sends them there (`chute submit` for a job file), if you are among its queue_submitters",
			restricted[0], errRestricted, in.Config.Installation, gcp.RequestsTopic(restricted[0]))
	}
	return nil
}

// restrict makes a submission faulty unless its sender may use its queues, and the others given. The rejection
// then keeps no request, so a member who retries the queue's rejections does not run a stranger's job.
// Rules and schedules do not pass here, since the operator wrote them.
func (in *Intake) restrict(s Submission, from string, others ...string) Submission {
	if s.Fault == nil {
		s.Fault = in.checkAccess(from, append(s.Request.Queues(), others...))
	}
	return s
}

// refuse returns the answer to an action that is denied. No record shows one, so it is logged.
func (in *Intake) refuse(ctx context.Context, id string, denial error) job.Receipt {
	in.Log.WarnContext(ctx, "refused an action", logwriter.JobID, id, "error", denial)
	return job.Receipt{JobID: id, Reason: api.ReasonDenied, Message: denial.Error()}
}

// cancel ends a job, or keeps the cancel for one that may yet take the id. It returns a receipt only for a refusal.
func (in *Intake) cancel(ctx context.Context, id, from string) (job.Receipt, error) {
	for range maxConflicts {
		record, err := in.Records.Get(ctx, id)
		switch {
		case errors.Is(err, job.ErrNotFound):
			record = job.EarlyCancel(id, in.Now(), in.Config.RetentionPeriod())
		case err != nil:
			return job.Receipt{}, err
		case record.IsPlaceholder() || record.State == api.Rejected:
			// A cancel may have overtaken the request that corrects a rejection.
			if record.CancelRequested && (from == "" || slices.Contains(record.EarlyCancelQueues, from)) {
				return job.Receipt{}, nil
			}
		default:
			if denial := in.checkAccess(from, policy.QueuesOf(&record)); denial != nil {
				return in.refuse(ctx, id, denial), nil
			}
			return job.Receipt{}, in.Jobs.Cancel(ctx, id)
		}
		record.CancelRequested = true
		if from != "" {
			record.EarlyCancelQueues = append(record.EarlyCancelQueues, from)
		}
		// This fails if a job has arrived meanwhile, whose queue the next round checks.
		if err := in.Records.Save(ctx, &record); !errors.Is(err, job.ErrConflict) {
			return job.Receipt{}, err
		}
	}
	return job.Receipt{}, job.ErrConflict
}

// abandon gives up a job's backend. An id that no job has is passed over.
func (in *Intake) abandon(ctx context.Context, id, from string) (job.Receipt, error) {
	record, err := in.Records.Get(ctx, id)
	if err != nil && !errors.Is(err, job.ErrNotFound) {
		return job.Receipt{}, err
	}
	if record.Spec == nil {
		return job.Receipt{JobID: id}, nil
	}
	if denial := in.checkAccess(from, policy.QueuesOf(&record)); denial != nil {
		return in.refuse(ctx, id, denial), nil
	}
	return job.Receipt{JobID: id}, in.Jobs.Abandon(ctx, id)
}
