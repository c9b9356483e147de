package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/discover"
	"github.com/chutejobs/chute/internal/ui/remote"
)

// discovery is what the environment and the flags say of the installation.
func (c *cli) discovery() discover.Options {
	return discover.Options{Env: c.Env, Project: c.project, Installation: c.installation}
}

// settings are for a command that calls no service, and so cannot ask which bucket is the inbox.
func (c *cli) settings() (gcp.Settings, error) {
	settings, err := c.discovery().Settings()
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
		clients, err := c.discovery().Connect(cmd.Context())
		if err != nil {
			return err
		}
		settings := clients.Settings
		chute := remote.New(clients).Reporting(newSkipWarner(c.stderr).warn)
		err = discover.WhileDevRuns(cmd.Context(), settings, func(ctx context.Context) error {
			if settings.Inbox == "" {
				clients.Settings.Inbox = askForInbox(ctx, chute)
			}
			return body(ctx, chute, args)
		})
		// A call in progress can fail before WhileDevRuns has noticed the stop.
		if err != nil && exitCode(err) == exitTrouble && discover.DevStopped(cmd.Context(), settings) {
			err = discover.ErrDevStopped
		}
		closeErr := clients.Close()
		return errors.Join(err, closeErr)
	}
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

// resolveToRead is for a command that changes nothing. There, a name that several jobs share means the newest.
func (c *cli) resolveToRead(ctx context.Context, chute *remote.Client, text string) (string, error) {
	id, shared, err := chute.ResolveNewest(ctx, text)
	if err == nil && shared {
		c.stderr.Printf("Several jobs are named %s; this is the newest, %s.\n", text, id)
	}
	return id, err
}
