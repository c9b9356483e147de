package localbatch_test

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	batch "cloud.google.com/go/batch/apiv1"
	"cloud.google.com/go/batch/apiv1/batchpb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/local/localbatch"
	"github.com/chutejobs/chute/internal/local/runner"
	"github.com/chutejobs/chute/test/expect"
)

const announced = `"notifications": [
	{"pubsubTopic": "projects/p/topics/t", "message": {"type": "JOB_STATE_CHANGED"}},
	{"pubsubTopic": "projects/p/topics/t", "message": {"type": "TASK_STATE_CHANGED", "newTaskState": "FAILED"}},
	{"pubsubTopic": "projects/p/topics/silent"}],`

// service is the server, with Google's client for it.
type service struct {
	*batch.Client
	inject func(localbatch.Fault) error
	stop   func()
	// news has the new state in each notification.
	news chan string
}

func start(t *testing.T, dir string) service {
	t.Helper()
	news := make(chan string, 64)
	server, err := localbatch.Start(localbatch.Options{
		Dir: dir, Runner: runner.NewProcess(), MaxTasks: 1, Log: slog.New(slog.DiscardHandler),
		Notify: func(_ context.Context, _ string, attributes map[string]string) error {
			news <- strings.TrimSuffix(attributes["Type"], "_STATE_CHANGED") + " " + attributes["NewJobState"] + attributes["NewTaskState"]
			return nil
		},
	})
	expect.NoError(t, err)
	client, err := batch.NewClient(t.Context(), gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	stop := sync.OnceFunc(func() { _, _ = client.Close(), server.Close() })
	t.Cleanup(stop)
	return service{client, server.Inject, stop, news}
}

func (s service) expect(t *testing.T, notifications ...string) {
	t.Helper()
	for _, want := range notifications {
		if got := <-s.news; got != want {
			t.Fatalf("the notification is %q, want %q", got, want)
		}
	}
}

func (s service) expectExitCodes(t *testing.T, want ...int32) {
	t.Helper()
	task, err := s.GetTask(t.Context(), &batchpb.GetTaskRequest{Name: parent + "/jobs/a/taskGroups/group0/tasks/0"})
	expect.NoError(t, err)
	var got []int32
	for _, event := range task.GetStatus().GetStatusEvents() {
		if execution := event.GetTaskExecution(); execution != nil {
			got = append(got, execution.GetExitCode())
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("exit codes (-want +got):\n%s", diff)
	}
}

func TestATaskIsRetriedAsItsPolicySays(t *testing.T) {
	t.Parallel()
	policy := func(action string) string {
		return `"maxRetryCount": 2, "lifecyclePolicies": [{"action": "` + action + `", "actionCondition": {"exitCodes": [2]}}],`
	}
	for task, want := range map[string][]int32{"": {1}, `"maxRetryCount": 2,`: {1, 2, 3}, policy("RETRY_TASK"): {1}, policy("FAIL_TASK"): {1, 2}} {
		s := start(t, t.TempDir())
		_, err := s.CreateJob(
			t.Context(),
			create(t, "a", "exit $((BATCH_TASK_RETRY_ATTEMPT + 1))", parts{job: announced, task: task}),
		)
		expect.NoError(t, err)
		s.expect(t, "JOB RUNNING", "TASK FAILED", "JOB FAILED")
		s.expectExitCodes(t, want...)
	}
}

func TestOnlyASpotTaskIsPreempted(t *testing.T) {
	t.Parallel()
	s := start(t, t.TempDir())
	expect.NoError(t, s.inject(localbatch.Fault{Kind: localbatch.Preempt, Times: 1}))
	_, err := s.CreateJob(t.Context(), create(t, "on-demand", "true", parts{job: announced}))
	expect.NoError(t, err)
	s.expect(t, "JOB RUNNING", "JOB SUCCEEDED")
	_, err = s.CreateJob(t.Context(), create(t, "a", "true", parts{job: announced, machine: `"provisioningModel": "SPOT",`}))
	expect.NoError(t, err)
	s.expect(t, "JOB RUNNING", "TASK FAILED", "JOB FAILED")
	s.expectExitCodes(t, 50001)
}

func TestAThrottledCreateHasNoEffectAndOneWithALostReplyHas(t *testing.T) {
	t.Parallel()
	s := start(t, t.TempDir())
	expect.NoError(t, s.inject(localbatch.Fault{Kind: localbatch.Throttle, Times: 2}))
	expect.NoError(t, s.inject(localbatch.Fault{Kind: localbatch.LoseReply, Times: 1}))
	for _, want := range []codes.Code{codes.ResourceExhausted, codes.ResourceExhausted, codes.Unavailable, codes.AlreadyExists} {
		if _, err := s.CreateJob(t.Context(), create(t, "a", "true", parts{})); status.Code(err) != want {
			t.Fatalf("CreateJob = %v, want %s", err, want)
		}
	}
}

func TestACancelledJobKeepsItsName(t *testing.T) {
	t.Parallel()
	s, req := start(t, t.TempDir()), create(t, "a", "true", parts{job: announced})
	expect.NoError(t, s.inject(localbatch.Fault{Kind: localbatch.StockOut, Times: 1}))
	created, err := s.CreateJob(t.Context(), req)
	expect.NoError(t, err)
	s.expect(t, "JOB SCHEDULED")
	_, err = s.CancelJob(t.Context(), &batchpb.CancelJobRequest{Name: created.GetName()})
	expect.NoError(t, err)
	s.expect(t, "JOB CANCELLATION_IN_PROGRESS", "JOB CANCELLED")
	if _, err := s.CreateJob(t.Context(), req); status.Code(err) != codes.AlreadyExists {
		t.Errorf("a second CreateJob = %v", err)
	}
}

func TestATaskThatRanAtACrashHasLostItsMachine(t *testing.T) {
	t.Parallel()
	dir, crashed := t.TempDir(), t.TempDir()
	s := start(t, dir)
	_, err := s.CreateJob(t.Context(), create(t, "a", "sleep 600", parts{job: announced}))
	expect.NoError(t, err)
	s.expect(t, "JOB RUNNING")
	database, err := os.ReadFile(filepath.Join(dir, "jobs.db"))
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(filepath.Join(crashed, "jobs.db"), database, 0o600))
	s = start(t, crashed)
	s.expect(t, "TASK FAILED", "JOB FAILED")
	s.expectExitCodes(t, 50002)
}

func TestATaskThatACloseInterruptedRunsAgainWithoutAFailure(t *testing.T) {
	t.Parallel()
	dir, gate := t.TempDir(), filepath.Join(t.TempDir(), "gate")
	s := start(t, dir)
	_, err := s.CreateJob(t.Context(), create(t, "a", "[ -e '"+gate+"' ] || sleep 600", parts{job: announced}))
	expect.NoError(t, err)
	s.expect(t, "JOB RUNNING")
	s.stop()
	expect.NoError(t, os.WriteFile(gate, nil, 0o600))
	s = start(t, dir)
	s.expect(t, "JOB SUCCEEDED")
	s.expectExitCodes(t)
}
