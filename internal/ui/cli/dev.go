package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/gcp/logwriter"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/jsonl"
	"github.com/chutejobs/chute/internal/local/runner"
)

func (c *cli) dev() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole installation on this machine",
		Long: "Runs Chute's functions against local stand-ins for Pub/Sub, Cloud Storage, Firestore and Batch,\n" +
			"on free loopback ports, until interrupted. Jobs and buckets stay in the data folder.\n" +
			"It reloads the configuration when that changes, and keeps the old one if the new one is faulty.\n\n" +
			"Once it is ready it writes the file env there. Other chute commands in this folder find it by\n" +
			"themselves; for other programs, run `source .chute/env`. In that shell, gcloud then uses the\n" +
			"local services, and not your account or project.",
		Example: "  chute dev\n  chute dev --runner container --config chute.yaml",
		Args:    cobra.NoArgs,
	}
	var opts dev.Options
	flags, configFile := cmd.Flags(), addConfig(cmd)
	flags.StringVar(&opts.Dir, "dir", dev.DefaultDir, "the data folder")
	kind := flags.String("runner", "process", "how tasks run: process, or container for Docker or Podman")
	maxTasks := flags.Uint("max-tasks", 0, "the most tasks that run at once (default: one for each core, and at least 8)")
	flags.StringVar(&opts.FirestoreEmulator, "firestore-emulator", "", "use Google's Firestore emulator at this `host:port`")
	completeFlag(cmd, "runner", "process", "container")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		opts.ConfigFile, opts.MaxTasks = c.configFile(*configFile), cmp.Or(int(*maxTasks), dev.DefaultMaxTasks())
		if opts.Runner, err = newRunner(cmd.Context(), *kind); err != nil {
			return err
		}
		return c.serveDev(cmd.Context(), opts)
	}
	cmd.AddCommand(c.fault(), c.createBucket())
	return cmd
}

func newRunner(ctx context.Context, kind string) (runner.Runner, error) {
	switch kind {
	case "process":
		return runner.NewProcess(), nil
	case "container":
		return runner.NewContainer(ctx, nil)
	default:
		return nil, misused(fmt.Errorf("--runner: %q is neither process nor container", kind))
	}
}

func (c *cli) serveDev(ctx context.Context, opts dev.Options) error {
	if err := os.MkdirAll(opts.Dir, 0o700); err != nil {
		return err
	}
	logFile, err := jsonl.Open(filepath.Join(opts.Dir, "functions.log"))
	if err != nil {
		return err
	}
	defer logFile.Close()
	opts.Log = slog.New(slog.NewMultiHandler(logwriter.New(logFile).Handler(), narrator{to: c.stderr}))
	installation, err := dev.Start(ctx, opts)
	if err != nil {
		return err
	}
	c.warnOfChains(installation.Config(), dev.Inbox)
	c.stderr.Printf("Chute is ready.\n")
	c.stderr.table([][]string{
		{"", "Console:", installation.URL + "/"},
		{"", "Inbox:", "gs://" + dev.Inbox + "/"},
		{"", "Configuration:", cmp.Or(opts.ConfigFile, "none")},
		{"", "For other programs:", "source " + filepath.Join(opts.Dir, "env")},
	})
	c.stderr.Printf("%s At most %s at once.\n", opts.Runner.Notice(), english.Plural(opts.MaxTasks, "task runs", "tasks run"))
	<-ctx.Done()
	return installation.Close()
}

// devURL returns the address of the running `chute dev`, or notLocal if the settings name a deployment.
func (c *cli) devURL(notLocal error) (string, error) {
	environment, err := c.discovery().Environment()
	if err == nil && environment[dev.URLVariable] == "" {
		return "", notLocal
	}
	return environment[dev.URLVariable], err
}
