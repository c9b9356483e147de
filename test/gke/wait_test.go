package gke

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestAWaitSaysWhatIsShortAndWhatTheAutoscalerDoes(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.awaitWait(s.Submit(script("true")+"resources: {memory: 9Ti}"), api.ReasonUnschedulable, "Insufficient memory")
	id := s.Submit(script("true") + "resources: {accelerator: a100}")
	message := s.awaitWait(id, api.ReasonUnschedulable,
		"it needs a node with cloud.google.com/gke-accelerator=nvidia-tesla-a100").Message
	if strings.Contains(message, "preemption") || strings.Contains(message, "claims") {
		t.Errorf("the message has the scheduler's asides: %s", message)
	}

	// No autoscaler runs here, so the test writes its events.
	pod := s.awaitPod(id, "", corev1.PodPending)
	for i, step := range []struct {
		event, text string
		want        api.Reason
	}{
		{"NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached", api.ReasonUnschedulable},
		{"TriggeredScaleUp", "pod triggered scale-up: [{a100-pool 0->1 (max: 4)}]", api.ReasonScalingUp},
		{"FailedScaleUp", "Node scale up in zones us-central1-a associated with this pod failed: GCE out of resources.", api.ReasonStockOut},
		{"FailedScaleUp", "Node scale up in zones us-central1-b associated with this pod failed: GCE quota exceeded.", api.ReasonQuota},
	} {
		_, err := s.cluster.Core.Events(pod.Namespace).Create(t.Context(), &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{Name: fmt.Sprintf("%s.%d", pod.Name, i)},
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Reason:         step.event, Message: step.text, LastTimestamp: metav1.Now(),
		}, metav1.CreateOptions{})
		expect.NoError(t, err)
		s.awaitWait(id, step.want, step.text)
	}
	// A direct read says the same as the watch.
	s.reconcileLater(id, 0)
	if record, err := s.Get(t.Context(), id); err != nil || record.Reason != api.ReasonQuota {
		t.Errorf("after a direct read (%v):\n%s", err, harness.Story(record))
	}

	expect.NoError(t, s.cluster.AddNode(t.Context(), cluster.Node{
		Name: s.access.Namespace, Labels: map[string]string{"cloud.google.com/gke-accelerator": "nvidia-tesla-a100"},
		Taints:      []corev1.Taint{{Key: "nvidia.com/gpu", Value: "present", Effect: corev1.TaintEffectNoSchedule}},
		Allocatable: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("1")},
	}))
	s.awaitSuccess(id)
	expect.NoError(t, s.cluster.Core.Nodes().Delete(t.Context(), s.access.Namespace, metav1.DeleteOptions{}))
}

func TestAnImageThatCannotBePulledFailsAfterAGracePeriod(t *testing.T) {
	t.Parallel()
	s := start(t)
	id := s.Submit("image: example.com/unpullable:1")
	s.awaitWait(id, api.ReasonImagePull, "Back-off")
	s.reconcileLater(id, time.Minute)
	if record, err := s.Get(t.Context(), id); err != nil || record.State != api.Pending {
		t.Errorf("within the grace period (%v):\n%s", err, harness.Story(record))
	}
	s.reconcileLater(id, 3*time.Minute)
	harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonImagePull).Message, "cannot pull example.com/unpullable:1",
		"not found")
	s.expectNothingRuns(id)
}

func TestAMissingServiceAccountShowsUntilTheStartDeadline(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.startWith("targets:\n" + s.access.Target("gke", "serviceAccount: trainer"))
	const cause = `serviceaccount "trainer" not found`
	id := s.Submit(script("true") + "startDeadline: 10m")
	s.awaitWait(id, api.ReasonPodRefused, cause)
	s.reconcileLater(id, 10*time.Minute)
	harness.Contains(t, s.AwaitEnd(id, api.Failed, api.ReasonNoCapacity).Message, "not running on gke within 10m", cause)

	_, err := s.cluster.Core.ServiceAccounts(s.access.Namespace).
		Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "trainer"}}, metav1.CreateOptions{})
	expect.NoError(t, err)
	id = s.Submit(script("true"))
	s.awaitSuccess(id)
	if account := s.pods(id)[0].Spec.ServiceAccountName; account != "trainer" {
		t.Errorf("the pod ran as %s", account)
	}
}

