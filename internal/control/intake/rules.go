package intake

import (
	"context"
	"errors"
	"iter"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// Finder finds the other files of a set.
type Finder interface {
	// Stat returns job.ErrNoObject if there is none.
	Stat(ctx context.Context, at api.Location) (rule.Object, error)
	// List yields every object whose name starts with folder.Name, which need not end in a slash, in name order.
	List(ctx context.Context, folder api.Location) iter.Seq2[rule.Object, error]
}

// EvaluateRules returns every rule's verdict on an object. Each file of a set is read
// after the object has landed, so whichever lands last sees the whole set.
func EvaluateRules(ctx context.Context, objects Finder, cfg *config.Config, inbox string, o rule.Object) ([]rule.Verdict, error) {
	verdicts := rule.Evaluate(cfg, inbox, o)
	for i, verdict := range verdicts {
		if !verdict.NeedsFiles() {
			continue
		}
		found := map[string]rule.Object{}
		for _, member := range verdict.Objects {
			switch current, err := objects.Stat(ctx, member.Location()); {
			case err == nil:
				found[member.Name] = current
			case !errors.Is(err, job.ErrNoObject):
				return nil, err
			}
		}
		verdicts[i] = verdict.Complete(found)
	}
	return verdicts, nil
}

// FromRule is the submission of a verdict that starts a job.
func FromRule(verdict rule.Verdict) Submission {
	payload, name := verdict.Objects[0], verdict.Rule.Name
	s := Submission{
		Source: api.Source{Type: api.FromRule, Object: new(payload.Location()), Generation: payload.Generation, Rule: name},
		Origin: job.Origin{Payload: new(payload.Location()), Generations: map[string]int64{}},
	}
	s.Request, s.Fault = verdict.Request()
	s.Request.Queue = verdict.Rule.Job.Queue // A fault leaves it out.
	s.Digest = job.Digest(s.Request.JSON())
	for i, o := range verdict.Objects {
		s.Origin.Generations[o.Location().String()] = o.Generation
		if i > 0 {
			s.SourceKey += "\n"
		}
		s.SourceKey += sourceKey(o, name)
	}
	return s
}

// Backfill takes an object that was already there, for one rule.
func (in *Intake) Backfill(ctx context.Context, o rule.Object, only string) error {
	return in.applyRules(ctx, o, only, true)
}

func (in *Intake) applyRules(ctx context.Context, o rule.Object, only string, backfill bool) error {
	verdicts, err := EvaluateRules(ctx, in.Objects, in.Config, in.Inbox, o)
	errs := []error{err}
	for _, verdict := range verdicts {
		if verdict.WhyNot == "" && (only == "" || only == verdict.Rule.Name) {
			s := FromRule(verdict)
			s.Source.Backfill, s.resent = backfill, backfill
			_, err := in.submit(ctx, s)
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
