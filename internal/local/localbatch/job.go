package localbatch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/diskretry"
)

// liveJob is a job that has not ended.
type liveJob struct {
	server *Server
	spec   *batchpb.TaskGroup
	cancel context.CancelFunc
	// taskFile says which files each task needs.
	taskFile bucketcopy.TaskFile
	// arrivals counts the tasks that have reached the barrier.
	arrivals   atomic.Int64
	allArrived chan struct{}

	// filling guards sharedIsFilled.
	filling        sync.Mutex
	sharedIsFilled bool

	// mu guards the job's status, and lastFailure.
	mu          sync.Mutex
	job         *batchpb.Job
	lastFailure string
}

func hasEnded(state batchpb.JobStatus_State) bool {
	return state == batchpb.JobStatus_SUCCEEDED || state == batchpb.JobStatus_FAILED || state == batchpb.JobStatus_CANCELLED
}

// splitName returns the parts of the job's name.
func (j *liveJob) splitName() (project, region, id string) {
	parts := strings.Split(j.job.GetName(), "/")
	return parts[1], parts[3], parts[5]
}

func (j *liveJob) dir() string { return filepath.Join(j.server.workDir(), j.job.GetUid()) }

func (j *liveJob) drive(ctx context.Context) error {
	variables := j.spec.GetTaskSpec().GetEnvironment().GetVariables()
	j.taskFile = bucketcopy.ReadTaskFile(variables, j.container().GetCommands(), int(j.spec.GetTaskCount()))
	shortage, err := j.begin()
	if err != nil {
		return err
	}
	if shortage {
		<-ctx.Done()
	}
	err = j.runTasks(ctx)
	if err := os.RemoveAll(j.dir()); err != nil {
		j.server.opts.Log.Warn("local Batch cannot clean up after a job", "job", j.job.GetName(), "error", err)
	}
	if err != nil || j.server.running.Err() != nil {
		return err
	}
	return j.end()
}

// begin reports whether the job is to find no machine.
func (j *liveJob) begin() (bool, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	status := j.job.GetStatus()
	switch {
	case status.GetState() == batchpb.JobStatus_CANCELLATION_IN_PROGRESS:
		j.cancel()
		return false, nil
	case status.GetState() != batchpb.JobStatus_QUEUED:
		return false, nil
	}
	_, region, id := j.splitName()
	var shortage string
	switch {
	case j.server.faults.take(Quota, id):
		shortage = "CODE_GCE_QUOTA_EXCEEDED, description - Quota 'CPUS' exceeded. Limit: 0.0 in region " + region + "."
	case j.server.faults.take(StockOut, id):
		shortage = "CODE_GCE_ZONE_RESOURCE_POOL_EXHAUSTED, description - The zone '" + region +
			"-a' does not have enough resources available to fulfill the request."
	default:
		return false, nil
	}
	j.setState(batchpb.JobStatus_SCHEDULED, "")
	j.addEvent("OPERATIONAL_INFO", "VM in Managed Instance Group meets error: Batch Error: code - "+shortage)
	return true, j.announce()
}

// runTasks returns once every task has ended, or ctx has.
func (j *liveJob) runTasks(ctx context.Context) error {
	count, slotsEach := j.spec.GetTaskCount(), int64(1)
	parallelism := min(cmp.Or(j.spec.GetParallelism(), count), j.server.opts.MaxTasks)
	if j.spec.GetRequireHostsFile() {
		if err := j.rejoinNodes(); err != nil {
			return err
		}
		// The nodes wait for each other, so they start together even if they are more than the slots.
		if j.server.slots.Acquire(ctx, parallelism) == nil {
			defer j.server.slots.Release(parallelism)
		}
		parallelism, slotsEach = count, 0
	}
	var tasks errgroup.Group
	tasks.SetLimit(int(parallelism))
	for index := int64(0); index < count && ctx.Err() == nil; index++ {
		tasks.Go(func() error { return j.finishTask(ctx, index, slotsEach) })
	}
	return tasks.Wait()
}

