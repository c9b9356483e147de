package gke

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	batchclient "k8s.io/client-go/kubernetes/typed/batch/v1"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/test/cluster"
	"github.com/chutejobs/chute/test/expect"
	"github.com/chutejobs/chute/test/harness"
)

func TestTheAPIServerAcceptsEveryExample(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	config := harness.WriteFile(t, "chute.yaml", "targets:\n"+s.access.Target("gke"))
	client, err := batchclient.NewForConfig(s.access.Config())
	expect.NoError(t, err)
	files, err := filepath.Glob("../../examples/*/*.job.yaml")
	if err != nil || len(files) < 5 {
		t.Fatalf("found only %v (%v)", files, err)
	}
	for _, file := range files {
		out := harness.Command(t, nil, "plan", file, "--config", config, "-o", "json")
		if out.Code != 0 {
			t.Errorf("%s: %s", file, out.Stderr)
			continue
		}
		for _, raw := range harness.Decode[struct{ Objects []json.RawMessage }](t, out.Stdout).Objects {
			object := harness.Decode[struct {
				Kind string
				Spec struct{ Template corev1.PodTemplateSpec }
			}](t, string(raw))
			collection := map[string]string{"Job": "/apis/batch/v1/namespaces/%s/jobs", "Service": "/api/v1/namespaces/%s/services"}[object.Kind]
			err := client.RESTClient().
				Post().
				AbsPath(fmt.Sprintf(collection, s.access.Namespace)).
				Param("dryRun", "All").
				Param("fieldValidation", "Strict").
				SetHeader("Content-Type", "application/json").
				Body([]byte(raw)).
				Do(t.Context()).
				Error()
			// Pod Security checks only pods, and the Job controller would make them.
			if template := object.Spec.Template; err == nil && object.Kind == "Job" {
				template.Name = "probe"
				_, err = s.cluster.Core.Pods(s.access.Namespace).
					Create(t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec},
						metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			}
			if err != nil {
				t.Errorf("%s: the %s is refused: %v", file, object.Kind, err)
			}
		}
	}
}

func TestJobsLandOnTheNodesThatTheyAskFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	expect.NoError(t, s.cluster.AddAcceleratorNodes(t.Context()))
	expect.NoError(t, s.cluster.AddNode(t.Context(), cluster.Node{
		Name:        "big",
		Labels:      map[string]string{"class": "big"},
		Taints:      []corev1.Taint{{Key: "big", Effect: corev1.TaintEffectNoSchedule}},
		Allocatable: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("500Gi")},
	}))
	s.startWith("targets:\n" + s.access.Target(
		"gke",
		"nodeClasses: [{name: any, max: {memory: 64Gi}}, {name: big, nodeSelector: {class: big}, tolerations: [{key: big, operator: Exists}]}]",
	))
	cases := []struct {
		resources string
		nodes     []string
		log       []string
		id        string
	}{
		{resources: "{size: small-gpu}", nodes: []string{"l4"}, log: []string{"cuda,cpu"}},
		{resources: "{accelerator: l4x2, spot: true}", nodes: []string{"l4-spot"}, log: []string{"cuda,cpu"}},
		{resources: "{memory: 100Gi}", nodes: []string{"big"}},
		{
			resources: "{accelerator: v5e-16}", nodes: []string{"v5e-16-0", "v5e-16-1", "v5e-16-2", "v5e-16-3"},
			log: []string{"[worker-0] tpu,cpu 0 of 4", "[worker-3] tpu,cpu 3 of 4"},
		},
	}
	g := newGate(t)
	for i := range cases {
		cases[i].id = s.Submit(
			script(`echo "$JAX_PLATFORMS $CHUTE_NODE_RANK of $CHUTE_NODE_COUNT"; `+g.wait()) + "resources: " + cases[i].resources,
		)
	}
	for _, tc := range cases {
		s.awaitRunning(tc.id)
	}
	g.open()
	for _, tc := range cases {
		expectAttempts(t, s.awaitSuccess(tc.id), api.ReasonCompleted)
		var nodes []string
		for _, pod := range s.pods(tc.id) {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		slices.Sort(nodes)
		if !slices.Equal(nodes, tc.nodes) {
			t.Errorf("%s ran on %v, want %v", tc.resources, nodes, tc.nodes)
		}
		harness.Contains(t, s.Run("logs", tc.id), tc.log...)
	}
}
