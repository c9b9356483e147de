package batch_test

import (
	"io"
	"testing"
	"time"

	logging "cloud.google.com/go/logging/apiv2"

	"github.com/chutejobs/chute/internal/backend/batch"
	"github.com/chutejobs/chute/internal/gcp"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/locallogging"
	"github.com/chutejobs/chute/test/expect"
)

// arrayLog is the local Cloud Logging, with the output of an array of 20 tasks.
type arrayLog struct {
	*locallogging.Server
	backend *batch.Backend
	run     job.Run
}

func startArrayLog(t *testing.T, printed map[int64]string) arrayLog {
	t.Helper()
	server, err := locallogging.Start(0, t.TempDir())
	expect.NoError(t, err)
	client, err := logging.NewClient(t.Context(), gcp.EmulatorOptions(server.Addr())...)
	expect.NoError(t, err)
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	for task, text := range printed {
		w := server.Writer(locallogging.Stream{Project: settings.Project, JobUID: "uid", TaskIndex: task})
		_, err := io.WriteString(w, text)
		expect.NoError(t, err)
		expect.NoError(t, w.Close())
	}
	run := firstRun(t, "array: {count: 20}")
	run.Attempt.BackendUID = "uid"
	return arrayLog{server, batch.New(&gcp.Clients{Settings: settings, Logging: client}), run}
}

func (l arrayLog) lines(t *testing.T) (lines []string) {
	t.Helper()
	expect.NoError(t, l.backend.Logs(t.Context(), l.run, time.Time{}, func(line job.LogLine) {
		lines = append(lines, line.Task+" "+line.Text)
	}))
	return lines
}

func (l arrayLog) tail(t *testing.T) string {
	t.Helper()
	tail, err := l.backend.LogTail(t.Context(), l.run)
	expect.NoError(t, err)
	return tail
}

func TestALineOfJSONIsShownCompact(t *testing.T) {
	t.Parallel()
	log := startArrayLog(t, map[int64]string{7: `{"step": 1000000, "at": {"a<b": [0.5, null]}}` + "\n{}\n{broken\n[1, 2]"})
	expect.Equal(t, "lines", log.lines(t), []string{
		`task-7 {"at":{"a<b":[0.5,null]},"step":1000000}`, "task-7 {}", "task-7 {broken", "task-7 [1, 2]",
	})
}

func TestTheTailIsOfTheDecidingTaskAlone(t *testing.T) {
	t.Parallel()
	log := startArrayLog(t, map[int64]string{0: "zero", 1: "one", 10: "ten", 11: "eleven"})
	log.run.Attempt.Outcome = log.run.AttemptOutcome(job.TaskFailure{Position: 1, Outcome: job.Exited(7)}, 1)
	expect.Equal(t, "tail", log.tail(t), job.JoinLog([]job.LogLine{{Task: "task-1", Text: "one"}}))
}

func TestBothFormsOfTheTaskLabelNameTheTask(t *testing.T) {
	t.Parallel()
	for label, want := range map[string]string{"uid-group0-17": "task-17", "task/uid-group0-17/0/0": "task-17", "": ""} {
		s := &scripted{log: []string{"text"}, logTask: label}
		backend := s.serve(t, "array: {count: 20}")
		s.run.Attempt.BackendUID = "uid"
		expect.Equal(t, label, arrayLog{backend: backend, run: s.run}.lines(t), []string{want + " text"})
	}
}

func TestAnEmptyPageIsNotTheEndOfTheLog(t *testing.T) {
	t.Parallel()
	log := startArrayLog(t, map[int64]string{3: "why it failed"})
	log.SetLag(locallogging.Lag{EmptyPages: 3})
	expect.Equal(t, "lines", log.lines(t), []string{"task-3 why it failed"})
	expect.Equal(t, "tail", log.tail(t), job.JoinLog([]job.LogLine{{Task: "task-3", Text: "why it failed"}}))
}
