package cluster_test

import (
	"fmt"
	"os"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestMain(m *testing.M) { os.Exit(cluster.Main(m)) }

func TestAJobRunsAndExpandsVariablesAsTheKubeletDoes(t *testing.T) {
	t.Parallel()
	c, ctx := cluster.Shared(t), t.Context()
	namespace := c.Join(t).Namespace
	_, err := c.Batch.Jobs(namespace).Create(ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: "echo"},
		Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{
				{
					Name:    "main",
					Image:   "alpine",
					Command: []string{"echo", "$(A) $$(A) $(B)"},
					Env:     []corev1.EnvVar{{Name: "A", Value: "a"}},
				},
			},
		}}},
	}, metav1.CreateOptions{})
	expect.NoError(t, err)
	harness.Eventually(t, func() error {
		found, err := c.Batch.Jobs(namespace).Get(ctx, "echo", metav1.GetOptions{})
		if err == nil && found.Status.CompletionTime == nil {
			err = fmt.Errorf("not complete: %+v", found.Status)
		}
		return err
	})
	pods, err := c.Core.Pods(namespace).List(ctx, metav1.ListOptions{})
	expect.NoError(t, err)
	log, err := c.Core.Pods(namespace).GetLogs(pods.Items[0].Name, &corev1.PodLogOptions{}).DoRaw(ctx)
	if want := "a $(A) $(B)\n"; string(log) != want {
		t.Errorf("the log is %q (%v), want %q", log, err, want)
	}
}

func TestANamespaceHoldsItsIdentityAndPodsToTheirLimits(t *testing.T) {
	t.Parallel()
	c, ctx := cluster.Shared(t), t.Context()
	access := c.Join(t)
	core, err := coreclient.NewForConfig(access.Config())
	expect.NoError(t, err)
	if _, err := core.Secrets(access.Namespace).List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("list secrets: %v, want a 403", err)
	}
	_, err = c.Core.Pods(access.Namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "host"},
		Spec:       corev1.PodSpec{HostPID: true, Containers: []corev1.Container{{Name: "main", Image: "alpine"}}},
	}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	harness.Contains(t, fmt.Sprint(err), `violates PodSecurity "baseline`)
}
