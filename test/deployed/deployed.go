// Package deployed runs an installation as near to a deployment as one machine
// allows. The source archive is built as Google's buildpack builds it, and each
// function is a process with only the variables that Terraform sets and the
// addresses of the stand-ins.
package deployed

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/test/emulator"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
	"github.com/chutejobs/chute/test/infra"
)

// Installation is the stand-ins, in this process, and the functions, in theirs.
type Installation struct {
	*harness.Chute
	// Functions are by FUNCTION_TARGET.
	Functions map[string]*Function
	Terraform infra.State
}

// Release is the functions' program, and what Terraform makes of a configuration.
type Release struct {
	config, binary string
	terraform      infra.State
}

// Build takes longer than most tests. config is the text of chute.yaml, and must have a target.
func Build(tb testing.TB, config string) Release {
	tb.Helper()
	archive := Package(tb)
	state := infra.Apply(tb, infra.Variables{Project: dev.Project, Inbox: dev.Inbox, Config: config, SourceArchive: archive})
	binary := build(tb, archive, state.Functions(tb)[gcp.Requests].Build[0].Environment)
	return Release{config: config, binary: binary, terraform: state}
}

// Start builds a release and starts it.
func Start(tb testing.TB, config string, change ...func(*dev.Options)) *Installation {
	tb.Helper()
	return Build(tb, config).Start(tb, change...)
}

// Start runs an installation until the test ends. Options.Watch has no effect on it.
func (r Release) Start(tb testing.TB, change ...func(*dev.Options)) *Installation {
	tb.Helper()
	return r.start(tb, "", change)
}

// StartBehindPubSubEmulator is Start with Google's emulator as the only Pub/Sub that the functions
// and the commands know. One such installation can run at a time.
func (r Release) StartBehindPubSubEmulator(tb testing.TB, change ...func(*dev.Options)) *Installation {
	tb.Helper()
	return r.start(tb, emulator.PubSub(tb), change)
}

func (r Release) start(tb testing.TB, pubSubEmulator string, change []func(*dev.Options)) *Installation {
	tb.Helper()
	in := &Installation{Functions: map[string]*Function{}, Terraform: r.terraform}
	routes, relays := http.NewServeMux(), http.NewServeMux()
	front := serve(tb, routes)
	localPushURL := front
	if pubSubEmulator != "" {
		localPushURL = serve(tb, relays)
	}
	var sweepEvery time.Duration
	in.Chute = harness.Start(tb, r.config, func(opts *dev.Options) {
		for _, apply := range change {
			apply(opts)
		}
		opts.AgentAtStart = true
		opts.FunctionsURL, sweepEvery = localPushURL, cmp.Or(opts.SweepEvery, time.Second)
	})
	if pubSubEmulator != "" {
		in.usePubSubEmulator(tb, pubSubEmulator, front, relays)
	}

	for _, resource := range in.Terraform.Functions(tb) {
		target := resource.Build[0].EntryPoint
		f := &Function{Log: new(harness.Buffer), URL: front + "/" + target, binary: r.binary, env: in.environment(tb, resource)}
		in.Functions[target] = f
		routes.Handle("/"+target, f)
		expect.NoError(tb, f.Start())
		tb.Cleanup(func() {
			if f.Kill(); tb.Failed() {
				tb.Logf("the end of %s's log:\n%s", target, f.Log.Tail())
			}
		})
	}
	var scheduler sync.WaitGroup
	scheduler.Go(func() { schedule(tb.Context(), in.Functions["Sweep"].URL, sweepEvery) })
	tb.Cleanup(scheduler.Wait)
	return in
}

// serve returns the URL of a server that ends with the test.
func serve(tb testing.TB, handler http.Handler) string {
	server := httptest.NewServer(loopback.Guard(handler))
	tb.Cleanup(server.Close)
	return server.URL
}

// environment mounts the function's secret under a temporary root, and moves the paths that lead there.
func (in *Installation) environment(tb testing.TB, function infra.Function) []string {
	tb.Helper()
	type version struct {
		Data string `json:"secret_data"`
	}
	secret := infra.Resources[version](tb, in.Terraform, "google_secret_manager_secret_version", "config")[""]
	root, volume := tb.TempDir(), function.Service[0].Volumes[0]
	expect.NoError(tb, os.MkdirAll(filepath.Join(root, volume.MountPath), 0o700))
	expect.NoError(tb, os.WriteFile(filepath.Join(root, volume.MountPath, volume.Versions[0].Path), []byte(secret.Data), 0o400))

	env := []string{"FUNCTION_TARGET=" + function.Build[0].EntryPoint}
	for name, value := range function.Service[0].Environment {
		if filepath.IsAbs(value) {
			value = filepath.Join(root, value)
		}
		env = append(env, name+"="+value)
	}
	for name, value := range in.Env {
		// These come last, and so replace Terraform's.
		if strings.HasSuffix(name, "_EMULATOR_HOST") || strings.HasPrefix(name, "CHUTE_AGENT_") || name == "CHUTE_WORK_BUCKET" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// schedule plays Cloud Scheduler, which posts no body and takes no notice of a failure.
func schedule(ctx context.Context, url string, every time.Duration) {
	for ticks := time.Tick(every); ; {
		if req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, nil); err == nil {
			if reply, err := http.DefaultClient.Do(req); err == nil {
				_ = reply.Body.Close()
			}
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}
