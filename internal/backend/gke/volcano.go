package gke

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/chutejobs/chute/internal/job"
)

const (
	volcanoScheduler       = "volcano"
	volcanoGroup           = "scheduling.volcano.sh"
	volcanoVersion         = "v1beta1"
	volcanoAPI             = volcanoGroup + "/" + volcanoVersion
	podGroupAnnotation     = "scheduling.k8s.io/group-name"
	volcanoQueueAnnotation = volcanoGroup + "/queue-name"
)

var podGroupResource = schema.GroupVersionResource{Group: volcanoGroup, Version: volcanoVersion, Resource: "podgroups"}

// PodGroup is the part of Volcano's kind of that name that Chute sets.
type PodGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              PodGroupSpec `json:"spec"`
}

// PodGroupSpec says how many pods must fit before any is scheduled.
type PodGroupSpec struct {
	MinMember int    `json:"minMember"`
	Queue     string `json:"queue,omitempty"`
}

// isGang is false if a node class puts its pods in a PodGroup of the operator's own.
func isGang(run job.Run) bool {
	return TargetOf(run.Target).SchedulerName == volcanoScheduler && run.Spec.IsGroup() &&
		!slices.ContainsFunc(run.Machines, func(m job.Machine) bool { return PodOf(m).Annotations[podGroupAnnotation] != "" })
}

func buildPodGroup(run job.Run, installation string) *PodGroup {
	group := &PodGroup{
		TypeMeta: metav1.TypeMeta{APIVersion: volcanoAPI, Kind: "PodGroup"},
		ObjectMeta: metav1.ObjectMeta{
			Name: run.Attempt.BackendName, Namespace: TargetOf(run.Target).Namespace, Labels: labels(run, installation),
		},
		// Volcano reads this annotation only for the groups that it makes itself.
		Spec: PodGroupSpec{Queue: PodOf(run.Machines[0]).Annotations[volcanoQueueAnnotation]},
	}
	for _, role := range run.Spec.Roles {
		group.Spec.MinMember += role.Replicas
	}
	return group
}

// takesPodGroup reports whether the cluster has the kind, and lets Chute create one.
// It must be known before the Jobs exist, since a pod waits for ever for a group that it names.
func (c *connection) takesPodGroup(ctx context.Context, group *PodGroup) (bool, error) {
	if group == nil {
		return false, nil
	}
	switch err := c.createPodGroup(ctx, group, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return false, nil
	default:
		return err == nil, err
	}
}

// createPodGroup is safe to repeat.
func (c *connection) createPodGroup(ctx context.Context, group *PodGroup, options metav1.CreateOptions) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(group)
	if err != nil {
		return err
	}
	_, err = c.podGroups.Create(ctx, &unstructured.Unstructured{Object: fields}, options)
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the PodGroup: %w", err)
	}
	return nil
}

// hasVolcano is false if the cluster does not answer.
func (c *connection) hasVolcano(ctx context.Context) bool {
	_, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, volcanoAPI)
	return err == nil
}
