package gke

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

// Kueue does not run here. These tests write to the Jobs what it writes.

func startWithKueue(t *testing.T) *site {
	t.Helper()
	s := newSite(t)
	return s.startWith("targets:\n"+s.access.Target("gke", "kueueQueue: team-a"), withoutSweep)
}

func (s *site) patchJob(name, change string, subresource ...string) {
	s.t.Helper()
	_, err := s.cluster.Batch.Jobs(s.access.Namespace).
		Patch(s.t.Context(), name, types.MergePatchType, []byte(change), metav1.PatchOptions{}, subresource...)
	expect.NoError(s.t, err)
}

func (s *site) admit(name string) { s.patchJob(name, `{"spec":{"suspend":false}}`) }

func (s *site) evict(name string) {
	s.patchJob(name, `{"spec":{"suspend":true}}`)
	s.patchJob(name, `{"status":{"startTime":null}}`, "status")
}

// awaitQueued returns the name of an attempt's Job, once that waits for Kueue.
func (s *site) awaitQueued(id string, attempt int) string {
	s.t.Helper()
	record := s.Await(id, func(r job.Record) bool {
		return len(r.Attempts) == attempt && r.State == api.Pending && r.Reason == api.ReasonSuspended
	})
	harness.Contains(s.t, record.Message, "Kueue has not admitted the Job from the queue team-a")
	return record.Current().BackendName
}

func (s *site) awaitCondition(name string, kind batchv1.JobConditionType) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		found, err := s.cluster.Batch.Jobs(s.access.Namespace).Get(s.t.Context(), name, metav1.GetOptions{})
		if err == nil && !slices.ContainsFunc(found.Status.Conditions, func(c batchv1.JobCondition) bool {
			return c.Type == kind && c.Status == corev1.ConditionTrue
		}) {
			err = fmt.Errorf("%s is not %s: %+v", name, kind, found.Status)
		}
		return err
	})
}

func TestAJobWaitsForKueueAndItsEvictionIsAPreemption(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{
		"one pod": "", "an array": "array: {count: 2}", "a group": "roles: {worker: {replicas: 2}}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := startWithKueue(t)
			id := s.Submit(script(firstAttemptHangs) + fields)
			first := s.awaitQueued(id, 1)
			expect.Equal(t, "the queue", s.jobs(id)[0].Labels["kueue.x-k8s.io/queue-name"], "team-a")
			expect.Equal(t, "pods before admission", len(s.pods(id)), 0)
			s.admit(first)
			s.awaitRunning(id)
			s.evict(first)
			second := s.awaitQueued(id, 2)
			s.expectNothingRuns(id)
			s.admit(second)
			expectAttempts(t, s.awaitSuccess(id), api.ReasonPreempted, api.ReasonCompleted)
		})
	}
}

func TestAJobThatKueueNeverAdmitsEndsAtItsStartDeadline(t *testing.T) {
	t.Parallel()
	s := startWithKueue(t)
	id := s.Submit(script("true") + "startDeadline: 10m")
	s.awaitQueued(id, 1)
	s.reconcileLater(id, 10*time.Minute)
	harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonNoCapacity).Message, "team-a")
	expect.Equal(t, "pods", len(s.pods(id)), 0)
}

func TestAStoppedJobStartsNoPodWhenKueueAdmitsItLater(t *testing.T) {
	t.Parallel()
	// Kueue suspends at once a Job that was resumed without quota. Doing so in the same call leaves no race.
	s := newSite(t).intercept(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if r.Method == http.MethodPatch {
			change, _ := io.ReadAll(r.Body) // The API server refuses a body that is cut short.
			change = bytes.ReplaceAll(change, []byte(`"suspend":false`), []byte(`"suspend":true `))
			r.Body = io.NopCloser(bytes.NewReader(change))
		}
		apiServer.ServeHTTP(w, r)
	})
	s.startWith("targets:\n" + s.access.Target("gke", "kueueQueue: team-a"))
	id := s.Submit(script(forever))
	name := s.awaitQueued(id, 1)
	s.Run("cancel", id)
	s.AwaitEnd(id, api.Cancelled, api.ReasonCancelled)
	expect.Equal(t, "suspended", *s.jobs(id)[0].Spec.Suspend, true)

	s.admit(name)
	s.awaitCondition(name, batchv1.JobFailed)
	if status := s.jobs(id)[0].Status; status.Failed+status.Succeeded > 0 || len(s.pods(id)) > 0 {
		t.Errorf("the Job made a pod: %+v", status)
	}
}