func (j *liveJob) end() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case j.job.GetStatus().GetState() == batchpb.JobStatus_CANCELLATION_IN_PROGRESS:
		return j.enter(batchpb.JobStatus_CANCELLED, "")
	case j.counts()[batchpb.TaskStatus_FAILED.String()] > 0:
		return j.enter(batchpb.JobStatus_FAILED, "Job failed due to task failure. "+j.lastFailure)
	default:
		return j.enter(batchpb.JobStatus_SUCCEEDED, "")
	}
}

func (j *liveJob) beginCancel() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch state := j.job.GetStatus().GetState(); {
	case hasEnded(state):
		return errEnded(j.job)
	case state == batchpb.JobStatus_CANCELLATION_IN_PROGRESS:
		return nil
	}
	defer j.cancel()
	return j.enter(batchpb.JobStatus_CANCELLATION_IN_PROGRESS, "")
}

// The methods below need j.mu held.

func (j *liveJob) counts() map[string]int64 {
	return j.job.GetStatus().GetTaskGroups()[groupName].GetCounts()
}

// enter stores a new state, and then announces it.
func (j *liveJob) enter(state batchpb.JobStatus_State, detail string, changed ...*batchpb.Task) error {
	j.setState(state, detail)
	return j.announce(changed...)
}

func (j *liveJob) announce(changed ...*batchpb.Task) error {
	if err := j.save(changed...); err != nil {
		return err
	}
	state := j.job.GetStatus().GetState()
	j.notify(
		batchpb.JobNotification_JOB_STATE_CHANGED,
		map[string]string{"JobName": j.job.GetName(), "NewJobState": state.String()},
		func(m *batchpb.JobNotification_Message) bool { return cmp.Or(m.GetNewJobState(), state) == state },
	)
	return nil
}

// save stores the job's status. It waits out a full disk for as long as the server runs,
// since nothing else would take the job further.
func (j *liveJob) save(changed ...*batchpb.Task) error {
	warned := false
	_, err := backoff.Retry(j.server.running, func() (struct{}, error) {
		err := j.server.db.save(j.job, changed...)
		if err != nil && !warned {
			warned = true
			j.server.opts.Log.Warn("local Batch cannot store a job, and keeps trying",
				"job", j.job.GetName(), "error", err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(diskretry.Backoff()), backoff.WithMaxElapsedTime(0))
	return err
}

// notify publishes to each topic whose notification is of this kind, and wants this change.
func (j *liveJob) notify(
	kind batchpb.JobNotification_Type,
	attributes map[string]string,
	wants func(*batchpb.JobNotification_Message) bool,
) {
	_, region, id := j.splitName()
	attributes["Type"], attributes["JobUID"], attributes["Region"] = kind.String(), j.job.GetUid(), region
	for _, notification := range j.job.GetNotifications() {
		if message := notification.GetMessage(); message.GetType() != kind || !wants(message) {
			continue
		}
		if j.server.faults.take(LoseNotice, id) {
			continue
		}
		if err := j.server.opts.Notify(j.server.running, notification.GetPubsubTopic(), attributes); err != nil {
			j.server.opts.Log.Warn("local Batch lost a notification", "job", j.job.GetName(), "error", err)
		}
	}
}

func (j *liveJob) setState(state batchpb.JobStatus_State, detail string) {
	status := j.job.GetStatus()
	description := fmt.Sprintf("Job state is set from %s to %s for job %s.%s", status.GetState(), state, j.job.GetName(), detail)
	j.addEvent("STATUS_CHANGED", description)
	status.State = state
}

func (j *liveJob) addEvent(kind, description string) {
	status := j.job.GetStatus()
	event := &batchpb.StatusEvent{Type: kind, Description: description, EventTime: timestamppb.Now()}
	status.StatusEvents = append(status.StatusEvents, event)
}
