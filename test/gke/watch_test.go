package gke

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/watch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/gcp/store"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// A job's own timer comes later than the harness waits, so in these tests only a watcher can see it end.

// startDev runs `chute dev` in a process of its own, and returns how to kill it.
func (s *site) startDev(dir string) (kill func()) {
	s.t.Helper()
	config, stderr := harness.WriteFile(s.t, "chute.yaml", "targets:\n"+s.access.Target("gke")), new(harness.Buffer)
	cmd := exec.CommandContext(s.t.Context(), os.Args[0], "dev", "--dir", dir, "--config", config)
	cmd.Env, cmd.Stderr = append(os.Environ(), asChute+"=1"), stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	expect.NoError(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Wait() // It was killed, or asked to stop.
		if s.t.Failed() {
			s.t.Log(stderr.Tail())
		}
	})
	harness.Eventually(s.t, func() error {
		_, err := dev.Environment(dir)
		return err
	})
	s.Chute = harness.Connect(s.t, dir)
	s.cluster.UseDev(s.access.Namespace, dir)
	return func() {
		expect.NoError(s.t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
}

func TestADroppedPayloadGoesThroughChuteDevToACompletion(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startDev(t.TempDir())
	s.Run("drop", "../../examples/wordcount/wordcount.job.yaml", "../../examples/wordcount/harbour.txt",
		"gs://chute-inbox/words/")
	record := s.awaitSuccess(s.AwaitJobs(store.Filter{}, 1)[0].ID)
	s.expectOneCompletion(record.ID, "succeeded")
	harness.Contains(t, string(s.Journal()[record.ID][0].Data), `"result":{"words":113,"distinct":61}`, `"target":"gke"`)
	harness.Contains(t, s.Read("gs://chute-results/wordcount/top.txt"), "the 18\nand 6\n")
}

func TestKillingTheWatcherLosesNoCompletion(t *testing.T) {
	t.Parallel()
	s, dir, first, second := newSite(t), t.TempDir(), newGate(t), newGate(t)
	kill := s.startDev(dir)
	during, after := s.Submit(script(first.wait())), s.Submit(script(second.wait()))
	s.awaitRunning(during)
	s.awaitRunning(after)
	kill()
	first.open()
	s.awaitPod(during, "", corev1.PodSucceeded)

	s.startDev(dir)
	expectAttempts(t, s.awaitSuccess(during), api.ReasonCompleted)
	// The dead watcher still holds the lease. Sweep must start another once that runs out.
	second.open()
	expectAttempts(t, s.awaitSuccess(after), api.ReasonCompleted)
	s.expectOneCompletion(during, "succeeded")
	s.expectOneCompletion(after, "succeeded")
}

// deafWriter swallows a watch's events once the test says so.
type deafWriter struct {
	http.ResponseWriter
	deaf *atomic.Bool
}

func (w deafWriter) Write(data []byte) (int, error) {
	if w.deaf.Load() {
		return len(data), nil
	}
	return w.ResponseWriter.Write(data)
}

func (w deafWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// expiredEvent is how the API server ends a watch whose version it has forgotten. The proxy sends it,
// because a young server remembers every version.
const expiredEvent = `{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","metadata":{},` +
	`"status":"Failure","message":"too old resource version","reason":"Expired","code":410}}` + "\n"

func TestAnExpiredWatchLosesNoCompletion(t *testing.T) {
	t.Parallel()
	var deaf atomic.Bool
	var watched, listedAgain sync.Map
	expiry, expire := context.WithCancel(t.Context())
	defer expire()
	s := newSite(t).intercept(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if query := r.URL.Query(); query.Get("watch") != "true" || expiry.Err() != nil {
			if query.Has("sendInitialEvents") {
				listedAgain.Store(path.Base(r.URL.Path), true)
			}
			apiServer.ServeHTTP(w, r)
			return
		}
		watched.Store(path.Base(r.URL.Path), true)
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(expiry, cancel)()
		r.Header.Set("Accept", "application/json")
		// Without the server's key in the context, the proxy leaves the response open for the last event.
		apiServer.ServeHTTP(deafWriter{w, &deaf}, r.WithContext(context.WithValue(ctx, http.ServerContextKey, nil)))
		_, _ = io.WriteString(w, expiredEvent) // The watcher may have gone.
	}).start("", withoutSweep)
	awaitJobsAndPods := func(seen *sync.Map, what string) {
		t.Helper()
		harness.Eventually(t, func() error {
			for _, resource := range []string{"jobs", "pods"} {
				if _, ok := seen.Load(resource); !ok {
					return fmt.Errorf("the %s were not %s", resource, what)
				}
			}
			return nil
		})
	}
	g := newGate(t)
	id := s.Submit(script(g.wait()))
	s.awaitRunning(id)
	awaitJobsAndPods(&watched, "watched")
	deaf.Store(true)
	g.open()
	harness.Eventually(t, func() error {
		if s.jobs(id)[0].Status.CompletionTime == nil {
			return errors.New("the Job is not complete")
		}
		return nil
	})
	expire()
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
	s.expectOneCompletion(id, "succeeded")
	awaitJobsAndPods(&listedAgain, "listed again")
}

func TestRestartingTheAPIServerLosesNoCompletion(t *testing.T) {
	t.Parallel()
	c, g := cluster.Setup(t), newGate(t)
	expect.NoError(t, c.AddNode(t.Context(), cluster.Node{Name: "general"}))
	s := (&site{t: t, cluster: c, access: c.Join(t)}).start("", withoutSweep)
	id := s.Submit(script(g.wait()))
	s.awaitRunning(id)
	restarted := make(chan error)
	go func() { restarted <- c.RestartAPIServer(t.Context()) }()
	g.open()
	expect.NoError(t, <-restarted)
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
	s.expectOneCompletion(id, "succeeded")
}

// watchCounter counts the calls that reach the cluster, and the watches of Jobs among them.
type watchCounter struct{ calls, begun, open atomic.Int32 }

func (c *watchCounter) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	c.calls.Add(1)
	if r.URL.Query().Get("watch") == "true" {
		if path.Base(r.URL.Path) == "jobs" {
			c.begun.Add(1)
		}
		c.open.Add(1)
		defer c.open.Add(-1)
	}
	apiServer.ServeHTTP(w, r)
}

