package gke

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
)

// Cache follows the live attempts in one namespace through watches.
type Cache struct {
	changed func(attempt string)
	// jobs and pods are indexed by attempt.
	jobs *informer[*jobState]
	pods *informer[*podState]
	// events are indexed by the UID of their subject, which may not have been seen yet.
	events *informer[*eventState]
	// listed is set once both Jobs and pods have been listed. Either alone would mislead.
	listed atomic.Bool
}

// Watch implements backend.Watcher.
func (b *Backend) Watch(ctx context.Context, target job.Target, changed func(attempt string)) (backend.Cache, func(), error) {
	conn, err := b.connect(ctx, TargetOf(target).Cluster)
	if err != nil {
		return nil, nil, err
	}
	ourPods := metav1.ListOptions{LabelSelector: installationLabel + "=" + b.installation}
	liveJobs := metav1.ListOptions{LabelSelector: ourPods.LabelSelector + "," + liveLabel}
	events := metav1.ListOptions{FieldSelector: explanatoryEvents}

	c := &Cache{changed: changed}
	c.jobs = newInformer(listWatch(conn.jobs, liveJobs), new(batchv1.Job), readJob, c.jobChanged)
	c.pods = newInformer(listWatch(conn.pods, ourPods), new(corev1.Pod), readPod, c.podChanged)
	c.events = newInformer(listWatch(conn.events, events), new(corev1.Event), readEvent, c.eventChanged)

	var running sync.WaitGroup
	running.Go(func() { c.jobs.RunWithContext(ctx) })
	running.Go(func() { c.pods.RunWithContext(ctx) })
	running.Go(func() { c.events.RunWithContext(ctx) })
	running.Go(func() { c.announceOnceListed(ctx) })
	return c, running.Wait, nil
}

func (c *Cache) announceOnceListed(ctx context.Context) {
	if !c.jobs.awaitList(ctx) || !c.pods.awaitList(ctx) {
		return
	}
	c.listed.Store(true)
	for _, attempt := range c.jobs.indexKeys() {
		c.announce(attempt)
	}
}

// announce skips an attempt without Jobs, since the pods of a released one stay for a while.
func (c *Cache) announce(attempt string) {
	if c.Listed() && len(c.jobs.under(attempt)) > 0 {
		c.changed(attempt)
	}
}

func (c *Cache) jobChanged(state *jobState, deleted bool) {
	// A released Job leaves the watch as a deleted one does. Only one that had not ended matters.
	if deleted && c.Listed() && !c.snapshot(state.attempt).view(state).ended() {
		c.changed(state.attempt)
		return
	}
	c.announce(state.attempt)
}

func (c *Cache) podChanged(state *podState, _ bool) { c.announce(state.attempt) }

func (c *Cache) eventChanged(state *eventState, _ bool) {
	if state.wait.Reason == "" {
		return
	}
	if owner, found := c.jobs.get(state.subject.name); found && owner.uid == state.subject.uid {
		c.announce(owner.attempt)
	}
	if owner, found := c.pods.get(state.subject.name); found && owner.uid == state.subject.uid {
		c.announce(owner.attempt)
	}
}

// snapshot returns an attempt's Jobs and pods, without their events.
func (c *Cache) snapshot(attempt string) snapshot {
	return snapshot{jobs: c.jobs.under(attempt), pods: c.pods.under(attempt)}
}

// Observe reports an attempt, if the cache has all of its Jobs. An absence proves nothing here.
func (c *Cache) Observe(run job.Run) (job.Observation, bool) {
	// The cache does not know whether a group's Service exists, which matters until the launch is recorded.
	mayLackService := run.Spec.IsGroup() && run.Attempt.BackendUID == ""
	if !c.Listed() || mayLackService {
		return job.Observation{}, false
	}
	s := c.snapshot(run.Attempt.BackendName)
	if len(s.jobs) < len(run.Spec.Roles) || s.mayBeOutOfStep() {
		return job.Observation{}, false
	}
	for _, j := range s.jobs {
		s.events = append(s.events, c.events.under(string(j.uid))...)
	}
	for _, pod := range s.pods {
		s.events = append(s.events, c.events.under(string(pod.uid))...)
	}
	return describe(run, s), true
}

// mayBeOutOfStep reports whether it matters that the watch of Jobs or that of pods may be ahead of the other.
// A failed Job may be ahead of the pod that says why, and a complete one ahead of a pod that ran out of
// memory and yet exited with 0. A pod's deletion may be ahead of the suspension that caused it.
func (s snapshot) mayBeOutOfStep() bool {
	anyDeleted := slices.ContainsFunc(s.pods, func(pod *podState) bool { return pod.deleted })
	return slices.ContainsFunc(s.jobs, func(j *jobState) bool {
		return j.failure.Reason != "" || j.complete && s.view(j).busy || anyDeleted && j.wasEverSuspended()
	})
}

// Listed implements backend.Cache.
func (c *Cache) Listed() bool { return c.listed.Load() }

// Live implements backend.Cache.
func (c *Cache) Live() (attempt string, found bool) {
	for _, name := range c.jobs.indexKeys() {
		s := c.snapshot(name)
		if slices.ContainsFunc(s.jobs, func(j *jobState) bool { return !s.view(j).ended() }) {
			return name, true
		}
	}
	return "", false
}
