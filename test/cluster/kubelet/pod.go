package kubelet

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Why a pod's containers are killed.
var (
	errDeleted  = errors.New("the pod was deleted")
	errDeadline = errors.New("the pod passed its deadline")
	errShutdown = errors.New("the node shut down")
)

// A pod is followed from its binding until it is removed, so that its logs outlive its containers.
type pod struct {
	kubelet *Kubelet
	// object is the pod as first seen. It is never changed.
	object     *corev1.Pod
	containers []*container
	startTime  metav1.Time

	// exists ends when the pod is gone from the API server, or the kubelet closes.
	exists  context.Context
	abandon context.CancelFunc
	// wanted ends when the pod's deletion is requested.
	wanted          context.Context
	requestDeletion func()
	// allowed ends when the containers must die, and its cause says why.
	allowed context.Context
	kill    context.CancelCauseFunc
	// finished is closed once the final phase is written.
	finished chan struct{}

	// reporting orders the writes of the status, and guards latest.
	reporting sync.Mutex
	latest    *corev1.Pod
}

func newPod(ctx context.Context, k *Kubelet, object *corev1.Pod) *pod {
	p := &pod{kubelet: k, object: object, latest: object, startTime: metav1.Now(), finished: make(chan struct{})}
	p.exists, p.abandon = context.WithCancel(ctx)
	wanted, unwant := context.WithCancelCause(p.exists)
	p.wanted, p.requestDeletion = wanted, func() { unwant(errDeleted) }
	p.allowed, p.kill = context.WithCancelCause(wanted)
	for _, spec := range object.Spec.Containers {
		p.containers = append(p.containers, newContainer(p, spec))
	}
	return p
}

func (p *pod) live() {
	if !hasEnded(p.object.Status.Phase) {
		p.run()
	}
	close(p.finished)
	<-p.wanted.Done()
	now := metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)),
		Preconditions:      metav1.NewUIDPreconditions(string(p.object.UID)),
	}
	p.persist("remove", func() error {
		return p.kubelet.opts.Core.Pods(p.object.Namespace).Delete(p.exists, p.object.Name, now)
	})
}

func (p *pod) run() {
	if seconds := p.object.Spec.ActiveDeadlineSeconds; seconds != nil {
		deadline := time.AfterFunc(time.Duration(*seconds)*time.Second, func() { p.kill(errDeadline) })
		defer deadline.Stop()
	}
	var buckets map[string]bucketVolume
	if !p.kubelet.opts.Instant {
		p.reportProgress()
		p.awaitDisks()
		buckets = p.awaitBuckets()
	}
	var containers sync.WaitGroup
	for _, c := range p.containers {
		containers.Go(func() { c.live(buckets) })
	}
	containers.Wait()
	p.reportEnd()
}

// retryUntilKilled repeats a step of the pod's start until it works, and reports
// each new way in which it fails. It returns whether the step worked.
func (p *pod) retryUntilKilled(step func() error, report func(error)) bool {
	for reported := ""; p.allowed.Err() == nil; pause(p.allowed, 500*time.Millisecond) {
		err := step()
		if err == nil {
			return true
		}
		if err.Error() != reported && p.allowed.Err() == nil {
			reported = err.Error()
			report(err)
		}
	}
	return false
}

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func hasEnded(phase corev1.PodPhase) bool {
	return phase == corev1.PodSucceeded || phase == corev1.PodFailed
}
