package intake

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
)

// Run is one run of a schedule.
type Run struct {
	Schedule string
	At       time.Time
	// Token is empty for a tick. For a run that someone asked for, it is the run's identity, and gets the answer.
	Token string
}

func (r Run) sourceKey() string {
	return "schedule\n" + r.Schedule + "\n" + cmp.Or(r.Token, r.At.UTC().Format(time.RFC3339))
}

// JobID does not depend on the schedule's job, which may be edited between two tries of one run.
func (r Run) JobID() string { return api.JobID(r.Schedule, r.sourceKey()) }

// Schedule records the job of a schedule's run.
func (in *Intake) Schedule(ctx context.Context, run Run) error {
	answer, err := in.submit(ctx, fromSchedule(in.Config, run))
	if err != nil {
		return err
	}
	return in.answer(ctx, run.Token, answer)
}

func fromSchedule(cfg *config.Config, run Run) Submission {
	s := Submission{
		Source: api.Source{Type: api.FromSchedule, Schedule: run.Schedule}, SourceKey: run.sourceKey(), id: run.JobID(),
	}
	schedule, err := cfg.Schedule(run.Schedule)
	if err != nil {
		s.Fault, s.Digest = err, job.Digest(nil)
		return s
	}
	var errs document.Errors
	s.Request = schedule.Request(run.At, &errs)
	if err := errs.Err(); err != nil {
		s.Request, s.Fault = s.Request.Identity(), fmt.Errorf("the schedule %s cannot run: %w", run.Schedule, err)
		s.Request.Queue = schedule.Job.Queue
	}
	s.Digest = job.Digest(s.Request.JSON())
	return s
}
