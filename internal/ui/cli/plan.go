package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/pipeline"
)

const defaultConfig = "chute.yaml"

// plan is what a request would create.
type plan struct {
	ID      string            `json:"id"`
	Target  string            `json:"target,omitempty"`
	Objects []json.RawMessage `json:"objects,omitempty"`
	// A pipeline has steps in place of a target and objects. Item is the one that their jobs are shown for.
	Each     *api.Each      `json:"each,omitempty"`
	Item     *pipeline.Item `json:"item,omitempty"`
	Steps    []stepPlan     `json:"steps,omitempty"`
	Warnings []string       `json:"warnings,omitempty"`
}

func (c *cli) plan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE | gs://BUCKET/OBJECT",
		Short: "Show what a request would create, without running it",
		Long: "Checks a request and prints the Batch job or Kubernetes objects of its first attempt. It calls\n" +
			"no service. Relative paths resolve as if the file were at the top of the inbox. The id is that\n" +
			"of the real job only if the request has a key.\n\n" +
			"For an object, it shows the job that each rule would start, or why the rule would start none.\n\n" +
			"For a pipeline, it shows the steps, and each one's job for one item: the first of `values`, or else\n" +
			"a made-up one, since it reads no sheet and lists no folder.",
		Example: "  chute plan align.job.yaml\n  chute plan train.job.yaml --target gke-main -o json\n" +
			"  chute plan gs://chute-inbox/photos/cat.jpg",
		Args: cobra.ExactArgs(1),
	}
	output, configFile, added := addFormat(cmd), addConfig(cmd), addAdditions(cmd)
	target := cmd.Flags().String("target", "", "the target to plan for (default: the first that can run the job)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.HasPrefix(args[0], "gs://") {
			if added.given() {
				return misused(
					errors.New("--env, --label, --workdir, --grid and --tasks change a request's file, not a rule's job"),
				)
			}
			return c.planObject(cmd, args[0], *configFile, *target, output)
		}
		cfg, settings, err := c.offline(*configFile)
		if err != nil {
			return err
		}
		submission, err := c.composer(added, settings.WorkBucket()).preview(args[0])
		if err != nil {
			return err
		}
		submission.Origin.Folder = &api.Location{Bucket: settings.Inbox}
		planned, err := makePlan(submission, cfg, settings, *target)
		switch {
		case err != nil:
			return err
		case output.isJSON():
			return printJSON(c.stdout, planned)
		default:
			return c.printPlan(planned)
		}
	}
	return cmd
}

func addConfig(cmd *cobra.Command) *string {
	return cmd.Flags().String("config", "", "the configuration (default $CHUTE_CONFIG, or ./"+defaultConfig+" if there is one)")
}

func (c *cli) configFile(flag string) string {
	if file := cmp.Or(flag, c.Env["CHUTE_CONFIG"]); file != "" {
		return file
	}
	if _, err := os.Stat(defaultConfig); err == nil {
		return defaultConfig
	}
	return ""
}

// offline returns what an installation would work with. Without a project, that is a local one.
func (c *cli) offline(configFlag string) (*config.Config, gcp.Settings, error) {
	settings, err := c.settings()
	if errors.Is(err, discover.ErrNoInstallation) {
		settings, err = gcp.Settings{Project: dev.Project, Inbox: dev.Inbox, Work: dev.Work}, nil
	}
	if err != nil {
		return nil, settings, err
	}
	cfg, err := app.LoadConfig(c.configFile(cmp.Or(configFlag, settings.ConfigFile)), settings.Inbox)
	if err != nil {
		return nil, settings, refused(err)
	}
	settings.Installation = cmp.Or(c.installation, cfg.Installation)
	// Only the installation knows the digests in these names.
	settings.Agent = cmp.Or(settings.Agent, gcp.AgentObjects{AMD64: "agent/AMD64-DIGEST", ARM64: "agent/ARM64-DIGEST"})
	cfg.Agent = settings.FindAgent
	return cfg.WithLocalTarget(), settings, nil
}

func makePlan(submission intake.Submission, cfg *config.Config, settings gcp.Settings, target string) (plan, error) {
	record := submission.Preview(cfg)
	if record.IsPipeline() && record.State != api.Rejected {
		return planPipeline(submission, &record, cfg, settings, target)
	}
	return planJob(submission, &record, cfg, settings, target)
}

func planJob(
	submission intake.Submission, record *job.Record, cfg *config.Config, settings gcp.Settings, target string,
) (plan, error) {
	if record.State == api.Rejected {
		return plan{}, refused(errors.New(record.Message))
	}
	run, ok := record.FirstRun(cmp.Or(target, record.Next.Target))
	if !ok {
		return plan{}, refused(fmt.Errorf("the job cannot run on %q: %w", target, submission.WhyNot(cfg, target)))
	}
	objects, err := backend.Plan(run, settings)
	return plan{ID: record.ID, Target: run.Target.Name, Objects: objects, Warnings: record.Warnings}, err
}

func (c *cli) printPlan(planned plan) error {
	for _, warning := range planned.Warnings {
		c.warn("%s", warning)
	}
	if len(planned.Steps) > 0 {
		return c.printPipelinePlan(planned)
	}
	c.stdout.Printf("# %s on %s\n", planned.ID, planned.Target)
	return c.printObjects(planned.Objects)
}

func (c *cli) printObjects(objects []json.RawMessage) error {
	for _, object := range objects {
		var tree yaml.Node
		if err := yaml.Unmarshal(object, &tree); err != nil {
			return err
		}
		useBlocks(&tree)
		text, err := yaml.Dump(&tree, yaml.WithIndent(2), yaml.WithLineWidth(-1))
		if err != nil {
			return err
		}
		c.stdout.Printf("---\n%s", text)
	}
	return nil
}

// useBlocks drops JSON's brackets and needless quotes.
func useBlocks(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		useBlocks(child)
	}
}
