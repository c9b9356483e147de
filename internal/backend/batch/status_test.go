package batch_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/batch/apiv1/batchpb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/test/expect"
)

const (
	failed = batchpb.JobStatus_FAILED

	quotaDelay = "Quota checking process decided to delay scheduling for the job a due to inadequate quotas [Quota: NVIDIA_L4_GPUS, limit: 0, usage: 0, wanted: 1]."
	stockOut   = "VM in Managed Instance Group meets error: Batch Error: code - CODE_GCE_ZONE_RESOURCE_POOL_EXHAUSTED"
	noSuchGPU  = "Job gets non-retryable information Batch Error: code - CODE_GCE_RESOURCE_NOT_FOUND, description - no acceleratorTypes/nvidia-l4"
	pullError  = "docker: Error response from daemon: manifest for alpine:latest not found: manifest unknown."
)

func TestAFailedJobSaysWhy(t *testing.T) {
	t.Parallel()
	exited := func(codes ...int32) *scripted { return &scripted{events: ranAndFailed(""), tasks: [][]int32{codes}} }
	for name, test := range map[string]struct {
		batch  *scripted
		reason api.Reason
		says   string
	}{
		"a Spot machine dies before its task reports": {exited(50001), api.ReasonPreempted, "preempted"},
		"the machine stops reporting":                 {exited(50002), api.ReasonInfrastructure, "50002"},
		"the machine reboots":                         {exited(50003), api.ReasonInfrastructure, "50003"},
		"the task stops responding":                   {exited(50004), api.ReasonInfrastructure, "50004"},
		"the machine is recreated":                    {exited(50006), api.ReasonInfrastructure, "50006"},
		"the time limit":                              {exited(50005), api.ReasonTimeout, "24h"},
		"the kernel kills the program":                {exited(137), api.ReasonOutOfMemory, "2.0 GiB"},
		"an earlier preemption does not count":        {exited(50001, 3), api.ReasonExitCode, "exit code 3"},
		"its task is not found": {
			&scripted{events: ranAndFailed(`Job failed due to task failure: "Task state is updated with exit code 50001."`), tasksErr: status.Error(codes.NotFound, "")},
			api.ReasonPreempted, "preempted",
		},
		"the region has no such GPU": {
			&scripted{events: []string{moved("QUEUED", "SCHEDULED"), noSuchGPU, moved("SCHEDULED", "SCHEDULED_PENDING_FAILED"), moved("SCHEDULED_PENDING_FAILED", "FAILED")}},
			api.ReasonBackendRefused, "no acceleratorTypes/nvidia-l4",
		},
		"it never gets quota":               {&scripted{events: []string{quotaDelay, moved("QUEUED", "FAILED")}}, api.ReasonNoCapacity, "limit: 0"},
		"a past shortage is not the reason": {&scripted{events: append([]string{quotaDelay}, ranAndFailed("")...)}, api.ReasonInfrastructure, "without an exit code"},
		"the image cannot be pulled": {
			&scripted{events: ranAndFailed(""), tasks: [][]int32{{125}}, log: []string{"Unable to find image 'alpine:latest' locally", pullError, "See 'docker run --help'."}},
			api.ReasonImagePull, "cannot pull alpine: manifest for alpine:latest not found",
		},
		"the program exits with Docker's code": {
			&scripted{events: ranAndFailed(""), tasks: [][]int32{{125}}, log: []string{"Unable to find image 'alpine:latest' locally", "Error: bad flag"}},
			api.ReasonExitCode, "exit code 125",
		},
		"the log cannot be read": {
			&scripted{events: ranAndFailed(""), tasks: [][]int32{{125}}, logErr: status.Error(codes.PermissionDenied, "")},
			api.ReasonExitCode, "when it cannot pull or start the image",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.batch.state = failed
			seen := test.batch.observe(t, "")
			if seen.Phase != job.PhaseEnded || seen.Outcome.Reason != test.reason ||
				!strings.Contains(seen.Outcome.Message, test.says) {
				t.Errorf("saw %+v, want an end as %s with %q", seen, test.reason, test.says)
			}
		})
	}
}

func TestATaskThatIsPreemptedAndThenSucceedsHasSucceeded(t *testing.T) {
	t.Parallel()
	s := &scripted{state: batchpb.JobStatus_SUCCEEDED, tasks: [][]int32{{50001, 0}}, events: []string{
		moved("QUEUED", "SCHEDULED"),
		moved("SCHEDULED", "RUNNING"),
		"Task is retried after exit code 50001.",
		moved("RUNNING", "SUCCEEDED"),
	}}
	want := job.Observation{
		Phase:      job.PhaseEnded,
		UID:        "uid",
		Outcome:    job.Exited(0),
		StartedAt:  minute(1),
		FinishedAt: minute(3),
	}
	if diff := cmp.Diff(want, s.observe(t, "")); diff != "" || s.calls.Load() != 1 {
		t.Errorf("%d calls, want 1; (-want +got):\n%s", s.calls.Load(), diff)
	}
}