func TestWithNoLiveJobsNoWatcherRuns(t *testing.T) {
	t.Parallel()
	var counter watchCounter
	s := newSite(t).intercept(counter.intercept).start("", withoutSweep, func(opts *dev.Options) {
		opts.Watch = watch.Timing{Term: 5 * time.Second, Window: time.Hour}
	})
	for round := range int32(2) {
		// A watcher's call is not acknowledged until it is over.
		s.AwaitQuiet(gcp.Wake)
		harness.Eventually(t, func() error {
			if open := counter.open.Load(); open > 0 {
				return fmt.Errorf("%d watches are open", open)
			}
			return nil
		})
		before := counter.calls.Load()
		expect.NoError(t, s.Local.App.Sweep(t.Context(), app.Now().Add(time.Hour)))
		s.AwaitQuiet(gcp.Wake)
		if calls := counter.calls.Load() - before; calls > 0 {
			t.Errorf("after %d jobs, an idle sweep made %d calls to the cluster", round, calls)
		}
		s.awaitSuccess(s.Submit(script("true")))
	}
}

func TestAWatcherHandsOverAtTheEndOfItsWindow(t *testing.T) {
	t.Parallel()
	var counter watchCounter
	s, g := newSite(t).intercept(counter.intercept).start("", withoutSweep, func(opts *dev.Options) {
		opts.Watch = watch.Timing{Term: 10 * time.Second, Window: time.Second}
	}), newGate(t)
	id := s.Submit(script(g.wait()))
	s.awaitRunning(id)
	first := counter.begun.Load()
	harness.Eventually(t, func() error {
		if successors := counter.begun.Load() - first; successors < 2 {
			return fmt.Errorf("the watcher has had %d successors", successors)
		}
		return nil
	})
	g.open()
	s.awaitSuccess(id)
}

func TestAWatcherOutlastsAListThatIsSlowerThanItsLease(t *testing.T) {
	t.Parallel()
	const term = 2 * time.Second
	s := newSite(t).intercept(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.URL.Query().Has("sendInitialEvents") {
			select {
			case <-time.After(2 * term):
			case <-r.Context().Done():
			}
		}
		apiServer.ServeHTTP(w, r)
	}).start("", withoutSweep, func(opts *dev.Options) { opts.Watch = watch.Timing{Term: term, Window: time.Hour} })
	s.awaitSuccess(s.Submit(script("true")))
}
