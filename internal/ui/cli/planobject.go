package cli

import (
	"context"
	"errors"
	"iter"
	"mime"
	"path"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// rulePlan is one rule's answer to an object.
type rulePlan struct {
	Rule    string `json:"rule"`
	Matches bool   `json:"matches"`
	// Why says why the rule does not match, or why its job would be rejected.
	Why string `json:"why,omitempty"`
	// Set is the payload of the job, if the object is a file that many sets share.
	Set string `json:"set,omitempty"`
	*plan
}

// imagined stands in for Cloud Storage where an object does not exist, or there is no installation.
type imagined struct{}

func (imagined) Stat(_ context.Context, at api.Location) (rule.Object, error) {
	return rule.Object{Bucket: at.Bucket, Name: at.Name, Size: 1 << 20, ContentType: mime.TypeByExtension(path.Ext(at.Name))}, nil
}

// List finds nothing, since it has no names to go by.
func (imagined) List(context.Context, api.Location) iter.Seq2[rule.Object, error] {
	return func(func(rule.Object, error) bool) {}
}

// planObject takes the rules from a file if one is at hand, and else from the installation.
func (c *cli) planObject(cmd *cobra.Command, uri, configFlag, target string, output *format) error {
	at, err := api.ParseLocation(uri)
	if err != nil {
		return misused(err)
	}
	cfg, settings, err := c.offline(configFlag)
	if err != nil {
		return err
	}
	var plans []rulePlan
	err = c.connected(func(ctx context.Context, chute *remote.Client, _ []string) (err error) {
		if c.configFile(configFlag) == "" {
			if cfg, err = chute.Config(ctx); err != nil {
				return err
			}
		}
		plans, err = planRules(ctx, chute.Files, cfg, settings, at, target)
		return err
	})(cmd, nil)
	if errors.Is(err, discover.ErrNoInstallation) || errors.Is(err, job.ErrNoObject) {
		c.warn("%s was not found, so this takes it and the rest of its set to be files of 1 MiB; the real ids will differ", at)
		plans, err = planRules(cmd.Context(), imagined{}, cfg, settings, at, target)
	}
	switch {
	case err != nil:
		return err
	case output.isJSON():
		return printJSON(c.stdout, plans)
	case len(plans) == 0:
		c.stderr.Printf("The configuration has no rules.\n")
	}
	return c.printRulePlans(plans)
}

func planRules(
	ctx context.Context, objects intake.Finder, cfg *config.Config, settings gcp.Settings, at api.Location, target string,
) ([]rulePlan, error) {
	o, err := objects.Stat(ctx, at)
	if err != nil {
		return nil, err
	}
	verdicts, err := intake.EvaluateRules(ctx, objects, cfg, settings.Inbox, o)
	plans := []rulePlan{}
	for _, verdict := range verdicts {
		answer := rulePlan{Rule: verdict.Rule.Name, Matches: verdict.WhyNot == "", Why: verdict.WhyNot}
		if answer.Matches {
			if verdict.Shares(at.Name) {
				answer.Set = verdict.Objects[0].Location().String()
			}
			if planned, err := makePlan(intake.FromRule(verdict), cfg, settings, target); err != nil {
				answer.Why = err.Error()
			} else {
				answer.plan = &planned
			}
		}
		plans = append(plans, answer)
	}
	return plans, err
}

func (c *cli) printRulePlans(plans []rulePlan) error {
	var errs []error
	shown := map[string]bool{} // One plan in full stands for all the sets of a shared file.
	for _, p := range plans {
		switch {
		case !p.Matches:
			c.stdout.Printf("# %s does not match: %s\n", p.Rule, cell(p.Why))
		case p.plan == nil:
			c.stdout.Printf("# %s matches, but its job would be rejected: %s\n", p.Rule, cell(p.Why))
		case p.Set != "" && shown[p.Rule]:
			c.stdout.Printf("# %s also starts %s, for %s\n", p.Rule, p.ID, cell(p.Set))
		default:
			shown[p.Rule] = true
			c.stdout.Printf("# %s matches\n", p.Rule)
			errs = append(errs, c.printPlan(*p.plan))
		}
	}
	return errors.Join(errs...)
}