func TestAMissingSecretShowsUntilItIsMade(t *testing.T) {
	t.Parallel()
	s := newSite(t).start("secrets: {hugging-face: {gke: hf/token}}")
	id := s.Submit(script(`[ "$HF_TOKEN" = 'pa$$word' ]`) + "secrets: {HF_TOKEN: hugging-face}")
	s.awaitWait(id, api.ReasonContainerSetup, `secret "hf" not found`)
	_, err := s.cluster.Core.Secrets(s.access.Namespace).Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "hf"}, StringData: map[string]string{"token": "pa$$word"},
	}, metav1.CreateOptions{})
	expect.NoError(t, err)
	s.awaitSuccess(id)
}

// setQuota returns once the quota is enforced.
func (s *site) setQuota(name corev1.ResourceName, amount string) {
	s.t.Helper()
	quotas := s.cluster.Core.ResourceQuotas(s.access.Namespace)
	_, err := quotas.Create(s.t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "team"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(amount)}},
	}, metav1.CreateOptions{})
	expect.NoError(s.t, err)
	harness.Eventually(s.t, func() error {
		quota, err := quotas.Get(s.t.Context(), "team", metav1.GetOptions{})
		if err == nil && len(quota.Status.Used) == 0 {
			err = fmt.Errorf("the quota is not counted yet: %+v", quota.Status)
		}
		return err
	})
}

func TestAFullQuotaShowsAndDoesNotUseUpTheTimeout(t *testing.T) {
	t.Parallel()
	s := start(t)
	s.setQuota(corev1.ResourceRequestsCPU, "500m")
	id := s.Submit(script("true") + "timeout: 10m")
	s.awaitWait(id, api.ReasonQuota, "exceeded quota: team, requested: requests.cpu=1")
	s.reconcileLater(id, time.Hour)
	expect.NoError(t, s.cluster.Core.ResourceQuotas(s.access.Namespace).Delete(t.Context(), "team", metav1.DeleteOptions{}))
	expectAttempts(t, s.awaitSuccess(id), api.ReasonCompleted)
}

func TestAJobThatIsStuckOnTheClusterFinishesOnBatch(t *testing.T) {
	t.Parallel()
	s := newSite(t).start(batchTarget)
	id := s.Submit(script(`echo "attempt $CHUTE_ATTEMPT"`) + "gke: {nodeSelector: {pool: fast}}")
	s.awaitWait(id, api.ReasonUnschedulable, "pool=fast")
	s.reconcileLater(id, 15*time.Minute)
	record := s.awaitSuccess(id)
	expectAttempts(t, record, api.ReasonNoCapacity, api.ReasonCompleted)
	s.expectOneCompletion(id, "succeeded")
	s.expectNothingRuns(id)
	harness.Contains(t, s.Run("logs", id), "attempt 2")

	var steps []string
	for _, step := range record.History {
		// A reconcile may or may not catch these.
		if step.Reason != api.ReasonScheduling && step.Reason != api.ReasonStarted {
			steps = append(steps, fmt.Sprintf("%s (%s)", step.State, step.Reason))
		}
	}
	want := []string{
		"Queued (Accepted)", "Submitting (Launching)", "Pending (Unschedulable)", "Stopping (NoCapacity)",
		"Restarting (NoCapacity)", "Submitting (Launching)", "Succeeded (Completed)",
	}
	if !slices.Equal(steps, want) {
		t.Errorf("the history is %v, want %v", steps, want)
	}
	harness.Contains(t, harness.Story(record), "sending attempt 1 to gke",
		"not running on gke within 15m: no node can take the pod yet", "pool=fast; trying batch",
		"sending attempt 2 to batch")
}
