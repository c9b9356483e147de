package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/retries"
	"github.com/chutejobs/chute/internal/gcp/topics"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/policy"
)

// ErrCannotRetry means that a job is not one that can be run again.
var ErrCannotRetry = errors.New("cannot be run again")

// CheckRetry says why a job cannot be run again, as it was or by today's rule.
// A rejection is run again by the action resubmit, and any other job by retry.
func CheckRetry(old *job.Record, currentRule bool) error {
	switch {
	case old.IsPlaceholder():
		return fmt.Errorf("%s %w: there is no such job", old.ID, ErrCannotRetry)
	case old.IsPack():
		return fmt.Errorf("%s %w: it is a pack; retry its jobs", old.ID, ErrCannotRetry)
	case !old.State.Terminal():
		return fmt.Errorf("%s %w while it is %s; cancel it, or wait for its end", old.ID, ErrCannotRetry, old.State)
	case old.Pipeline != "" && (old.Gather != nil || old.State == api.Rejected):
		return fmt.Errorf("%s %w on its own; retry its pipeline, %s", old.ID, ErrCannotRetry, old.Pipeline)
	case currentRule && old.Source.Rule == "":
		return fmt.Errorf("%s %w by its current rule: no rule started it", old.ID, ErrCannotRetry)
	case old.Reason == api.ReasonKeyConflict:
		return fmt.Errorf("%s %w: it was rejected, as %s has its key; send it with a new key",
			old.ID, ErrCannotRetry, old.ConflictsWith)
	case len(old.Request) == 0 && old.Source.Rule == "":
		return fmt.Errorf("%s %w: it was rejected; correct the request and send it again", old.ID, ErrCannotRetry)
	}
	return nil
}

// retry runs a finished job again as a new one. The old job names the new one
// before the message is acknowledged, so a redelivery completes what a crash left.
func (in *Intake) retry(ctx context.Context, id string, m Message) (job.Receipt, error) {
	old, err := in.Records.Get(ctx, id)
	if err != nil && !errors.Is(err, job.ErrNotFound) {
		return job.Receipt{}, err
	}
	old.ID = id
	s, err := in.retrySubmission(ctx, &old, m.Attributes[topics.AttrKey], m.Attributes[topics.AttrRule] != "")
	if err != nil {
		return job.Receipt{}, err
	}
	answer, err := in.submit(ctx, in.restrict(m.carrying(s), m.Queue, policy.QueuesOf(&old)...))
	if err != nil || answer.Reason != "" {
		return answer, err
	}
	return answer, in.markRetried(ctx, id, answer.JobID)
}

// retrySubmission is the old job's request, with its payload, under today's
// configuration. Of an array it runs the unfinished tasks, and of a pipeline the jobs that did not succeed.
func (in *Intake) retrySubmission(ctx context.Context, old *job.Record, key string, currentRule bool) (Submission, error) {
	s := Parse(old.ID, old.Request, "")
	s.Request.Key, s.RetryOf, s.forRules = key, old.ID, old.ForRules
	// The digest leaves out what can change between two deliveries: the rule, and the retries of dependencies.
	s.Digest = job.Digest(append([]byte(old.ID), s.Request.JSON()...))
	if old.Source.Rule != "" {
		// As in a backfill, the object was already there, so the job does not count against maxPerHour.
		s.Source = old.Source
		s.Source.Backfill = true
	}
	switch fault := CheckRetry(old, currentRule); {
	case fault != nil:
		s.Fault = fault
	case old.State == api.Rejected:
		s.Fault = fmt.Errorf("%s %w: it was rejected; the action `resubmit` tries it again", old.ID, ErrCannotRetry)
	case currentRule:
		today, err := in.fromCurrentRule(ctx, old)
		if err != nil {
			return Submission{}, err
		}
		// The name stays, so that every delivery leads to the same id.
		today.Request.Name, today.Request.Key = s.Request.Name, key
		s.Request, s.Fault, s.Origin = today.Request, today.Fault, today.Origin
		s.Source.Generation, s.isRevised = today.Source.Generation, true
		s.Digest = job.Digest([]byte(s.Digest + topics.CurrentRule))
	default:
		s.Origin, s.Tasks = old.Spec.Origin, old.Unfinished
	}
	if old.IsPipeline() {
		// A resume runs on the files as they are now, since one of them may have been corrected.
		s.resumes, s.Origin.Generations = old, nil
	}
	return in.afterLatestRetries(ctx, s)
}

