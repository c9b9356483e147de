package dev

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/gcs"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/agentbuild"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/internal/spec/config"
)

// offerAgent puts the agent in the work bucket when a rule or a request first needs it, which is often never.
// Functions in another process learn of it from their settings, so for them it is put there at once.
func (in *Installation) offerAgent(ctx context.Context) (err error) {
	if in.opts.AgentAtStart {
		in.Settings.Agent, err = in.installAgent(ctx)
		in.config.Agent = in.Settings.FindAgent
		return err
	}
	var mu sync.Mutex
	settings := in.Settings
	ctx = context.WithoutCancel(ctx)
	in.config.Agent = func() (_ job.Agent, err error) {
		mu.Lock()
		defer mu.Unlock()
		if settings.Agent == (gcp.AgentObjects{}) {
			if settings.Agent, err = in.installAgent(ctx); err != nil {
				return job.Agent{}, err
			}
		}
		return settings.FindAgent()
	}
	prebuildAgent(in.config)
	return nil
}

// prebuildAgent is for triggers, since building the agent can take longer than someone waits for their jobs.
func prebuildAgent(cfg *config.Config) {
	if slices.ContainsFunc(cfg.Rules, func(r config.Rule) bool { return r.Job.NeedsAgent() }) ||
		slices.ContainsFunc(cfg.Schedules, func(s config.Schedule) bool { return s.Job.NeedsAgent() }) {
		_, _ = cfg.Agent() // The first job tries again, and its rejection names the cause.
	}
}

// installAgent gives both architectures the one program that this machine can run.
func (in *Installation) installAgent(ctx context.Context) (gcp.AgentObjects, error) {
	system := runtime.GOOS
	if _, inContainers := in.opts.Runner.(*runner.Container); inContainers {
		system = "linux"
	}
	program, err := agentbuild.Program(ctx, system)
	if err != nil {
		return gcp.AgentObjects{}, err
	}
	// The client would try for ever if the installation has stopped during the build.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	client, err := in.Storage.Client(ctx)
	if err != nil {
		return gcp.AgentObjects{}, err
	}
	defer client.Close()
	name := job.AgentFolder + job.SHA256(program)
	if err := gcs.New(client).Create(ctx, api.Location{Bucket: Work, Name: name}, program); err != nil {
		return gcp.AgentObjects{}, err
	}
	return gcp.AgentObjects{AMD64: name, ARM64: name}, nil
}
