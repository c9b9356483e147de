package batch_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	batchapi "cloud.google.com/go/batch/apiv1"
	"cloud.google.com/go/batch/apiv1/batchpb"
	logging "cloud.google.com/go/logging/apiv2"
	"cloud.google.com/go/logging/apiv2/loggingpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/loopback"
	"github.com/chutejobs/chute/test/expect"
)

// scripted answers as Batch and Cloud Logging would for one job, in states that the local Batch never reaches.
type scripted struct {
	batchpb.UnimplementedBatchServiceServer
	loggingpb.UnimplementedLoggingServiceV2Server

	state  batchpb.JobStatus_State
	events []string
	// tasks has the exit code of each run of each task. A task without one has not run.
	tasks [][]int32
	// exitedAt gives, for some tasks, the minute at which their runs ended. Event n of the job is at minute n.
	exitedAt map[int]int
	log      []string
	logTask  string
	foreign  bool
	// newestFirst turns the job's events and each task's around. A task's runs then end a second apart.
	newestFirst bool

	createErr, getErr, tasksErr, logErr error

	run       job.Run
	calls     atomic.Int64
	server    interface{ Close() }
	logFilter atomic.Pointer[string]
	// logThrottles is how many more reads of the log get a 429.
	logThrottles atomic.Int64
}

func (s *scripted) serve(t *testing.T, fields string) *batch.Backend {
	t.Helper()
	s.run = firstRun(t, fields)
	server, err := loopback.ServeGRPC(0, func(g *grpc.Server) {
		batchpb.RegisterBatchServiceServer(g, s)
		loggingpb.RegisterLoggingServiceV2Server(g, s)
	})
	expect.NoError(t, err)
	t.Cleanup(server.Close)
	s.server = server
	clients := &gcp.Clients{Settings: settings}
	clients.Batch, err = batchapi.NewClient(t.Context(), gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	clients.Logging, err = logging.NewClient(t.Context(), gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	t.Cleanup(func() { _, _ = clients.Batch.Close(), clients.Logging.Close() })
	return batch.New(clients)
}

func (s *scripted) observe(t *testing.T, fields string) job.Observation {
	t.Helper()
	backend := s.serve(t, fields)
	seen, err := backend.Observe(t.Context(), s.run)
	expect.NoError(t, err)
	return seen
}

func (s *scripted) CreateJob(ctx context.Context, _ *batchpb.CreateJobRequest) (*batchpb.Job, error) {
	if s.createErr == nil {
		return s.GetJob(ctx, nil)
	}
	s.calls.Add(1)
	return nil, s.createErr
}

func (s *scripted) GetJob(context.Context, *batchpb.GetJobRequest) (*batchpb.Job, error) {
	s.calls.Add(1)
	found, counts := batch.Build(s.run, settings), map[string]int64{}
	for _, runs := range s.tasks {
		counts[stateAfter(runs).String()]++
	}
	found.Name, found.Uid = parent+"/jobs/"+s.run.Attempt.BackendName, "uid"
	found.Status = &batchpb.JobStatus{
		State:      s.state,
		TaskGroups: map[string]*batchpb.JobStatus_TaskGroupStatus{"group0": {Counts: counts}},
	}
	for i, text := range s.events {
		found.Status.StatusEvents = append(found.Status.StatusEvents,
			&batchpb.StatusEvent{Description: text, EventTime: timestamppb.New(minute(i))})
	}
	if s.newestFirst {
		slices.Reverse(found.GetStatus().GetStatusEvents())
	}
	if s.foreign {
		found.Labels = nil
	}
	return found, s.getErr
}

func (s *scripted) ListTasks(_ context.Context, req *batchpb.ListTasksRequest) (*batchpb.ListTasksResponse, error) {
	s.calls.Add(1)
	reply := new(batchpb.ListTasksResponse)
	for index, _ := strconv.Atoi(req.GetPageToken()); index < len(s.tasks); index++ {
		state := stateAfter(s.tasks[index])
		if req.GetFilter() != "State="+state.String() {
			continue
		}
		if len(reply.GetTasks()) == int(req.GetPageSize()) {
			reply.NextPageToken = strconv.Itoa(index)
			break
		}
		status := &batchpb.TaskStatus{State: state}
		for _, code := range s.tasks[index] {
			status.StatusEvents = append(status.StatusEvents, &batchpb.StatusEvent{
				TaskExecution: &batchpb.TaskExecution{ExitCode: code}, EventTime: timestamppb.New(minute(s.exitedAt[index])),
			})
		}
		if s.newestFirst {
			for i, event := range status.GetStatusEvents() {
				event.EventTime.Seconds += int64(i)
			}
			slices.Reverse(status.GetStatusEvents())
		}
		reply.Tasks = append(reply.Tasks, &batchpb.Task{Name: fmt.Sprintf("%s/tasks/%d", req.GetParent(), index), Status: status})
	}
	return reply, s.tasksErr
}

func (s *scripted) ListLogEntries(
	_ context.Context,
	req *loggingpb.ListLogEntriesRequest,
) (*loggingpb.ListLogEntriesResponse, error) {
	s.logFilter.Store(&req.Filter)
	if s.logThrottles.Add(-1) >= 0 {
		return nil, status.Error(codes.ResourceExhausted, "Quota exceeded for quota metric 'Read requests'")
	}
	reply := new(loggingpb.ListLogEntriesResponse)
	for _, text := range slices.Backward(s.log) {
		reply.Entries = append(reply.Entries, &loggingpb.LogEntry{
			Labels: map[string]string{"task_id": s.logTask}, Payload: &loggingpb.LogEntry_TextPayload{TextPayload: text},
		})
	}
	return reply, s.logErr
}

func stateAfter(runs []int32) batchpb.TaskStatus_State {
	switch {
	case len(runs) == 0:
		return batchpb.TaskStatus_PENDING
	case runs[len(runs)-1] == 0:
		return batchpb.TaskStatus_SUCCEEDED
	default:
		return batchpb.TaskStatus_FAILED
	}
}

func minute(n int) time.Time { return epoch.Add(time.Duration(n) * time.Minute) }

func moved(from, to string) string {
	return "Job state is set from " + from + " to " + to + " for job " + parent + "/jobs/a."
}

// ranAndFailed are the events of a job that had a machine.
func ranAndFailed(detail string) []string {
	return []string{moved("QUEUED", "SCHEDULED"), moved("SCHEDULED", "RUNNING"), moved("RUNNING", "FAILED") + detail}
}
