package dev

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/spec/rule"
)

// lookEvery is how often the configuration's file is read. Unlike a watch on the
// file, that also follows an editor that saves by renaming, a link, and a shared folder.
const lookEvery = 250 * time.Millisecond

// reading is a file's content, or why it has none.
type reading struct{ text, fault string }

func (in *Installation) readConfigFile() reading {
	text, err := os.ReadFile(in.opts.ConfigFile)
	if err != nil {
		return reading{fault: err.Error()}
	}
	return reading{text: string(text)}
}

// followConfig reloads the file once two readings in a row agree on a change, since a
// file that is being saved can be empty for a moment, and that is a valid configuration.
func (in *Installation) followConfig(context.Context) error {
	if in.opts.ConfigFile == "" || in.opts.FunctionsURL != "" {
		return nil
	}
	ctx, stop := context.WithCancel(context.Background())
	var follower sync.WaitGroup
	in.onClose(func() error { stop(); follower.Wait(); return nil })
	tried, previous := in.firstReading, in.firstReading
	follower.Go(func() {
		in.every(ctx, lookEvery, func(ctx context.Context) error {
			current := in.readConfigFile()
			if current == previous && current != tried {
				tried = current
				in.reloadAndReport(ctx)
			}
			previous = current
			return nil
		})
	})
	return nil
}

func (in *Installation) reloadAndReport(ctx context.Context) {
	if err := in.reload(ctx); err != nil {
		in.opts.Log.WarnContext(ctx, "keeping the old configuration, since the new one is faulty", "error", err)
		return
	}
	in.opts.Log.InfoContext(ctx, "reloaded the configuration from "+in.opts.ConfigFile)
	for _, warning := range rule.ChainWarnings(in.Config(), Inbox) {
		in.opts.Log.WarnContext(ctx, warning.Error())
	}
}

// reload replaces the functions as a deployment does: the services stay up, and calls in progress end with the old parts.
func (in *Installation) reload(ctx context.Context) error {
	cfg, err := app.LoadConfig(in.opts.ConfigFile, Inbox)
	if err != nil {
		return err
	}
	if cfg.Installation != in.Settings.Installation {
		return fmt.Errorf("installation: it cannot change from %s to %s without a restart of `chute dev`",
			in.Settings.Installation, cfg.Installation)
	}
	cfg = cfg.WithLocalTarget()
	cfg.Agent = in.Config().Agent
	prebuildAgent(cfg)
	a := in.newApp(in.App.Clients, cfg)
	if err := in.Storage.Configure(buckets(cfg), in.notificationTopics(cfg)); err != nil {
		return err
	}
	if err := in.pushQueueTopics(ctx, a.Clients, cfg); err != nil {
		return err
	}
	if err := in.startNotifications(ctx, a); err != nil {
		return err
	}
	in.current.Store(a)
	// The next sweep does this too, but a command that follows the reload should not have to wait for it.
	_ = a.Store.ShareConfig(ctx, cfg, Inbox)
	return nil
}

func (in *Installation) newApp(clients *gcp.Clients, cfg *config.Config) *app.App {
	a := app.New(clients, cfg, in.opts.Log)
	a.Watcher.Timing = cmp.Or(in.opts.Watch, a.Watcher.Timing)
	return a
}