// resubmit tries a rejected request again under its own id, with today's configuration.
func (in *Intake) resubmit(ctx context.Context, id string, m Message) (job.Receipt, error) {
	old, err := in.Records.Get(ctx, id)
	if err != nil && !errors.Is(err, job.ErrNotFound) {
		return job.Receipt{}, err
	}
	old.ID = id
	if old.Spec != nil {
		return job.Receipt{JobID: id}, nil // A job has taken the id, perhaps by an earlier delivery.
	}
	fault := CheckRetry(&old, false)
	if fault == nil && old.RetryOf != "" {
		fault = fmt.Errorf("%s %w: it is a rejected retry; retry %s", id, ErrCannotRetry, old.RetryOf)
	}
	if fault != nil {
		//nolint:nilerr // Bad input is answered, and not delivered again.
		return job.Receipt{JobID: id, Reason: api.ReasonInvalid, Message: fault.Error()}, nil
	}
	s, err := in.resubmission(ctx, &old)
	if err != nil {
		return job.Receipt{}, err
	}
	// A rejection is not recorded for this, since it could take the id of a rule's job.
	if denial := in.checkAccess(m.Queue, append(s.Request.Queues(), policy.QueuesOf(&old)...)); denial != nil {
		return in.refuse(ctx, id, denial), nil
	}
	s.resent, s.submittedBy = true, m.submitter()
	answer, err := in.submit(ctx, s)
	if err != nil || answer.Reason != "" || answer.JobID == id {
		return answer, err
	}
	return answer, in.markRetried(ctx, id, answer.JobID)
}

func (in *Intake) resubmission(ctx context.Context, old *job.Record) (Submission, error) {
	if old.Source.Rule != "" {
		// This is the job of a backfill, so a later backfill finds it.
		s, err := in.fromCurrentRule(ctx, old)
		s.Source.Backfill = true
		if s.Fault != nil {
			s.id = old.ID
		}
		return s, err
	}
	s := Parse(old.ID, old.Request, "")
	s.Source, s.Digest = old.Source, old.Digest
	if old.ConflictsWith == "" {
		s.id = old.ID
	}
	if old.Source.Type == api.FromJobFile {
		s.Origin = jobFileOrigin(*old.Source.Object)
	}
	return in.afterLatestRetries(ctx, s)
}

// fromCurrentRule is what a job's rule, as it is now, makes of its object, as that is now.
func (in *Intake) fromCurrentRule(ctx context.Context, old *job.Record) (Submission, error) {
	whyNot := "the configuration no longer has it"
	object, err := in.Objects.Stat(ctx, *old.Source.Object)
	switch {
	case errors.Is(err, job.ErrNoObject):
		whyNot = "the object is gone"
	case err != nil:
		return Submission{}, err
	default:
		verdicts, err := EvaluateRules(ctx, in.Objects, in.Config, in.Inbox, object)
		if err != nil {
			return Submission{}, err
		}
		for _, verdict := range verdicts {
			switch {
			case verdict.Rule.Name != old.Source.Rule:
			case verdict.WhyNot != "":
				whyNot = verdict.WhyNot
			case verdict.Objects[0].Name == object.Name:
				return FromRule(verdict), nil
			default:
				whyNot = "the object is no longer the payload of its set"
			}
		}
	}
	s := Submission{Source: old.Source}
	s.Request.Name, s.Request.Labels, s.Request.Queue = old.Name, old.Labels, old.Queue
	s.Fault = fmt.Errorf("the rule %s starts no job for %s: %s", old.Source.Rule, old.Source.Object, whyNot)
	return s, nil
}

// afterLatestRetries has the submission wait for the latest retry of each of its dependencies.
func (in *Intake) afterLatestRetries(ctx context.Context, s Submission) (Submission, error) {
	latest, err := retries.Latest(ctx, in.Records, s.Request.After)
	if err != nil {
		return Submission{}, err
	}
	var after []string
	for _, id := range s.Request.After {
		if record, found := latest[id]; found {
			id = record.ID
		}
		if !slices.Contains(after, id) {
			after = append(after, id)
		}
	}
	s.Request.After = after
	return s, nil
}

// markRetried names a retry in the job that it runs again, unless that names a later one.
func (in *Intake) markRetried(ctx context.Context, id, retryID string) error {
	for range maxConflicts {
		old, err := in.Records.Get(ctx, id)
		if err != nil || old.RetriedAs == retryID {
			return err
		}
		if old.RetriedAs != "" {
			retries, err := in.Records.GetAll(ctx, []string{old.RetriedAs, retryID})
			if err != nil || retries[old.RetriedAs].CreatedAt.After(retries[retryID].CreatedAt) {
				return err
			}
		}
		old.RetriedAs = retryID
		if err := in.Records.Save(ctx, &old); !errors.Is(err, job.ErrConflict) {
			return err
		}
	}
	return job.ErrConflict
}
