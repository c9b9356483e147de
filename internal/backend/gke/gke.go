// Package gke runs attempts on Kubernetes: one Job for each role, a headless
// Service if replicas must find each other, and a PodGroup if Volcano schedules them.
package gke

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
)

// KeepFinished is how long a Job and its pods stay after their result is recorded.
const KeepFinished = 10 * time.Minute

// Backend is every cluster of one installation.
type Backend struct {
	installation string
	google       Google

	mu          sync.Mutex
	connections map[Cluster]*connection
	clusters    map[string]knownPools
	// notGone has, by cluster name, the last time that the GKE API was asked and did not report the cluster as gone.
	notGone map[string]time.Time
}

// New returns a backend that connects to each cluster on first use.
func New(installation string, google Google) *Backend {
	return &Backend{
		installation: installation, google: google,
		connections: map[Cluster]*connection{}, clusters: map[string]knownPools{}, notGone: map[string]time.Time{},
	}
}

// Launch creates those of the attempt's objects that an earlier call has not.
func (b *Backend) Launch(ctx context.Context, run job.Run) (job.Observation, error) {
	conn, err := b.connect(ctx, TargetOf(run.Target).Cluster)
	if err == nil {
		err = b.checkPools(ctx, conn.gkeName, run)
	}
	if err != nil {
		return job.Observation{}, notSent(err)
	}
	var sent delivery
	seen, err := b.create(sent.trace(ctx), conn, run)
	if err == nil {
		return seen, nil
	}
	// A refusal ends the attempt at once, so a call that may have been applied is left to Observe.
	err = sent.mark(err)
	if errors.Is(err, job.ErrNotSent) && b.isGone(ctx, TargetOf(run.Target).Cluster, err) {
		err = noCluster(TargetOf(run.Target).Name)
	}
	return job.Observation{}, err
}

func (b *Backend) create(ctx context.Context, conn *connection, run job.Run) (job.Observation, error) {
	var (
		objects = Build(run, b.installation)
		made    snapshot
		adopted bool
	)
	asGang, err := conn.takesPodGroup(ctx, objects.PodGroup)
	if err != nil {
		return job.Observation{}, createError(err, run, false)
	}
	for _, object := range objects.Jobs {
		if objects.PodGroup != nil && !asGang {
			delete(object.Spec.Template.Annotations, podGroupAnnotation)
		}
		created, err := conn.jobs.Create(ctx, object, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			adopted = true
			created, err = b.adopt(ctx, conn, run, object.Name)
		}
		if err != nil {
			return job.Observation{}, createError(err, run, len(made.jobs) > 0)
		}
		// If an earlier call created this Job with or without a PodGroup, the other roles follow it.
		asGang = objects.PodGroup != nil && created.Spec.Template.Annotations[podGroupAnnotation] != ""
		made.jobs = append(made.jobs, readJob(created))
	}
	if !asGang {
		objects.PodGroup = nil
	}
	if err := createDependents(ctx, conn, objects, made.jobs[0].meta); err != nil {
		return job.Observation{}, createError(err, run, true)
	}
	if adopted {
		return b.observe(ctx, run)
	}
	return describe(run, made), nil
}

// createDependents creates the objects that Kubernetes deletes with their owner.
// The Service is last, so its existence proves that the launch is complete.
func createDependents(ctx context.Context, conn *connection, objects Objects, owner meta) error {
	owners := []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: owner.name, UID: owner.uid}}
	if group := objects.PodGroup; group != nil {
		group.OwnerReferences = owners
		if err := conn.createPodGroup(ctx, group, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if service := objects.Service; service != nil {
		service.OwnerReferences = owners
		if _, err := conn.services.Create(ctx, service, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
			return err
		}
	}
	return nil
}

func (b *Backend) adopt(ctx context.Context, conn *connection, run job.Run, name string) (*batchv1.Job, error) {
	found, err := conn.jobs.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		// The cause is not wrapped: it must not be read as a refusal of the create call.
		return nil, errors.New("read the Job that already exists: " + err.Error())
	}
	if !b.owns(run, found) {
		return nil, refuse("the Job " + name + " exists, and is not Chute's")
	}
	return found, nil
}

