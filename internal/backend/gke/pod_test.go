package gke

import "testing"

func TestTheAutoscalerMayEvictOnlyWhereItMustOrIsAllowed(t *testing.T) {
	t.Parallel()
	for fields, want := range map[string]string{
		"":                        "false",
		"array: {count: 2}":       "false",
		"resources: {spot: true}": "",
		"gke: {nodeSelector: {cloud.google.com/gke-spot: 'true'}}":    "",
		"gke: {nodeSelector: {cloud.google.com/compute-class: gpus}}": "",
	} {
		if got := podTemplate(runOf(t, fields), 0).Annotations[safeToEvictAnnotation]; got != want {
			t.Errorf("%s: safe-to-evict is %q, want %q", fields, got, want)
		}
	}
	run := runOf(t, "")
	PodOf(run.Machines[0]).Annotations = map[string]string{safeToEvictAnnotation: "true"}
	if got := podTemplate(run, 0).Annotations[safeToEvictAnnotation]; got != "true" {
		t.Errorf("a node class's own value became %q", got)
	}
}

func TestTheFitUsesTheSidecarsOwnAnnotations(t *testing.T) {
	t.Parallel()
	run := runOf(t, "inputs: {IN: gs://data/a}")
	PodOf(run.Machines[0]).Annotations = map[string]string{"gke-gcsfuse/cpu-request": "2", "gke-gcsfuse/memory-limit": "1Gi"}
	sidecar := asScheduled(podTemplate(run, 0)).Spec.InitContainers[0]
	expectYAML(t, sidecar.Resources.Requests, "{cpu: 2, memory: 1Gi, ephemeral-storage: 5Gi}")
}
