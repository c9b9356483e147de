package intake

import (
	"context"
	"errors"
	"iter"
	"slices"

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

// EvaluateRules returns every rule's verdict on an object: for a shared file, one for each of its sets.
// Each file of a set is read after the object has landed, so whichever lands last sees the whole set.
func EvaluateRules(ctx context.Context, objects Finder, cfg *config.Config, inbox string, o rule.Object) ([]rule.Verdict, error) {
	verdicts, err := completeAll(ctx, objects, rule.Evaluate(cfg, inbox, o))
	if err != nil {
		return nil, err
	}
	var all []rule.Verdict
	for _, verdict := range verdicts {
		if !verdict.IsShared() {
			all = append(all, verdict)
			continue
		}
		sets, err := findSets(ctx, objects, verdict)
		if err != nil {
			return nil, err
		}
		all = append(all, sets...)
	}
	return all, nil
}

// EvaluateBackfill is EvaluateRules for an object in a listing. It passes over a shared file,
// since the listing meets each set at a file of its own.
func EvaluateBackfill(
	ctx context.Context, objects Finder, cfg *config.Config, inbox string, o rule.Object,
) ([]rule.Verdict, error) {
	return completeAll(ctx, objects, slices.DeleteFunc(rule.Evaluate(cfg, inbox, o), rule.Verdict.IsShared))
}

// completeAll reads the files that the verdicts name, and gives the verdicts that follow.
func completeAll(ctx context.Context, objects Finder, verdicts []rule.Verdict) ([]rule.Verdict, error) {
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
	verdicts := slices.DeleteFunc(rule.Evaluate(in.Config, in.Inbox, o), func(v rule.Verdict) bool {
		return only != "" && only != v.Rule.Name || backfill && v.IsShared()
	})
	verdicts, err := completeAll(ctx, in.Objects, verdicts)
	errs := []error{err}
	var shared []rule.Verdict
	for _, verdict := range verdicts {
		switch {
		case verdict.IsShared():
			shared = append(shared, verdict)
		case verdict.WhyNot == "":
			s := FromRule(verdict)
			s.Source.Backfill, s.resent = backfill, backfill
			_, err := in.submit(ctx, s)
			errs = append(errs, err)
		}
	}
	// These come last, since they can take all of a delivery's time.
	for _, verdict := range shared {
		errs = append(errs, in.startSets(ctx, verdict))
	}
	return errors.Join(errs...)
}
