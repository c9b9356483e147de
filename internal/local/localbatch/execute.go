package localbatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"cloud.google.com/go/batch/apiv1/batchpb"

	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/diskretry"
	"github.com/chutejobs/chute/internal/local/locallogging"
	"github.com/chutejobs/chute/internal/local/runner"
)

const (
	defaultMilliCPU  = 2000
	defaultMemoryMiB = 2000
	hostsFile        = "/etc/cloudbatch-taskgroup-hosts"
	// exitCannotStart is Docker's code for a container that it could not start.
	exitCannotStart = 125
)

// execute runs a task once and returns its exit code. What goes wrong around
// the program is told in the task's own log.
func (j *liveJob) execute(ctx context.Context, index int64, retry int) int {
	stdout, stderr := j.openLog(index, retry, false), j.openLog(index, retry, true)
	dir := filepath.Join(j.dir(), fmt.Sprintf("task-%d-%d", index, retry))
	code, err := j.runIn(ctx, dir, index, retry, stdout, stderr)
	if err != nil && ctx.Err() == nil {
		_, _ = fmt.Fprintln(stderr, err) // There is nowhere else to tell it.
	}
	stdoutErr := stdout.Close()
	stderrErr := stderr.Close()
	removeErr := os.RemoveAll(dir)
	if err := errors.Join(stdoutErr, stderrErr, removeErr); err != nil {
		j.server.opts.Log.Warn("local Batch cannot clean up after a task", "job", j.job.GetName(), "error", err)
	}
	return code
}

func (j *liveJob) runIn(ctx context.Context, dir string, index int64, retry int, stdout, stderr io.Writer) (int, error) {
	var task runner.Task
	err := diskretry.Retry(ctx, func() (err error) {
		task, err = j.prepare(ctx, dir, index, retry)
		return err
	})
	if err != nil {
		return exitCannotStart, err
	}
	task.Stdout, task.Stderr = stdout, stderr
	before, err := bucketcopy.TakeSnapshot(j.volumes(dir))
	if err != nil {
		return exitOther, err
	}
	code, err := j.run(ctx, task)
	if uploadErr := before.Upload(ctx); uploadErr != nil {
		return cmp.Or(code, 1), errors.Join(err, uploadErr)
	}
	return code, err
}

func (j *liveJob) run(ctx context.Context, task runner.Task) (int, error) {
	if limit := j.spec.GetTaskSpec().GetMaxRunDuration(); limit != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit.AsDuration())
		defer cancel()
	}
	var code int
	err := j.passBarrier(ctx)
	if j.isSpot() {
		_, _, id := j.splitName()
		var cancel context.CancelFunc
		ctx, cancel = j.server.faults.preemptible(ctx, id)
		defer cancel()
	}
	if err == nil {
		err = diskretry.Retry(ctx, func() (err error) {
			code, err = j.server.opts.Runner.Run(ctx, task)
			return err
		})
	}
	switch {
	case err != nil && errors.Is(context.Cause(ctx), errPreempted):
		return exitPreempted, nil
	case errors.Is(err, context.DeadlineExceeded):
		return exitTimeLimit, nil
	case err != nil:
		return exitCannotStart, err
	default:
		return code, nil
	}
}

