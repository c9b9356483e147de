package conformance

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"cloud.google.com/go/storage"
	"golang.org/x/sync/errgroup"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/backend/container"
	"github.com/chutejobs/chute/internal/job"
	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/runner"
)

var stoppedOnHost = api.Outcome{Reason: api.ReasonCancelled, Message: "stopped on the host"}

// execution is one attempt on a host.
type execution struct {
	host    *host
	storage *storage.Client
	run     job.Run
	uid     string
	stop    context.CancelFunc

	// tasks are those that have started.
	tasks                 []*task
	log                   []job.LogLine
	stopped               bool
	startedAt, finishedAt time.Time
}

// task is a task of an array or a replica of a role. Its outcome is zero while it runs.
type task struct {
	role, position int
	outcome        api.Outcome
	finishedAt     time.Time
}

func containerOf(run job.Run, role int) container.Container {
	c := container.For(run, role, container.Platform{TaskIndex: "$POSITION", ReplicaIndex: "$POSITION"})
	if run.Spec.IsGroup() {
		c.SetCoordinator("localhost")
	}
	return c
}

func (e *execution) size(role int) int {
	if e.run.Spec.Array != nil {
		return e.run.Indexes.Len()
	}
	return e.run.Spec.Roles[role].Replicas
}

func (e *execution) runAll(ctx context.Context) {
	e.host.update(e, func() { e.startedAt = time.Now().UTC() })
	var tasks errgroup.Group
	if array := e.run.Spec.Array; array != nil {
		tasks.SetLimit(array.Parallelism)
	}
	for role := range e.run.Spec.Roles {
		for position := range e.size(role) {
			tasks.Go(func() error {
				e.runTask(ctx, &task{role: role, position: position})
				return nil
			})
		}
	}
	_ = tasks.Wait() // A task's failure is in its outcome.
	e.host.update(e, func() { e.finishedAt = time.Now().UTC() })
}

func (e *execution) runTask(ctx context.Context, t *task) {
	if ctx.Err() != nil {
		return
	}
	e.host.update(e, func() { e.tasks = append(e.tasks, t) })
	ctx, cancel := context.WithTimeout(ctx, e.run.Spec.Timeout)
	defer cancel()

	reader, writer := io.Pipe()
	var logging sync.WaitGroup
	logging.Go(func() { e.keepLog(reader, e.run.TaskName(t.role, t.position)) })
	code, err := e.runContainer(ctx, t, writer)
	_ = writer.Close() // Closing a pipe cannot fail.
	logging.Wait()

	var outcome api.Outcome
	switch {
	case err == nil:
		outcome = e.run.Exit(t.role, code, false)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		outcome = job.TimedOut(e.run.Spec.Timeout)
	case ctx.Err() != nil:
		outcome = stoppedOnHost
	default:
		outcome = api.Outcome{Reason: api.ReasonInfrastructure, Message: err.Error()}
	}
	e.host.update(e, func() { t.outcome, t.finishedAt = outcome, time.Now().UTC() })
}

func (e *execution) keepLog(output io.ReadCloser, taskName string) {
	defer output.Close()
	for lines := bufio.NewScanner(output); lines.Scan(); {
		e.host.mu.Lock()
		e.log = append(e.log, job.LogLine{Time: time.Now().UTC(), Task: taskName, Text: lines.Text()})
		e.host.mu.Unlock()
	}
}

func (e *execution) runContainer(ctx context.Context, t *task, output io.Writer) (int, error) {
	dir, err := os.MkdirTemp(e.host.dir, "task")
	if err != nil {
		return 0, err
	}
	c := containerOf(e.run, t.role)
	c.Env["POSITION"] = strconv.Itoa(t.position)
	for variable, file := range e.run.Target.Secrets {
		value, err := os.ReadFile(filepath.Join(e.host.dir, file))
		if err != nil {
			return 0, err
		}
		c.Env[variable] = string(value)
	}
	process := runner.Task{
		Image: c.Image, Commands: slices.Concat(c.Command, c.Args), Env: c.Env,
		Scratch: filepath.Join(dir, "scratch"), Stdout: output, Stderr: output,
	}
	var volumes []bucketcopy.Volume
	for _, m := range c.Mounts {
		mount := runner.Mount{Source: filepath.Join(dir, m.Name), Target: m.Path(), ReadOnly: m.ReadOnly}
		volume := bucketcopy.Volume{Mount: mount, Bucket: e.storage.Bucket(m.Folder.Bucket), Folder: m.Dir()}
		if err := volume.Fill(ctx, c.Env); err != nil {
			return 0, err
		}
		process.Mounts = append(process.Mounts, mount)
		volumes = append(volumes, volume)
	}
	before, err := bucketcopy.TakeSnapshot(volumes)
	if err != nil {
		return 0, err
	}
	code, err := e.host.runner.Run(ctx, process)
	if err != nil {
		return 0, err
	}
	return code, before.Upload(ctx)
}

// describe needs the host's lock.
func (e *execution) describe() job.Observation {
	seen := job.Observation{Phase: e.phase(), UID: e.uid, StartedAt: e.startedAt, FinishedAt: e.finishedAt}
	var (
		counts    = map[string]api.Counts{}
		succeeded = map[int][]int{}
		failed    []int
		failures  []job.TaskFailure
	)
	for _, t := range e.tasks {
		name := e.run.Spec.Roles[t.role].Name
		count := counts[name]
		switch {
		case t.outcome.Reason == "":
			count.Active++
		case t.outcome.Reason == api.ReasonCompleted:
			count.Succeeded++
			succeeded[t.role] = append(succeeded[t.role], t.position)
		case t.outcome.IsFailure():
			count.Failed++
			failed = append(failed, t.position)
			failures = append(failures, job.TaskFailure{Role: t.role, Position: t.position, Outcome: t.outcome, At: t.finishedAt})
		}
		counts[name] = count
	}
	isArray := e.run.Spec.Array != nil
	if isArray || e.run.Spec.IsGroup() {
		seen.Counts = counts
	}
	if isArray {
		seen.Done, seen.Failed = api.IndexesOf(succeeded[0]), api.IndexesOf(failed)
	}
	// One failure decides a group, but an array runs all of its tasks first.
	failureDecides := !isArray || len(succeeded[0])+len(failed) == e.size(0)
	switch {
	case len(failures) > 0 && failureDecides:
		seen.Outcome = e.run.AttemptOutcome(e.run.DecisiveFailure(failures), len(failed))
	case e.isSuccess(succeeded):
		seen.Outcome = job.Exited(0)
	case seen.Phase == job.PhaseEnded:
		seen.Outcome = stoppedOnHost
	}
	return seen
}

func (e *execution) phase() job.Phase {
	switch {
	case !e.finishedAt.IsZero():
		return job.PhaseEnded
	case e.stopped:
		return job.PhaseStopping
	case e.startedAt.IsZero():
		return job.PhasePending
	default:
		return job.PhaseRunning
	}
}

// isSuccess takes the positions that have succeeded, by role.
func (e *execution) isSuccess(succeeded map[int][]int) bool {
	if e.run.Spec.Array != nil {
		return len(succeeded[0]) == e.size(0)
	}
	for role, count := range e.run.Spec.DecidingReplicas() {
		if api.FirstIndexes(count).Without(api.IndexesOf(succeeded[role])) != "" {
			return false
		}
	}
	return true
}
