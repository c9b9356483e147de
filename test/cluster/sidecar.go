package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/test/cluster/kubelet"
)

const (
	meshPatch = `[{"op": "add", "path": "/spec/containers/0",
		"value": {"name": "sidecar", "image": "` + kubelet.ImageNeverExits + `"}}]`
	// fusePatch has the defaults of a Standard cluster, which sets no limits.
	fusePatch = `[{"op": "add", "path": "/spec/initContainers", "value": [{
		"name": "gke-gcsfuse-sidecar", "image": "gcs-fuse-csi-driver-sidecar-mounter", "restartPolicy": "Always",
		"resources": {"requests": {"cpu": "250m", "memory": "256Mi", "ephemeral-storage": "5Gi"}}}]}]`
	fuseAnnotation = "gke-gcsfuse/volumes"
)

// InjectSidecar does what a service mesh does: from now on, each new pod in
// the namespace gets another container, listed first, that never exits.
func (c *Cluster) InjectSidecar(ctx context.Context, namespace string) error {
	webhook := c.podWebhook("mesh")
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
	return c.register(ctx, "sidecar-"+namespace, webhook, metav1.ObjectMeta{Namespace: namespace})
}

// injectFUSESidecar does what GKE's driver does to each pod that mounts a bucket. The sidecar only takes up room.
func (c *Cluster) injectFUSESidecar(ctx context.Context) error {
	webhook := c.podWebhook("fuse")
	webhook.MatchConditions = []registrationv1.MatchCondition{{
		Name: "mounts", Expression: `object.metadata.?annotations[?"` + fuseAnnotation + `"].orValue("") == "true"`,
	}}
	probe := metav1.ObjectMeta{Namespace: identityNamespace, Annotations: map[string]string{fuseAnnotation: "true"}}
	return c.register(ctx, "fuse", webhook, probe)
}

func (c *Cluster) podWebhook(name string) registrationv1.MutatingWebhook {
	return registrationv1.MutatingWebhook{
		Name:         name + ".chute.test",
		ClientConfig: registrationv1.WebhookClientConfig{URL: new(c.webhookURL + "/" + name), CABundle: c.certificate.pem},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
		SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
	}
}

// register returns once a pod like the probe gets another container.
func (c *Cluster) register(
	ctx context.Context, name string, webhook registrationv1.MutatingWebhook, probe metav1.ObjectMeta,
) error {
	_, err := c.admission.MutatingWebhookConfigurations().Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []registrationv1.MutatingWebhook{webhook},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("register the webhook %s: %w", name, err)
	}
	probe.GenerateName = "probe-"
	pod := &corev1.Pod{ObjectMeta: probe, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}}}
	return await(ctx, "the webhook "+name, func(ctx context.Context) error {
		made, err := c.Core.Pods(probe.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && len(made.Spec.Containers)+len(made.Spec.InitContainers) == 1 {
			return errors.New("a new pod gets no sidecar")
		}
		return err
	})
}

func (c *Cluster) startWebhooks(ctx context.Context) error {
	listener, err := loopback.Listen()
	if err != nil {
		return err
	}
	routes := http.NewServeMux()
	routes.Handle("POST /mesh", patchPod(meshPatch))
	routes.Handle("POST /fuse", patchPod(fusePatch))
	server := &http.Server{Handler: routes}
	go func() { _ = server.Serve(tls.NewListener(listener, c.certificate.serverTLS())) }()
	c.webhookURL = "https://" + listener.Addr().String()
	c.onClose(server.Close)
	return c.injectFUSESidecar(ctx)
}

func patchPod(patch string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "not an admission review", http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		response := &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, Patch: []byte(patch), PatchType: new(admissionv1.PatchTypeJSONPatch),
		}
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
	}
}
