// Package gke tests local installations against a real control plane, with only the roles in infra/gke/rbac.yaml.
package gke

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/caarlos0/env/v11"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/app"
	"github.com/chutejobs/chute/internal/control/intake"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/dev"
	"github.com/chutejobs/chute/internal/spec/config"
	"github.com/chutejobs/chute/internal/ui/cli"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// asChute makes the test binary act as the chute command, which saves linking another.
const asChute = "CHUTE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asChute) == "" {
		os.Exit(cluster.Main(m))
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	code := cli.Run(ctx, os.Args[1:], cli.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Env: env.ToMap(os.Environ())})
	stop()
	os.Exit(code)
}

// site is an installation, and the namespace that its target `gke` uses.
type site struct {
	*harness.Chute
	t       *testing.T
	cluster *cluster.Cluster
	access  cluster.Access
}

// newSite returns a namespace of the shared cluster, without an installation yet.
func newSite(t *testing.T) *site {
	t.Helper()
	c := cluster.Shared(t)
	return &site{t: t, cluster: c, access: c.Join(t)}
}

func start(t *testing.T) *site {
	t.Helper()
	return newSite(t).start("")
}

// start takes the text that follows the first target in chute.yaml.
func (s *site) start(more string, change ...func(*dev.Options)) *site {
	s.t.Helper()
	return s.startWith("targets:\n"+s.access.Target("gke")+more, change...)
}

func (s *site) startWith(config string, change ...func(*dev.Options)) *site {
	s.t.Helper()
	s.Chute = harness.Start(s.t, config, change...)
	s.cluster.UseStorage(s.access.Namespace, s.Cloud)
	return s
}

func (s *site) intercept(intercept cluster.Interceptor) *site {
	s.access = s.cluster.Intercept(s.t, s.access, intercept)
	return s
}

// withoutSweep leaves jobs to the watcher alone.
func withoutSweep(opts *dev.Options) { opts.SweepEvery = time.Hour }

const (
	forever     = "sleep 3000"
	batchTarget = "  - name: batch\n    batch: {region: us-central1}\n"
)

// script is a request that runs one line of shell.
func script(line string) string { return "image: alpine\nscript: |\n  " + line + "\n" }

// gate holds scripts until the test opens it.
type gate struct {
	t    *testing.T
	path string
}

func newGate(t *testing.T) gate { return gate{t, filepath.Join(t.TempDir(), "gate")} }

func (g gate) wait() string { return fmt.Sprintf("until test -e '%s'; do sleep 0.2; done", g.path) }

func (g gate) open() { expect.NoError(g.t, os.WriteFile(g.path, nil, 0o600)) }

func ofJob(id string) metav1.ListOptions { return metav1.ListOptions{LabelSelector: "chute-job=" + id} }

func (s *site) jobs(id string) []batchv1.Job {
	s.t.Helper()
	list, err := s.cluster.Batch.Jobs(s.access.Namespace).List(s.t.Context(), ofJob(id))
	expect.NoError(s.t, err)
	return list.Items
}

func (s *site) pods(id string) []corev1.Pod {
	s.t.Helper()
	list, err := s.cluster.Core.Pods(s.access.Namespace).List(s.t.Context(), ofJob(id))
	expect.NoError(s.t, err)
	return list.Items
}

// awaitPod returns a pod of the job that is in the phase, and has the text in its host name.
func (s *site) awaitPod(id, host string, phase corev1.PodPhase) (found corev1.Pod) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		for _, found = range s.pods(id) {
			if found.Status.Phase == phase && found.DeletionTimestamp == nil && strings.Contains(found.Spec.Hostname, host) {
				return nil
			}
		}
		return fmt.Errorf("%s has no pod %q that is %s", id, host, phase)
	})
	return found
}

// expectNothingRuns does not wait: a job may end only once its pods have.
func (s *site) expectNothingRuns(id string) {
	s.t.Helper()
	for _, pod := range s.pods(id) {
		if phase := pod.Status.Phase; phase != corev1.PodSucceeded && phase != corev1.PodFailed {
			s.t.Errorf("the pod %s is still %s", pod.Name, phase)
		}
	}
}

func (s *site) awaitRunning(id string) job.Record {
	s.t.Helper()
	return s.AwaitState(id, api.Running, api.ReasonStarted)
}

func (s *site) awaitSuccess(id string) job.Record {
	s.t.Helper()
	return s.AwaitEnd(id, api.Succeeded, api.ReasonCompleted)
}

// awaitWait returns the job once it is pending for the reason, with the text in its message.
func (s *site) awaitWait(id string, reason api.Reason, text string) job.Record {
	s.t.Helper()
	return s.Await(id, func(r job.Record) bool {
		return r.State == api.Pending && r.Reason == reason && strings.Contains(r.Message, text)
	})
}

func (s *site) awaitLog(id, text string) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		if log := s.Run("logs", id); !strings.Contains(log, text) {
			return fmt.Errorf("want %q in:\n%s", text, log)
		}
		return nil
	})
}

// reconcileLater reconciles a job as Sweep would after the given time.
func (s *site) reconcileLater(id string, after time.Duration) {
	s.t.Helper()
	reconciler := *s.Local.App.Reconciler
	reconciler.Now = func() time.Time { return app.Now().Add(after) }
	expect.NoError(s.t, reconciler.Reconcile(s.t.Context(), job.Hint{JobID: id}))
}

// expectAttempts checks why each attempt ended.
func expectAttempts(t *testing.T, record job.Record, want ...api.Reason) {
	t.Helper()
	var got []api.Reason
	for _, attempt := range record.Attempts {
		got = append(got, attempt.Reason)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the attempts ended as %v, want %v:\n%s", got, want, harness.Story(record))
	}
}

// expectOneCompletion allows copies, which have the same id.
func (s *site) expectOneCompletion(id, kind string) {
	s.t.Helper()
	events := s.Journal()[id]
	if len(events) == 0 {
		s.t.Errorf("%s has no completion", id)
	}
	for _, event := range events {
		if event.ID != events[0].ID || event.Type != "chute.job.v1."+kind {
			s.t.Errorf("%s has the completion %s (%s), want only one that says %s", id, event.ID, event.Type, kind)
		}
	}
}

// firstRun returns a request's first attempt on the target `gke`, for tests that call the backend themselves.
func firstRun(t *testing.T, target, request string) job.Run {
	t.Helper()
	cfg, err := config.Parse("chute.yaml", []byte("targets:\n"+target))
	expect.NoError(t, err)
	record := intake.Parse("a.job.yaml", []byte(request), request).Record(cfg, strings.Repeat("0", job.NonceLength), app.Now())
	if record.State == api.Rejected {
		t.Fatal(record.Message)
	}
	run, _ := record.FirstRun("gke")
	return run
}
