package gke

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func answer(w http.ResponseWriter, code int, reason metav1.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "the test says " + string(reason),
	})
}

func TestTroubleWithACreateCallUsesNoAttempt(t *testing.T) {
	t.Parallel()
	const roles = "roles: {worker: {}, ps: {script: " + forever + "}}"
	for name, tc := range map[string]struct {
		fields, resource string
		// nth is the create call for that resource which goes wrong, after it is applied or not.
		nth     int32
		applied bool
		code    int
		reason  metav1.StatusReason
		jobs    int
	}{
		"a 409 Conflict is retried, not adopted": {"", "jobs", 1, false, http.StatusConflict, metav1.StatusReasonConflict, 1},
		"a 429 is retried":                       {"", "jobs", 1, false, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, 1},
		"a lost reply is adopted":                {"", "jobs", 1, true, http.StatusBadGateway, metav1.StatusReasonInternalError, 1},
		"a group gets the Job that it lacks":     {roles, "jobs", 2, false, http.StatusBadGateway, metav1.StatusReasonInternalError, 2},
		"a group gets the Service that it lacks": {roles, "services", 1, false, http.StatusBadGateway, metav1.StatusReasonInternalError, 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var calls atomic.Int32
			s := newSite(t).intercept(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
				if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, tc.resource) || calls.Add(1) != tc.nth {
					apiServer.ServeHTTP(w, r)
					return
				}
				if tc.applied {
					apiServer.ServeHTTP(httptest.NewRecorder(), r)
				}
				answer(w, tc.code, tc.reason)
			}).start("")
			id := s.Submit(script("true") + tc.fields)
			if !tc.applied {
				s.AwaitState(id, api.Submitting, api.ReasonBackendUnavailable)
				s.reconcileLater(id, 10*time.Second)
			}
			record := s.awaitSuccess(id)
			expectAttempts(t, record, api.ReasonCompleted)
			if jobs := s.jobs(id); len(jobs) != tc.jobs {
				t.Errorf("there are %d Jobs, want %d", len(jobs), tc.jobs)
			}
			services, err := s.cluster.Core.Services(s.access.Namespace).List(t.Context(), ofJob(id))
			if err != nil || len(services.Items) != tc.jobs-1 {
				t.Errorf("the Services are %v (%v), want %d", services, err, tc.jobs-1)
			}
		})
	}
}

func TestARefusalSaysWhatFixesIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	stranger, err := s.cluster.Stranger(t.Context())
	expect.NoError(t, err)
	stranger.Namespace = s.access.Namespace
	elsewhere, admin, unreadable := s.access, s.cluster.AdminAccess(), s.access
	elsewhere.Namespace, admin.Namespace, unreadable.Kubeconfig = "nowhere", "nowhere", "missing.kubeconfig"
	const named = "  - name: named\n    gke: {cluster: projects/acme/locations/us-central1/clusters/main}\n"
	s.startWith("targets:\n" + stranger.Target("stranger") + elsewhere.Target("elsewhere") + admin.Target("admin") +
		unreadable.Target("unreadable") + named)
	for target, want := range map[string][]string{
		"stranger":   {`cannot create resource "jobs"`, "kubectl create rolebinding chute -n " + s.access.Namespace + " --role chute-dispatcher"},
		"elsewhere":  {"kubectl create namespace nowhere"},
		"admin":      {`namespaces "nowhere" not found`, "kubectl create namespace nowhere"},
		"unreadable": {"missing.kubeconfig"},
		"named":      {"a local installation uses no Google credentials", "`kubeconfig`"},
	} {
		id := s.Submit(script("true") + "targets: [" + target + "]")
		harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonBackendRefused).Message, want...)
	}
}

func TestAQuotaOnJobsIsAWaitAndNoRefusal(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.setQuota("count/jobs.batch", "0")
	id := s.Submit(script("true"))
	harness.Contains(t, s.AwaitState(id, api.Submitting, api.ReasonBackendUnavailable).Message, "exceeded quota: team")
	expect.NoError(t, s.cluster.Core.ResourceQuotas(s.access.Namespace).Delete(t.Context(), "team", metav1.DeleteOptions{}))
	s.reconcileLater(id, 10*time.Second)
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
}
