package cli

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pattern"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// reportDropped prints the ids of the jobs that uploads start, and waits for them if asked.
func (c *cli) reportDropped(ctx context.Context, chute *remote.Client, uploads []*upload, wait waitFlags) error {
	cfg, err := chute.Config(ctx)
	// Uploading needs no right to read the store.
	canRead := err == nil || errors.Is(err, store.ErrNoConfig) || *wait.asked
	if err != nil {
		c.warn("jobs that rules start are not listed: %v", err)
		cfg = nil
	}
	submissions, err := c.submissionsOf(ctx, chute, cmp.Or(cfg, new(config.Config)), uploads)
	if err != nil {
		return err
	}
	if len(submissions) == 0 && *wait.asked {
		return refused(errors.New("the files are uploaded, but there is no job to wait for: none is a job file in " +
			"the inbox or starts a rule; `chute plan gs://BUCKET/OBJECT` says why"))
	}
	outcomes := make([]remote.Outcome, len(submissions))
	inParallel(len(submissions), func(i int) {
		// Only a key can lead to an id that another request has, and only a pipeline's
		// items can have a fault that a preview misses. So only then is the record needed.
		switch s := submissions[i]; {
		case !canRead || s.Request.Key == "" && !s.Request.IsPipeline():
			outcomes[i].Record = expectedRecord(s, cfg)
		case s.Source.Rule != "":
			outcomes[i].Record, outcomes[i].Err = chute.RuleJob(ctx, s)
		default:
			outcomes[i].Record, outcomes[i].Err = chute.JobFile(ctx, s)
		}
	})
	ids, err := c.printDropped(outcomes)
	if *wait.asked && cfg != nil {
		if next := rulesStartedBy(outcomes, cfg, chute.Cloud.Settings.Inbox); len(next) > 0 {
			c.warn("--wait follows only the first stage: these jobs' outputs can start the rule %s; "+
				"`chute wait --rule %s` then follows its jobs", strings.Join(next, " and the rule "), next[0])
		}
	}
	waitErr := wait.ifAsked(ctx, c, chute, ids)
	return errors.Join(err, waitErr)
}

// expectedRecord is the record that a submission will get. Without the configuration, only its own faults are known.
func expectedRecord(s intake.Submission, cfg *config.Config) job.Record {
	if cfg == nil && s.Fault == nil {
		var record job.Record
		record.ID = s.ID()
		return record
	}
	return s.Preview(cfg)
}

// printDropped prints the ids of rejections too, since the files are uploaded all the same.
func (c *cli) printDropped(outcomes []remote.Outcome) ([]string, error) {
	var (
		ids  []string
		errs []error
	)
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			errs = append(errs, outcome.Err)
			continue
		}
		record := &outcome.Record
		ids = append(ids, record.ID)
		c.stdout.Printf("%s\n", record.ID)
		switch {
		case record.State != api.Rejected:
			c.printWarnings(record)
		case record.Version.IsZero():
			c.warn("%s will be rejected:\n%s", record.ID, record.Message)
		default:
			c.warn("%s", describeRejection(record))
		}
	}
	return ids, errors.Join(errs...)
}

// submissionsOf works out what the installation will make of the uploads.
func (c *cli) submissionsOf(
	ctx context.Context, chute *remote.Client, cfg *config.Config, uploads []*upload,
) ([]intake.Submission, error) {
	var submissions []intake.Submission
	inbox, seen := chute.Cloud.Settings.Inbox, map[string]bool{}
	for _, u := range uploads {
		verdicts, err := intake.EvaluateRules(ctx, chute.Files, cfg, inbox, u.object)
		if err != nil {
			return nil, err
		}
		for _, verdict := range verdicts {
			if verdict.WhyNot != "" {
				continue
			}
			// Each file of a set leads to the same job.
			if s := intake.FromRule(verdict); !seen[s.ID()] {
				seen[s.ID()] = true
				submissions = append(submissions, s)
			}
		}
		switch {
		case !protocol.IsJobFile(u.object.Name) || rule.Ignored(u.object):
		case u.object.Bucket != inbox:
			c.warn("%s starts nothing: job files belong in the inbox, gs://%s/", u.object.Location(), inbox)
		case u.completed != nil:
			submissions = append(submissions, intake.FromJobFile(u.completed, u.object))
		default:
			body, err := c.readRequest(u.file)
			if err != nil {
				return nil, err
			}
			submissions = append(submissions, intake.FromJobFile(body, u.object))
		}
	}
	return submissions, nil
}

// rulesStartedBy returns the names of the rules that the jobs' outputs can start.
func rulesStartedBy(outcomes []remote.Outcome, cfg *config.Config, inbox string) []string {
	var outputs []api.Location
	for _, outcome := range outcomes {
		outputs = append(outputs, outputsOf(outcome.Record.Spec)...)
	}
	var names []string
	for _, r := range cfg.Rules {
		isFed := slices.ContainsFunc(outputs, func(output api.Location) bool {
			return cmp.Or(r.Bucket, inbox) == output.Bucket && canMatch(&r, output)
		})
		if isFed {
			names = append(names, r.Name)
		}
	}
	return names
}

func outputsOf(spec *job.Spec) []api.Location {
	if spec == nil {
		return nil
	}
	var outputs []api.Location
	for _, output := range spec.Outputs {
		outputs = append(outputs, output)
	}
	if spec.Array != nil {
		for _, task := range spec.Array.Tasks {
			for _, output := range task.Outputs {
				outputs = append(outputs, output)
			}
		}
	}
	return outputs
}

// canMatch reports whether a rule takes the name of an output file, or of some file in an output folder.
func canMatch(r *config.Rule, output api.Location) bool {
	if !output.IsFolder() {
		matches := func(glob pattern.Glob) bool {
			_, matches := glob.Match(output.Name)
			return matches
		}
		return slices.ContainsFunc(r.Globs(), matches) && !slices.ContainsFunc(r.Exclude, matches)
	}
	var excluded []string
	for _, glob := range r.Exclude {
		excluded = append(excluded, glob.Expression())
	}
	inFolder := regexp.QuoteMeta(output.Name) + pattern.AnyText + `[^/]`
	return slices.ContainsFunc(r.Globs(), func(glob pattern.Glob) bool {
		_, overlaps := pattern.Overlap(inFolder, glob.Expression(), excluded)
		return overlaps
	})
}
