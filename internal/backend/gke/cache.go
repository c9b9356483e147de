package gke

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/internal/backend"
	"github.com/chutejobs/chute/internal/job"
)

// Cache follows the live attempts in one namespace through watches.
type Cache struct {
	changed func(attempt string)

	mu       sync.Mutex
	attempts map[string]*cachedAttempt
	// owners gives the attempt of each Job and pod.
	owners map[types.UID]string
	// events are kept by subject, which may not have been seen yet.
	events map[types.UID]map[string]*eventState
	// synced counts the kinds that have been listed.
	synced map[string]bool
}

type cachedAttempt struct {
	jobs map[string]*jobState
	pods map[string]*podState
}

// Watch starts a mirror that lasts until ctx ends, and wait returns once it has
// stopped. changed gets an attempt's backend name whenever something that
// bears on it has changed; it must not block.
func (b *Backend) Watch(ctx context.Context, target job.Target, changed func(attempt string)) (backend.Cache, func(), error) {
	conn, err := b.connect(ctx, TargetOf(target).Cluster)
	if err != nil {
		return nil, nil, err
	}
	m := &Cache{
		changed: changed, attempts: map[string]*cachedAttempt{}, owners: map[types.UID]string{},
		events: map[types.UID]map[string]*eventState{}, synced: map[string]bool{},
	}
	ours := installationLabel + "=" + b.installation
	var streams sync.WaitGroup
	streams.Go(func() {
		follow(
			ctx,
			conn.jobs,
			metav1.ListOptions{LabelSelector: ours + "," + liveLabel},
			new(batchv1.Job),
			readJob,
			m.setJob,
			func() { m.listed("jobs") },
		)
	})
	streams.Go(func() {
		follow(
			ctx,
			conn.pods,
			metav1.ListOptions{LabelSelector: ours},
			new(corev1.Pod),
			readPod,
			m.setPod,
			func() { m.listed("pods") },
		)
	})
	streams.Go(func() {
		follow(
			ctx,
			conn.events,
			metav1.ListOptions{FieldSelector: explanatoryEvents},
			new(corev1.Event),
			readEvent,
			m.setEvent,
			func() {},
		)
	})
	return m, streams.Wait, nil
}

// listed announces every attempt once both Jobs and pods are known. Either alone would mislead.
func (m *Cache) listed(kind string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.synced[kind] {
		return
	}
	m.synced[kind] = true
	for attempt := range m.attempts {
		m.announce(attempt)
	}
}

func (m *Cache) isSynced() bool { return m.synced["jobs"] && m.synced["pods"] }

func (m *Cache) announce(attempt string) {
	if a := m.attempts[attempt]; m.isSynced() && a != nil && len(a.jobs) > 0 {
		m.changed(attempt)
	}
}

func (m *Cache) setJob(state *jobState, exists bool) {
	m.update(state.meta, exists, func(a *cachedAttempt) bool {
		// A released Job leaves the watch as a deleted one does. Only one that had not ended is news.
		if !exists && m.isSynced() && !a.snapshot().view(state).ended() {
			m.changed(state.attempt)
		}
		return put(a.jobs, state.name, state, exists)
	})
}

func (m *Cache) setPod(state *podState, exists bool) {
	m.update(state.meta, exists, func(a *cachedAttempt) bool { return put(a.pods, state.name, state, exists) })
}

func (m *Cache) update(object meta, exists bool, change func(*cachedAttempt) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.attempts[object.attempt]
	if a == nil {
		a = &cachedAttempt{jobs: map[string]*jobState{}, pods: map[string]*podState{}}
		m.attempts[object.attempt] = a
	}
	put(m.owners, object.uid, object.attempt, exists)
	if change(a) {
		m.announce(object.attempt)
	}
	if len(a.jobs)+len(a.pods) == 0 {
		delete(m.attempts, object.attempt)
	}
}

func (m *Cache) setEvent(state *eventState, exists bool) {
	if state.wait.Reason == "" {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	subject := state.subject.uid
	if m.events[subject] == nil {
		m.events[subject] = map[string]*eventState{}
	}
	if put(m.events[subject], state.name, state, exists) {
		m.announce(m.owners[subject])
	}
	if len(m.events[subject]) == 0 {
		delete(m.events, subject)
	}
}

// put sets or removes an entry, and reports whether that changed anything.
func put[K comparable, V any](entries map[K]V, key K, value V, exists bool) bool {
	old, existed := entries[key]
	if exists {
		entries[key] = value
	} else {
		delete(entries, key)
	}
	return existed != exists || exists && !reflect.DeepEqual(old, value)
}

func (a *cachedAttempt) snapshot() snapshot {
	return snapshot{jobs: slices.Collect(maps.Values(a.jobs)), pods: slices.Collect(maps.Values(a.pods))}
}

// Observe reports an attempt, if the mirror has all of its Jobs. An absence proves nothing here.
func (m *Cache) Observe(run job.Run) (job.Observation, bool) {
	m.mu.Lock()
	a := m.attempts[run.Attempt.BackendName]
	if !m.isSynced() || a == nil || len(a.jobs) < len(run.Spec.Roles) {
		m.mu.Unlock()
		return job.Observation{}, false
	}
	s := a.snapshot()
	for _, j := range s.jobs {
		s.events = slices.AppendSeq(s.events, maps.Values(m.events[j.uid]))
	}
	for _, pod := range s.pods {
		s.events = slices.AppendSeq(s.events, maps.Values(m.events[pod.uid]))
	}
	m.mu.Unlock()
	// The two watches are not in step. A failed Job may be ahead of the pod that says why,
	// and a complete one ahead of a pod that ran out of memory and yet exited with 0.
	// A pod's deletion may be ahead of the suspension that caused it.
	anyDeleted := slices.ContainsFunc(s.pods, func(pod *podState) bool { return pod.deleted })
	mayBeOutOfStep := func(j *jobState) bool {
		return j.failure.Reason != "" || j.complete && s.view(j).busy || anyDeleted && j.wasEverSuspended()
	}
	if slices.ContainsFunc(s.jobs, mayBeOutOfStep) {
		return job.Observation{}, false
	}
	return describe(run, s), true
}

// Listed reports whether the mirror has seen the whole namespace. Until then, Live proves nothing.
func (m *Cache) Listed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.isSynced()
}

// Live returns one of the attempts that have not ended, if there is any.
func (m *Cache) Live() (attempt string, found bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, a := range m.attempts {
		s := a.snapshot()
		if slices.ContainsFunc(s.jobs, func(j *jobState) bool { return !s.view(j).ended() }) {
			return name, true
		}
	}
	return "", false
}
