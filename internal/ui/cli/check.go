package cli

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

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
			"under `chute dev`. It prints the installation's name. `make deploy` runs it first.",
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
		undeployable := deployable(cfg, len(text))
		if err := errors.Join(loops, undeployable); err != nil {
			return refused(err)
		}
		c.stdout.Printf("%s\n", cfg.Installation)
		return nil
	}
	return cmd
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