func (b *Backend) owns(run job.Run, found *batchv1.Job) bool {
	return found.Labels[attemptLabel] == run.Attempt.BackendName && found.Labels[installationLabel] == b.installation
}

// quotaText is how a ResourceQuota refuses. The word alone may be part of a name.
var quotaText = regexp.MustCompile(`exceeded quota: |status unknown for quota: `)

// createError separates refusals from temporary errors, such as a full quota, a conflict or throttling.
func createError(err error, run job.Run, partial bool) error {
	namespace := TargetOf(run.Target).Namespace
	makeNamespace := "`kubectl create namespace " + namespace + "`"
	refusal, refused := errors.AsType[*job.Refusal](err)
	switch {
	case refused:
	case apierrors.IsForbidden(err) && quotaText.MatchString(err.Error()):
		return fmt.Errorf("create the Job: %w", err)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource"):
		bind := "`kubectl create rolebinding chute -n " + namespace + " --role chute-dispatcher --user USER`"
		refusal = refuse(fmt.Sprintf("%v; bind the Role chute-dispatcher (infra/gke/rbac.yaml) to that user with %s, "+
			"after %s if it is missing", err, bind, makeNamespace))
	case apierrors.IsNotFound(err):
		refusal = refuse(fmt.Sprintf("%v; make it with %s", err, makeNamespace))
	case apierrors.IsForbidden(err),
		apierrors.IsInvalid(err),
		apierrors.IsBadRequest(err),
		apierrors.IsRequestEntityTooLargeError(err):
		refusal = refuse(err.Error())
	default:
		return fmt.Errorf("create the Job: %w", err)
	}
	refusal.Partial = partial
	return refusal
}

// Observe reads the attempt's objects from the API server, not from a cache.
// They are absent if their cluster no longer exists.
func (b *Backend) Observe(ctx context.Context, run job.Run) (job.Observation, error) {
	seen, err := b.observe(ctx, run)
	if b.isGone(ctx, TargetOf(run.Target).Cluster, err) {
		return job.Observation{Phase: job.PhaseAbsent}, nil
	}
	return seen, err
}

func (b *Backend) observe(ctx context.Context, run job.Run) (job.Observation, error) {
	conn, s, err := b.findJobs(ctx, run)
	if err != nil || len(s.jobs) == 0 {
		return job.Observation{Phase: job.PhaseAbsent}, err
	}
	if s.pods, err = b.findPods(ctx, conn, run); err != nil {
		return job.Observation{}, err
	}
	if run.Spec.IsGroup() {
		_, err := conn.services.Get(ctx, run.Attempt.BackendName, metav1.GetOptions{})
		s.lacksService = apierrors.IsNotFound(err)
		if err != nil && !s.lacksService {
			return job.Observation{}, fmt.Errorf("read the Service: %w", err)
		}
	}
	if seen := describe(run, s); seen.Phase != job.PhasePending && seen.Wait.Reason == "" {
		return seen, nil
	}
	s.events = findEvents(ctx, conn, s)
	return describe(run, s), nil
}

func (b *Backend) findJobs(ctx context.Context, run job.Run) (conn *connection, s snapshot, err error) {
	if conn, err = b.connect(ctx, TargetOf(run.Target).Cluster); err != nil {
		return nil, s, err
	}
	for _, name := range JobNames(run) {
		found, err := conn.jobs.Get(ctx, name, metav1.GetOptions{})
		switch {
		case err == nil && b.owns(run, found):
			s.jobs = append(s.jobs, readJob(found))
		case err != nil && !apierrors.IsNotFound(err):
			return nil, s, fmt.Errorf("read the Job: %w", err)
		}
	}
	return conn, s, nil
}

