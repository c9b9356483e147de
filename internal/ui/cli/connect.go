package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/ui/remote"
)

var errNoInstallation = errors.New("there is no installation to talk to: start `chute dev` in this folder, " +
	"or name a deployment with --project or CHUTE_PROJECT")

var errNoClients = errors.New("cannot use your Google credentials")

// environment is the process's own, or that of a running `chute dev` if no other project is named.
func (c *cli) environment() (map[string]string, error) {
	if c.Env["CHUTE_PROJECT"] != "" || c.project != "" && c.project != dev.Project {
		return c.Env, nil
	}
	local, err := dev.Environment(dev.DefaultDir)
	if errors.Is(err, dev.ErrNotRunning) {
		return nil, errNoInstallation
	}
	return local, err
}

// namedSettings are those that the environment and the flags give.
func (c *cli) namedSettings() (gcp.Settings, error) {
	environment, err := c.environment()
	if err != nil {
		return gcp.Settings{}, err
	}
	settings, err := gcp.ReadSettings(environment)
	return settings.Override(c.project, c.installation), err
}

// settings are for a command that calls no service, and so cannot ask which bucket is the inbox.
func (c *cli) settings() (gcp.Settings, error) {
	settings, err := c.namedSettings()
	settings.Inbox = cmp.Or(settings.Inbox, settings.DefaultInbox())
	return settings, err
}

// askForInbox returns the inbox that the installation has shared, or else the default one.
func askForInbox(ctx context.Context, chute *remote.Client) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// Uploading needs no right to read the store. A command that does need it reports the error itself.
	shared, _ := chute.Store.Inbox(ctx)
	return cmp.Or(shared, chute.Cloud.Settings.DefaultInbox())
}

// connected makes a command's body from a function that needs the installation.
func (c *cli) connected(body func(context.Context, *remote.Client, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		settings, err := c.namedSettings()
		if err == nil {
			err = checkAlive(cmd.Context(), settings)
		}
		if err != nil {
			return err
		}
		clients, err := gcp.Connect(cmd.Context(), settings)
		if err != nil && settings.Check() == nil && !settings.IsLocal() {
			return fmt.Errorf("%w: %w", errNoClients, err)
		} else if err != nil {
			return err
		}
		chute := remote.New(clients).Reporting(newSkipWarner(c.stderr).warn)
		run := func(ctx context.Context) error {
			if settings.Inbox == "" {
				clients.Settings.Inbox = askForInbox(ctx, chute)
			}
			return body(ctx, chute, args)
		}
		return errors.Join(whileDevRuns(cmd.Context(), settings, run), clients.Close())
	}
}

// checkAlive spares the user the minute for which Google's clients would retry a stopped `chute dev`.
func checkAlive(ctx context.Context, settings gcp.Settings) error {
	if settings.Emulators.PubSub == "" {
		if settings.Project == dev.Project {
			return fmt.Errorf(
				"%s is the project of `chute dev`, but its addresses are not set; run `source %s/env`",
				dev.Project,
				dev.DefaultDir,
			)
		}
		return nil
	}
	conn, err := (&net.Dialer{Timeout: 5 * time.Second}).DialContext(ctx, "tcp", settings.Emulators.PubSub)
	if err != nil {
		return fmt.Errorf(
			"the `chute dev` that this shell's variables name has stopped; start it, then run `source %s/env` again: %w",
			dev.DefaultDir,
			err,
		)
	}
	return conn.Close()
}

func resolveAll(ctx context.Context, chute *remote.Client, texts []string) (ids []string, err error) {
	ids = make([]string, len(texts))
	for i, text := range texts {
		if ids[i], err = chute.Resolve(ctx, text); err != nil {
			return nil, err
		}
	}
	return ids, nil
}