// passBarrier waits until every task has got this far. One that fails before holds up the others, as on Batch.
func (j *liveJob) passBarrier(ctx context.Context) error {
	if !hasBarrier(j.spec) {
		return nil
	}
	if j.arrivals.Add(1) == j.spec.GetTaskCount() {
		close(j.allArrived)
	}
	select {
	case <-j.allArrived:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (j *liveJob) container() *batchpb.Runnable_Container {
	runnables := j.spec.GetTaskSpec().GetRunnables()
	return runnables[len(runnables)-1].GetContainer()
}

// prepare makes a task's folder afresh.
func (j *liveJob) prepare(ctx context.Context, dir string, index int64, retry int) (runner.Task, error) {
	container := j.container()
	env, err := j.environment(index, retry)
	if err != nil {
		return runner.Task{}, err
	}
	task := runner.Task{
		Image: container.GetImageUri(), Entrypoint: container.GetEntrypoint(), Commands: container.GetCommands(),
		Env: env, MemoryMiB: j.memoryLimitMiB(),
		Scratch: filepath.Join(dir, "scratch"),
	}
	if err := os.RemoveAll(dir); err != nil {
		return task, err
	}
	if err := os.MkdirAll(task.Scratch, 0o700); err != nil {
		return task, err
	}
	// The other options are for Batch's machines, and may not suit this one.
	for option := range strings.FieldsSeq(container.GetOptions()) {
		if option == "--network=host" || strings.HasPrefix(option, "--shm-size=") {
			task.Options = append(task.Options, option)
		}
	}
	task.ConnectAgent(j.server.opts.StorageURL)
	onMachine := j.mounts(dir)
	if j.spec.GetRequireHostsFile() {
		hosts := runner.Mount{Source: filepath.Join(dir, "hosts"), Target: hostsFile, ReadOnly: true}
		content := strings.Repeat("localhost\n", int(j.spec.GetTaskCount()))
		if err := os.WriteFile(hosts.Source, []byte(content), 0o444); err != nil {
			return task, err
		}
		if len(container.GetVolumes()) > 0 {
			onMachine = append(onMachine, hosts)
		}
	}
	task.Mounts = containerMounts(onMachine, container)
	return task, j.fillVolumes(ctx, dir, index, retry)
}

// containerMounts follows Batch: a container sees the machine's volumes at
// their own paths, unless it lists volumes itself. Then it sees only those.
func containerMounts(onMachine []runner.Mount, container *batchpb.Runnable_Container) []runner.Mount {
	if len(container.GetVolumes()) == 0 {
		return onMachine
	}
	var mounts []runner.Mount
	for _, volume := range container.GetVolumes() {
		parts := append(strings.Split(volume, ":"), "", "")
		for _, m := range onMachine {
			if m.Target == parts[0] {
				readOnly := m.ReadOnly || parts[2] == "ro"
				mounts = append(mounts, runner.Mount{Source: m.Source, Target: parts[1], ReadOnly: readOnly})
			}
		}
	}
	return mounts
}

func (j *liveJob) environment(index int64, retry int) (map[string]string, error) {
	declared := j.spec.GetTaskSpec().GetEnvironment()
	env := map[string]string{
		"BATCH_TASK_INDEX":         strconv.FormatInt(index, 10),
		"BATCH_TASK_COUNT":         strconv.FormatInt(j.spec.GetTaskCount(), 10),
		"BATCH_TASK_RETRY_ATTEMPT": strconv.Itoa(retry),
		"CLOUDSDK_PYTHON":          "/usr/bin/python3",
	}
	if j.spec.GetRequireHostsFile() {
		env["BATCH_HOSTS_FILE"] = hostsFile
	}
	maps.Copy(env, declared.GetVariables())
	for name, version := range declared.GetSecretVariables() {
		file := filepath.Join(j.server.opts.SecretsDir, secretVersion.FindStringSubmatch(version)[1])
		value, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("read the secret %s, which locally is a file: %w", version, err)
		}
		env[name] = string(value)
	}
	return env, nil
}

// openLog discards the output of a job that asks for no logs, as Batch does.
func (j *liveJob) openLog(index int64, retry int, stderr bool) io.WriteCloser {
	if j.job.GetLogsPolicy().GetDestination() != batchpb.LogsPolicy_CLOUD_LOGGING {
		return discard{io.Discard}
	}
	project, region, id := j.splitName()
	return j.server.opts.TaskLog(locallogging.Stream{
		Project: project, Location: region, JobID: id, JobUID: j.job.GetUid(), TaskIndex: index, Retry: retry, Stderr: stderr,
	})
}

type discard struct{ io.Writer }

func (discard) Close() error { return nil }
