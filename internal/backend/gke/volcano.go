package gke

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/job"
)

const (
	volcanoScheduler       = "volcano"
	volcanoGroup           = "scheduling.volcano.sh"
	volcanoAPI             = volcanoGroup + "/v1beta1"
	podGroupAnnotation     = "scheduling.k8s.io/group-name"
	volcanoQueueAnnotation = volcanoGroup + "/queue-name"
)

// PodGroup is the part of Volcano's kind of that name that Chute sets.
type PodGroup struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              PodGroupSpec `json:"spec"`
}

// PodGroupSpec says how many pods must fit before any is placed.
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
	switch err := c.createPodGroup(ctx, group, true); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
		return false, nil
	default:
		return err == nil, err
	}
}

// createPodGroup is safe to repeat.
func (c *connection) createPodGroup(ctx context.Context, group *PodGroup, dryRun bool) error {
	body, err := json.Marshal(group)
	if err != nil {
		return err
	}
	request := c.jobs.GetClient().Post().AbsPath("/apis", volcanoAPI, "namespaces", group.Namespace, "podgroups").
		SetHeader("Content-Type", "application/json").Body(body)
	if dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	if err := request.Do(ctx).Error(); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create the PodGroup: %w", err)
	}
	return nil
}

// hasVolcano is false in doubt.
func (c *connection) hasVolcano(ctx context.Context) bool {
	return c.jobs.GetClient().Get().AbsPath("/apis", volcanoAPI).Do(ctx).Error() == nil
}
