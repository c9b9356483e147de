package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/chutejobs/chute/internal/agent/process"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/staging"
)

const (
	// maxRuns bounds how often a job runs that keeps meeting a disk which others have filled.
	maxRuns = 3
	// logPatience is how long a job's output is read after its end, in case a process that escaped still holds it open.
	logPatience = 2 * time.Second
	killedCode  = 128 + int(syscall.SIGKILL)
)

var (
	errExitCode = &staging.Failure{Reason: protocol.ExitCode}
	errTimeout  = &staging.Failure{Reason: protocol.Timeout}
)

// member is one run of a pack's job.
type member struct {
	pack   *pack
	area   staging.Area
	slot   int
	ending protocol.Ending
	log    jobLog
	// watched is the watcher's view of the run.
	watched *watched
}

// runMember runs a job, and again if it failed while a neighbour had the disk full. It returns the job's output too.
func (p *pack) runMember(ctx context.Context, job protocol.Job, slot int) (protocol.Ending, []byte) {
	started := time.Now()
	for runs := 1; ; runs++ {
		m := &member{pack: p, slot: slot, area: staging.Area{Client: p.client, Job: job}}
		m.ending = protocol.Ending{Job: job.ID, Attempt: job.Attempt, StartedAt: started}
		err := m.run(ctx)
		if errors.Is(err, errCrowdedOut) {
			err = p.awaitRerun(ctx, runs)
			if err == nil {
				continue
			}
		}
		if runs > 1 {
			m.warn("the job was started again, since the disk that it shares was full")
		}
		return m.end(err)
	}
}

// awaitRerun returns nil once a job that met a full disk may run again, or else why it ends.
func (p *pack) awaitRerun(ctx context.Context, runs int) error {
	if len(p.manifest.Jobs) == 1 {
		return errFilledDisk
	}
	if !p.watcher.awaitRoom(ctx) && ctx.Err() == nil {
		p.watcher.endPack(errNoRoom)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case runs >= maxRuns || !p.hasTime():
		return errCrowdedOut
	}
	return nil
}

func (m *member) end(err error) (protocol.Ending, []byte) {
	log := m.log.bytes()
	m.ending.FinishedAt, m.ending.Reason = time.Now(), protocol.Completed
	if err == nil {
		return m.ending, log
	}
	m.ending.Reason, m.ending.Message, m.ending.LogTail = reasonOf(err), oneLine(err.Error()), lastLines(log)
	return m.ending, log
}

func reasonOf(err error) protocol.Reason {
	if failure, ok := errors.AsType[*staging.Failure](err); ok {
		return failure.Reason
	}
	return protocol.Infrastructure
}

func (m *member) warn(warning string) {
	m.ending.Warnings = append(m.ending.Warnings, oneLine(warning))
}

// run gives the job a folder and a time limit, and has it watched. It returns why the job failed.
func (m *member) run(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, m.pack.Timeout, errTimeout)
	defer cancel()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	m.watched = m.pack.watcher.add(stop)
	defer m.pack.watcher.remove(m.watched)
	m.area.Folder = m.watched.folder

	err := m.stageAndRun(ctx)
	if err == nil {
		return nil
	}
	// A write that fails can look like any other failure. This check may itself stop the job, as the one at fault.
	metFullDisk := m.pack.watcher.metFullDisk(m.watched, errors.Is(err, syscall.ENOSPC))
	switch cause := context.Cause(ctx); {
	case cause != nil && (reasonOf(cause) != protocol.Infrastructure || reasonOf(err) == protocol.Infrastructure):
		return cause
	case metFullDisk && reasonOf(err) != protocol.InputMissing:
		m.ending.ExitCode = nil
		return errCrowdedOut
	}
	return err
}

func (m *member) stageAndRun(ctx context.Context) error {
	command, err := m.prepare(ctx)
	if err != nil {
		return err
	}
	if err := m.execute(ctx, command); err != nil {
		return err
	}
	outputs, err := m.area.Collect(ctx)
	if err != nil {
		return err
	}
	m.watched.uploading.Store(true)
	if err := outputs.Upload(ctx); err != nil {
		return err
	}
	if warning := outputs.Warning(); warning != "" {
		m.warn(warning)
	}
	result, noResult := outputs.Result(ctx)
	if noResult != nil {
		m.warn(noResult.Error())
	}
	m.ending.Result = result
	return nil
}

func (m *member) prepare(ctx context.Context) (process.Command, error) {
	job, work, tmp := m.area.Job, filepath.Join(m.area.Folder, "work"), filepath.Join(m.area.Folder, "tmp")
	for _, folder := range []string{m.area.Folder, work, tmp} {
		if err := os.Mkdir(folder, 0o777); err != nil {
			return process.Command{}, err
		}
	}
	if m.pack.manifest.Workdir != nil {
		if err := staging.Unpack(m.pack.archive(), work); err != nil {
			return process.Command{}, err
		}
	}
	paths, err := m.area.Prepare(ctx)
	if err != nil {
		return process.Command{}, err
	}
	defaults := map[string]string{"TMPDIR": tmp, "PWD": work}
	if m.pack.GPUs > 0 {
		defaults["CUDA_VISIBLE_DEVICES"] = devices(m.slot, m.pack.GPUs)
	}
	identity := map[string]string{"CHUTE_JOB_ID": job.ID, "CHUTE_ATTEMPT": strconv.Itoa(job.Attempt)}
	return process.Command{
		Args: m.pack.commandLine(job), Env: environment(defaults, job.Env, paths, identity), Dir: work,
		Stdin: m.pack.noInput, Marker: "CHUTE_JOB_ID=" + job.ID,
	}, nil
}

// devices lists the GPUs of a slot.
func devices(slot, each int) string {
	numbers := make([]string, each)
	for i := range numbers {
		numbers[i] = strconv.Itoa(slot*each + i)
	}
	return strings.Join(numbers, ",")
}

// execute runs the command to its end, or to that of the context. It returns nil after exit code 0.
func (m *member) execute(ctx context.Context, command process.Command) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	command.Stdout, command.Stderr = input, input
	kernelKills := m.pack.watcher.cgroup.Kills()
	running, err := m.pack.reaper.Start(command)
	_ = input.Close() // The command has its own copy.
	if err != nil {
		return m.notStarted(err)
	}
	m.watched.process.Store(running)
	logged := make(chan struct{})
	go func() {
		defer close(logged)
		_, _ = io.Copy(&m.log, output) // It fails only at the deadline below.
	}()

	var interruption error
	select {
	case <-running.Exited():
	case <-ctx.Done():
		interruption = context.Cause(ctx)
	}
	code, usage := running.Finish()
	m.watched.process.Store(nil)
	m.ending.Usage = usage
	_ = output.SetReadDeadline(time.Now().Add(logPatience)) // Every pipe takes one.
	<-logged
	if interruption != nil {
		return interruption
	}
	m.ending.ExitCode = &code
	switch {
	case code == 0:
		return nil
	case code == killedCode && m.pack.watcher.cgroup.Kills() > kernelKills:
		return &staging.Failure{Reason: protocol.OutOfMemory, Message: "the kernel killed the job for lack of memory"}
	}
	return errExitCode
}

// notStarted ends the job as a shell would, if its command is at fault.
func (m *member) notStarted(err error) error {
	code, isCommands := process.StartCode(err)
	if !isCommands {
		return err
	}
	m.ending.ExitCode = &code
	_, _ = fmt.Fprintln(&m.log, "chute-agent:", oneLine(err.Error())) // The log is in memory.
	return errExitCode
}