func TestAWaitHasBatchsLatestReason(t *testing.T) {
	t.Parallel()
	scheduled := moved("QUEUED", "SCHEDULED")
	for name, test := range map[string]struct {
		batch *scripted
		want  job.Wait
	}{
		"its turn":        {&scripted{state: batchpb.JobStatus_QUEUED}, job.Wait{Reason: api.ReasonScheduling, Message: "queued on Batch in us-central1"}},
		"a quota of zero": {&scripted{state: batchpb.JobStatus_QUEUED, events: []string{quotaDelay}}, job.Wait{Reason: api.ReasonQuota, Message: quotaDelay}},
		"a stock-out":     {&scripted{state: batchpb.JobStatus_SCHEDULED, events: []string{quotaDelay, scheduled, stockOut}}, job.Wait{Reason: api.ReasonStockOut, Message: stockOut}},
		"quota has come": {
			&scripted{state: batchpb.JobStatus_SCHEDULED, events: []string{quotaDelay, scheduled}},
			job.Wait{Reason: api.ReasonScheduling, Message: "Batch is starting a machine in us-central1"},
		},
	} {
		if seen := test.batch.observe(t, ""); seen.Phase != job.PhasePending || seen.Wait != test.want {
			t.Errorf("%s: saw %+v, want a wait for %+v", name, seen, test.want)
		}
	}
}

func TestAReadErrorIsNoResult(t *testing.T) {
	t.Parallel()
	broken := status.Error(codes.Internal, "try again")
	for name, s := range map[string]*scripted{
		"of the job":   {getErr: broken},
		"of its tasks": {state: failed, events: ranAndFailed(""), tasksErr: broken},
		// Otherwise the task that succeeded would run again.
		"of which tasks succeeded": {state: failed, events: ranAndFailed(""), tasks: [][]int32{{0}, {50001}}, tasksErr: status.Error(codes.NotFound, "")},
	} {
		backend := s.serve(t, "array: {count: 2}")
		if seen, err := backend.Observe(t.Context(), s.run); err == nil {
			t.Errorf("%s: saw %+v, want an error", name, seen)
		}
	}
}

func TestAnArraysFailuresAreReadAPageAtATime(t *testing.T) {
	t.Parallel()
	s := &scripted{
		state:  failed,
		events: ranAndFailed(""),
		tasks:  slices.Concat(slices.Repeat([][]int32{{0}}, 4400), slices.Repeat([][]int32{{7}}, 600)),
	}
	s.tasks[3] = []int32{50001}
	seen := s.observe(t, "array: {count: 5000}")
	if seen.Failed != "3,4400-4999" || seen.Done != "0-2,4-4399" ||
		seen.Counts[""] != (api.Counts{Succeeded: 4399, Failed: 601}) ||
		seen.Outcome.Message != "601 of 5000 tasks failed; task-4400: failed with exit code 7" ||
		s.calls.Load() != 3 {
		t.Errorf("saw %+v in %d calls", seen, s.calls.Load())
	}
}

func TestATaskThatNeverRanIsNotDone(t *testing.T) {
	t.Parallel()
	s := &scripted{state: failed, events: ranAndFailed(""), tasks: [][]int32{{0}, {1}, {}, {0}}}
	if seen := s.observe(t, "array: {count: 4}"); seen.Done != "0,3" || seen.Failed != "1" {
		t.Errorf("saw %+v", seen)
	}
}

func TestOnlyAnAnswerThatCannotChangeIsARefusal(t *testing.T) {
	t.Parallel()
	for code, want := range map[codes.Code]struct {
		refused bool
		calls   int64
	}{
		codes.InvalidArgument: {true, 2}, codes.PermissionDenied: {true, 2}, codes.Internal: {false, 1}, codes.ResourceExhausted: {false, 3},
	} {
		s := &scripted{createErr: status.Error(code, "because"), getErr: status.Error(codes.NotFound, "")}
		backend := s.serve(t, "")
		_, err := backend.Launch(t.Context(), s.run)
		if _, refused := errors.AsType[*job.Refusal](err); err == nil || refused != want.refused || s.calls.Load() != want.calls {
			t.Errorf("%s: Launch = %v after %d calls, want %+v", code, err, s.calls.Load(), want)
		}
	}
}

func TestAJobThatExistsIsAdoptedHoweverItsRepeatIsRefused(t *testing.T) {
	t.Parallel()
	s := &scripted{state: batchpb.JobStatus_RUNNING, createErr: status.Error(codes.InvalidArgument, "the id is in use")}
	backend := s.serve(t, "")
	if seen, err := backend.Launch(t.Context(), s.run); err != nil || seen.Phase != job.PhaseRunning {
		t.Errorf("Launch = %+v, %v", seen, err)
	}
}