func (b *Backend) findPods(ctx context.Context, conn *connection, run job.Run) (pods []*podState, err error) {
	selection := metav1.ListOptions{
		LabelSelector: installationLabel + "=" + b.installation + "," + attemptLabel + "=" + run.Attempt.BackendName,
	}
	err = listEach(ctx, conn.pods, selection, func(pod *corev1.Pod) { pods = append(pods, readPod(pod)) })
	if err != nil {
		return nil, fmt.Errorf("list the pods: %w", err)
	}
	return pods, nil
}

// findEvents reads those of each Job and of its first waiting pod. They only explain, so a failure is no error.
func findEvents(ctx context.Context, conn *connection, s snapshot) (events []*eventState) {
	for _, j := range s.jobs {
		subjects := []meta{j.meta}
		if i := slices.IndexFunc(s.pods, func(p *podState) bool { return p.job == j.name && p.isWaiting() }); i >= 0 {
			subjects = append(subjects, s.pods[i].meta)
		}
		for _, subject := range subjects {
			selection := metav1.ListOptions{FieldSelector: "involvedObject.uid=" + string(subject.uid) + "," + explanatoryEvents}
			_ = listEach(ctx, conn.events, selection, func(event *corev1.Event) {
				events = append(events, readEvent(event))
			})
		}
	}
	return events
}

// Stop gives the Jobs a deadline that has passed, on which Kubernetes removes
// their pods. Deleting them would free their names for a late create call.
func (b *Backend) Stop(ctx context.Context, run job.Run) error {
	conn, s, err := b.findJobs(ctx, run)
	errs := []error{err}
	for _, j := range s.jobs {
		// If someone else's deadline is ending the Job, keep that deadline: it is the evidence of why it ended.
		if !j.stopped && !j.complete && !j.failed && j.failure.Reason != api.ReasonTimeout {
			errs = append(errs, patch(ctx, conn, j.name, stopPatch(j)))
		}
	}
	return b.unlessGone(ctx, run, errors.Join(errs...))
}

// stopPatch also resumes a Job that a queue manages, since no deadline passes while it is suspended.
// Without parallelism it starts no pod, however often the queue suspends and admits it again.
func stopPatch(j *jobState) string {
	if j.wasEverSuspended() {
		return fmt.Sprintf(`{"spec":{"activeDeadlineSeconds":%d,"parallelism":0,"suspend":false}}`, stopDeadline)
	}
	return fmt.Sprintf(`{"spec":{"activeDeadlineSeconds":%d}}`, stopDeadline)
}

// Release hands the Jobs to Kubernetes' clean-up. Until now they have no TTL, so no result is deleted unread.
func (b *Backend) Release(ctx context.Context, run job.Run) error {
	conn, err := b.connect(ctx, TargetOf(run.Target).Cluster)
	if err != nil {
		return b.unlessGone(ctx, run, err)
	}
	// The TTL counts from the Job's end.
	ttl := KeepFinished
	if ended := run.Attempt.FinishedAt; !ended.IsZero() {
		ttl += max(time.Since(ended), 0)
	}
	// Clearing managedFields spares the API server from tracking them, in this write and in the Job controller's later ones.
	const format = `{"metadata":{"labels":{%q:null},"managedFields":[{}]},"spec":{"ttlSecondsAfterFinished":%d}}`
	release := fmt.Sprintf(format, liveLabel, int64(ttl.Seconds()))
	var errs []error
	for _, name := range JobNames(run) {
		errs = append(errs, patch(ctx, conn, name, release))
	}
	return b.unlessGone(ctx, run, errors.Join(errs...))
}

func patch(ctx context.Context, conn *connection, name, change string) error {
	_, err := conn.jobs.Patch(ctx, name, types.MergePatchType, []byte(change), metav1.PatchOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("change the Job %s: %w", name, err)
	}
	return nil
}
