package gke

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/backend/gke/nodefit"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/job/quota"
	"github.com/chutejobs/chute/internal/spec/config"
)

// Room is one snapshot of a cluster's nodes.
type Room struct {
	*nodefit.Cluster
	// scheduled counts Chute's pods that have a node.
	scheduled map[replicaSet]int
}

type replicaSet struct{ attempt, role string }

// Survey implements backend.Surveyor.
func (b *Backend) Survey(ctx context.Context, target job.Target) (backend.Room, error) {
	room, err := b.ReadNodes(ctx, TargetOf(target).Cluster)
	if err != nil {
		return nil, err
	}
	return room, nil
}

// Nodes implements backend.Surveyor.
func (b *Backend) Nodes(ctx context.Context, target config.Target) ([]quota.Node, error) {
	settings := target.Settings.(*Config)
	room, err := b.ReadNodes(ctx, settings.address())
	if err != nil {
		return nil, err
	}
	return room.Nodes(settings.SchedulerName), nil
}

// ReadNodes reads the nodes, and the pods of every namespace that have not finished.
func (b *Backend) ReadNodes(ctx context.Context, address Cluster) (*Room, error) {
	c, err := b.connect(ctx, address)
	if err != nil {
		return nil, err
	}
	var (
		nodes []corev1.Node
		pods  []corev1.Pod
	)
	err = listEach(ctx, c.nodes, metav1.ListOptions{}, func(node *corev1.Node) { nodes = append(nodes, *node) })
	if err == nil {
		unfinished := metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
		err = listEach(ctx, c.allPods, unfinished, func(pod *corev1.Pod) { pods = append(pods, *pod) })
	}
	switch {
	case apierrors.IsForbidden(err):
		return nil, errors.New("listing nodes and pods is not allowed; " +
			"bind the ClusterRole chute-capacity (infra/gke/rbac.yaml) to this account")
	case err != nil:
		return nil, fmt.Errorf("list the nodes and their pods: %w", err)
	}
	room := &Room{Cluster: nodefit.New(nodes, pods), scheduled: map[replicaSet]int{}}
	for i := range pods {
		if pod := &pods[i]; pod.Labels[attemptLabel] != "" && hasNode(pod) {
			room.scheduled[replicaSet{pod.Labels[attemptLabel], pod.Labels[roleLabel]}]++
		}
	}
	return room, nil
}

func hasNode(pod *corev1.Pod) bool {
	node, stage := nodefit.NodeAndStage(pod)
	return node != "" && stage != job.StageReleasing
}

// Expect counts those of an attempt's pods that have no node yet.
func (r *Room) Expect(run job.Run) {
	for _, replicas := range r.missing(run) {
		r.Cluster.Expect(replicas)
	}
}

// Reserve counts all of an attempt's pods if they all fit, and reports whether they do.
func (r *Room) Reserve(run job.Run) bool { return r.Cluster.Reserve(r.missing(run)...) }

func (r *Room) missing(run job.Run) (all []nodefit.Replicas) {
	for i, role := range run.Spec.Roles {
		count := run.Spec.AtOnce(i, run.Indexes.Len()) - r.scheduled[replicaSet{run.Attempt.BackendName, role.Name}]
		all = append(all, nodefit.Replicas{Pod: asScheduled(podTemplate(run, i)), Count: count})
	}
	return all
}