func TestAReaderOfLogsWaitsOutTheQuotaAndATailDoesNot(t *testing.T) {
	t.Parallel()
	s := &scripted{log: []string{"hello"}}
	backend := s.serve(t, "")
	s.run.Attempt.BackendUID = "uid"
	s.logThrottles.Store(3)
	if _, err := backend.LogTail(t.Context(), s.run); status.Code(err) != codes.ResourceExhausted {
		t.Errorf("LogTail = %v", err)
	}
	s.logThrottles.Store(3)
	var lines []string
	expect.NoError(t, backend.Logs(t.Context(), s.run, epoch, func(line job.LogLine) { lines = append(lines, line.Text) }))
	if !slices.Equal(lines, s.log) {
		t.Errorf("the lines are %q", lines)
	}
}

func TestSomeoneElsesJobIsNeitherAdoptedNorStopped(t *testing.T) {
	t.Parallel()
	s := &scripted{state: batchpb.JobStatus_RUNNING, foreign: true, createErr: status.Error(codes.AlreadyExists, "")}
	backend := s.serve(t, "")
	if _, err := backend.Launch(t.Context(), s.run); err == nil || !strings.Contains(err.Error(), "is not Chute's") {
		t.Errorf("Launch = %v", err)
	}
	// The server does not implement a cancel, so one would be an error.
	expect.NoError(t, backend.Stop(t.Context(), s.run))
}

func TestARunningArrayWithNoActiveTaskSaysWhy(t *testing.T) {
	t.Parallel()
	ran := []string{moved("QUEUED", "SCHEDULED"), moved("SCHEDULED", "RUNNING")}
	for want, s := range map[api.Reason]*scripted{
		api.ReasonStockOut:   {events: append(ran, stockOut), tasks: [][]int32{{0}, {}}},
		api.ReasonScheduling: {events: append([]string{quotaDelay}, ran...), tasks: [][]int32{{0}, {}}},
		"":                   {events: ran, tasks: [][]int32{{0}, {0}}},
	} {
		s.state = batchpb.JobStatus_RUNNING
		if seen := s.observe(t, "array: {count: 2}"); seen.Phase != job.PhaseRunning || seen.Wait.Reason != want {
			t.Errorf("saw %+v, want it running with a wait for %q", seen, want)
		}
	}
}

func TestATaskThatACancelKilledHasNotFailed(t *testing.T) {
	t.Parallel()
	s := &scripted{
		state: batchpb.JobStatus_CANCELLED, tasks: [][]int32{{137}, {7}, {0}}, exitedAt: map[int]int{0: 2},
		events: []string{
			moved("SCHEDULED", "RUNNING"), moved("RUNNING", "CANCELLATION_IN_PROGRESS"),
			moved("CANCELLATION_IN_PROGRESS", "CANCELLED"),
		},
	}
	seen := s.observe(t, "array: {count: 3}")
	if seen.Failed != "1" || seen.Done != "2" || seen.Counts[""] != (api.Counts{Succeeded: 1, Failed: 1}) {
		t.Errorf("saw %+v", seen)
	}
}

func TestCloudLoggingIsAskedForTheDecidingTaskAlone(t *testing.T) {
	t.Parallel()
	s := new(scripted)
	backend := s.serve(t, "array: {count: 20}")
	s.run.Attempt.BackendUID = "uid"
	s.run.Attempt.Outcome = s.run.AttemptOutcome(job.TaskFailure{Position: 1, Outcome: job.Exited(7)}, 1)
	_, err := backend.LogTail(t.Context(), s.run)
	if filter := *s.logFilter.Load(); err != nil || !strings.HasSuffix(filter, ` AND labels.task_id=~"-group0-1(/|$)"`) {
		t.Errorf("the filter is %s (%v)", filter, err)
	}
}

func TestALaunchSaysWhenItIsCertainToHaveCreatedNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		code          codes.Code
		down, notSent bool
	}{
		"nothing listens":   {down: true, notSent: true},
		"not authenticated": {code: codes.Unauthenticated, notSent: true},
		"a gateway's error": {code: codes.Unavailable},
		"a lost reply":      {code: codes.DeadlineExceeded},
	} {
		s := &scripted{createErr: status.Error(tc.code, "because")}
		backend := s.serve(t, "")
		if tc.down {
			s.server.Close()
		}
		if _, err := backend.Launch(t.Context(), s.run); err == nil || errors.Is(err, job.ErrNotSent) != tc.notSent {
			t.Errorf("%s: Launch = %v, want ErrNotSent: %t", name, err, tc.notSent)
		}
	}
}

func TestAPreemptionThatIsListedLastDoesNotHideALaterFailure(t *testing.T) {
	t.Parallel()
	s := &scripted{state: batchpb.JobStatus_FAILED, events: ranAndFailed(""), tasks: [][]int32{{50001, 7}}, newestFirst: true}
	seen := s.observe(t, "")
	if seen.Outcome.Reason != api.ReasonExitCode || !seen.FinishedAt.Equal(minute(2)) {
		t.Errorf("saw %+v, want the exit code and the time of the latest event", seen)
	}
}
