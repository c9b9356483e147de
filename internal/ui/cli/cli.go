// Package cli is the chute command. Results go to standard output, and progress,
// warnings and errors to standard error.
package cli

import (
	"context"
	"errors"
	"io"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/spec/document"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// The exit codes. Scripts depend on them.
const (
	exitOK          = 0
	exitRefused     = 1
	exitUsage       = 2
	exitTrouble     = 3
	exitTimeout     = 4
	exitInterrupted = 130
)

const exitCodesHelp = `Exit codes:
  0    success
  1    a job did not succeed or does not exist, or a file was refused
  2    the command line is wrong
  3    Chute could not be reached, or something else went wrong
  4    --timeout passed
  130  interrupted`

// Terminal holds the command's standard streams and environment variables.
type Terminal struct {
	In       io.Reader
	Out, Err io.Writer
	Env      map[string]string
}

// cli is one run of the command.
type cli struct {
	Terminal
	stdout, stderr        *printer
	project, installation string
	// argsAccepted tells a usage error from a later one.
	argsAccepted bool
}

// Run runs the command and returns its exit code.
func Run(ctx context.Context, args []string, terminal Terminal) int {
	c := &cli{Terminal: terminal, stdout: newPrinter(terminal.Out, terminal.Env), stderr: newPrinter(terminal.Err, terminal.Env)}
	root := c.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	err = errors.Join(err, c.stdout.err)
	if err == nil {
		return exitOK
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	c.stderr.Printf("%s %s\n", c.stderr.paint(red, "error:"), harmless(err.Error()))
	code := exitCode(err)
	if !c.argsAccepted || code == exitUsage {
		c.stderr.Printf("Run `%s --help` to see how it is used.\n", cmd.CommandPath())
		return exitUsage
	}
	if step := nextStep(err); step != "" {
		c.stderr.Printf("%s\n", step)
	}
	return code
}

// exitError is an error with an exit code of its own.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func refused(err error) error { return exitError{err, exitRefused} }
func misused(err error) error { return exitError{err, exitUsage} }

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if _, isInvalid := errors.AsType[document.Errors](err); isInvalid {
		return exitRefused
	}
	for _, refusal := range []error{
		job.ErrNotFound, intake.ErrCannotRetry, remote.ErrAmbiguous, remote.ErrRejected, remote.ErrCannotAbandon,
		remote.ErrNoTask, remote.ErrNoScope,
	} {
		if errors.Is(err, refusal) {
			return exitRefused
		}
	}
	return exitTrouble
}

// Commands returns the tree of commands, for the manual to describe.
func Commands() *cobra.Command { return new(cli).root() }

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "chute",
		Short: "Run containers on GKE or Google Batch, from an upload or a message",
		Long: "Chute runs containers on GKE or Google Batch, from an upload or a message.\n\n" +
			"It talks to the installation that --project names, else to the one that CHUTE_PROJECT\n" +
			"names, else to a `chute dev` that runs in this folder or above it.\n\n" + exitCodesHelp,
		Example: "  chute init && chute dev\n  chute run --image alpine -- echo hello\n" +
			"  chute list --project acme --state failed",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			requiredErr, groupsErr := cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()
			err := errors.Join(requiredErr, groupsErr)
			c.argsAccepted = err == nil
			return err
		},
	}
	root.SetIn(c.In)
	root.SetOut(c.Out)
	root.SetErr(c.Err)
	flags := root.PersistentFlags()
	flags.StringVar(&c.project, "project", "", "Google Cloud project (default $CHUTE_PROJECT)")
	flags.StringVar(&c.installation, "installation", "", "installation in the project (default $CHUTE_INSTALLATION, or chute)")
	addGroup(root, "Start jobs", c.run(), c.submit(), c.drop(), c.backfill(), c.retry(), c.plan(), c.schedules())
	addGroup(root, "Follow jobs", c.get(), c.list(), c.wait(), c.logs(), c.results(), c.fetch(), c.events(),
		c.cancel(), c.cost(), c.ui())
	addGroup(root, "Set up and operate", c.initialize(), c.dev(), c.queues(), c.capacity(), c.check(), c.doctor(),
		c.pause(), c.resume(), c.replay(), c.abandon())
	root.AddCommand(c.work())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
