package cli

import (
	"cmp"
	"errors"
	"os"
	"regexp"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// maxDeployedConfig is the most that a version in Secret Manager holds.
const maxDeployedConfig = 64 << 10

func (c *cli) check() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Check a chute.yaml before it is deployed",
		Long: "Makes, offline, the checks that a deployed function makes as it starts, and refuses what works only\n" +
			"under `chute dev`. It prints the installation's name, and on standard error what it checked.\n" +
			"`make deploy` runs it first.",
		Example: "  chute check chute.yaml --project acme-prod",
		Args:    cobra.MaximumNArgs(1),
	}
	inbox := cmd.Flags().String("inbox", "", "the inbox bucket (default PROJECT-INSTALLATION-inbox)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		path := "chute.yaml"
		if len(args) > 0 {
			path = args[0]
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return refused(err)
		}
		cfg, err := config.Parse(path, text)
		if err != nil {
			return err
		}
		project := cmp.Or(c.project, c.Env["CHUTE_PROJECT"], "PROJECT")
		bucket := cmp.Or(*inbox, project+"-"+cfg.Installation+"-inbox")
		loops := rule.CheckLoops(cfg, bucket)
		if loops == nil {
			c.warnOfChains(cfg, bucket)
		}
		for _, warning := range rule.AccessWarnings(cfg, bucket) {
			c.warn("%v", warning)
		}
		if project != dev.Project {
			c.warnOfLocalBuckets(path, text, bucket)
		}
		undeployable := deployable(cfg, len(text))
		if err := errors.Join(loops, undeployable); err != nil {
			return refused(err)
		}
		c.describeCheck(path, cfg, bucket)
		c.stdout.Printf("%s\n", cfg.Installation)
		return nil
	}
	return cmd
}

func (c *cli) describeCheck(path string, cfg *config.Config, inbox string) {
	c.stderr.Printf(
		"%s is fit to deploy as the installation %s, with the inbox gs://%s.\n",
		cell(path),
		cfg.Installation,
		cell(inbox),
	)
	c.stderr.Printf("It has %s, %s and %s. Checked: every field, the file's size, and loops among the rules.\n",
		english.Plural(len(cfg.Targets), "target", ""),
		english.Plural(len(cfg.QueueNames()), "queue", ""), english.Plural(len(cfg.Rules), "rule", ""))
	if len(cfg.Schedules) > 0 {
		c.stderr.Printf("It also has %s.\n", english.Plural(len(cfg.Schedules), "schedule", ""))
	}
	c.stderr.Printf("Nothing in the project was checked, such as buckets or grants. `chute doctor` looks at a deployment.\n")
}

// localBucket matches a bucket of `chute dev`, as a whole value or in an address.
var localBucket = regexp.MustCompile(`(?:^|gs://)(` + dev.Inbox + `|` + dev.Results + `|` + dev.Work + `)(?:/|$)`)

// warnOfLocalBuckets reads every value, since a bucket may be named even in a script.
func (c *cli) warnOfLocalBuckets(path string, text []byte, inbox string) {
	var root yaml.Node
	_ = yaml.Unmarshal(text, &root) // The text is a valid configuration.
	warned := map[string]bool{inbox: true}
	var visit func(*yaml.Node)
	visit = func(node *yaml.Node) {
		for _, match := range localBucket.FindAllStringSubmatch(node.Value, -1) {
			if bucket := match[1]; !warned[bucket] {
				warned[bucket] = true
				c.warn("%s:%d: %s is a bucket of `chute dev`, and a deployment does not make it. "+
					"On Google Cloud that name may be a stranger's, so name a bucket of your own", path, node.Line, bucket)
			}
		}
		for _, child := range node.Content {
			visit(child)
		}
	}
	visit(&root)
}

func (c *cli) warnOfChains(cfg *config.Config, inbox string) {
	for _, warning := range rule.ChainWarnings(cfg, inbox) {
		c.warn("%v", warning)
	}
}

func deployable(cfg *config.Config, size int) error {
	var errs document.Errors
	if size > maxDeployedConfig {
		errs.Add(cfg.At, "the file has %d bytes, and Secret Manager holds at most %d", size, maxDeployedConfig)
	}
	if len(cfg.Targets) == 0 {
		errs.Add(cfg.At.Field("targets"), "a deployment needs one, such as `{name: batch, batch: {region: us-central1}}`")
	}
	for i, target := range cfg.Targets {
		at := cfg.At.Field("targets").Index(i).Field(target.Settings.Kind())
		errs.Check(at, target.Settings.CheckDeployable())
	}
	return errs.Err()
}
