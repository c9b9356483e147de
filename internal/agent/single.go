package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/chutejobs/chute/api"
	"github.com/chutejobs/chute/internal/agent/process"
	"github.com/chutejobs/chute/internal/agent/protocol"
	"github.com/chutejobs/chute/internal/agent/staging"
)

const (
	// sampleInterval is how often a single job's memory is measured.
	sampleInterval = time.Second
	// usagePatience is short, since a job is none the worse without its usage.
	usagePatience = 5 * time.Second
)

// runSingle returns the command's exit code.
func (a *agent) runSingle(ctx context.Context, arguments []string) (int, error) {
	if len(a.manifest.Jobs) != 1 {
		return 0, fmt.Errorf("the manifest has %d jobs, and no pack", len(a.manifest.Jobs))
	}
	task, err := taskNumber(a.manifest.TaskVariable)
	if err != nil {
		return 0, err
	}
	area, command, err := a.prepare(ctx, task, arguments)
	if err != nil {
		a.writeAccount(ctx, task, protocol.Usage{}, err)
		return 0, err
	}
	running, err := a.signals.passTo(ctx, a.reaper, command)
	if err != nil {
		code, _ := process.StartCode(err)
		return code, err
	}
	sampleUntilExit(running)
	a.signals.stopPassing()
	code, usage := running.Finish()
	if code == 0 {
		err = uploadOutputs(ctx, area)
	}
	a.writeAccount(ctx, task, usage, err)
	return code, err
}

// prepare fetches all that a task needs. Any arguments take the place of its command.
func (a *agent) prepare(ctx context.Context, task int, arguments []string) (area staging.Area, _ process.Command, _ error) {
	job, err := a.jobOfTask(ctx, task)
	if err != nil {
		return area, process.Command{}, err
	}
	if len(arguments) > 0 {
		job.Command = arguments
	}
	if a.manifest.Workdir != nil || len(job.Inputs)+len(job.Outputs) > 0 {
		if err := a.makeFolder(ctx); err != nil {
			return area, process.Command{}, err
		}
	}
	area = staging.Area{Client: a.client, Folder: a.folder, Job: job}
	paths, err := area.Prepare(ctx)
	if err != nil {
		return area, process.Command{}, err
	}
	command, err := a.commandOf(job, paths)
	return area, command, err
}

func uploadOutputs(ctx context.Context, area staging.Area) error {
	outputs, err := area.Collect(ctx)
	if err != nil {
		return err
	}
	if warning := outputs.Warning(); warning != "" {
		fmt.Fprintln(os.Stderr, "chute-agent:", oneLine(warning))
	}
	return outputs.Upload(ctx)
}

func (a *agent) commandOf(job protocol.Job, paths map[string]string) (process.Command, error) {
	command := process.Command{
		Args: job.Command, Env: environment(job.Env, paths), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	}
	if a.manifest.Workdir == nil {
		return command, nil
	}
	command.Dir = filepath.Join(a.folder, "work")
	command.Env["PWD"] = command.Dir
	if err := os.Mkdir(command.Dir, 0o777); err != nil {
		return command, err
	}
	err := staging.Unpack(a.archive(), command.Dir)
	if err != nil && !errors.Is(err, syscall.ENOSPC) {
		err = badInput(err)
	}
	return command, err
}

func sampleUntilExit(running *process.Process) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	var peak int64
	for {
		select {
		case <-running.Exited():
			return
		case <-ticker.C:
			peak = max(peak, running.Memory(peak))
		}
	}
}

// writeAccount takes the error of a copy that failed, or nil.
func (a *agent) writeAccount(ctx context.Context, task int, usage protocol.Usage, copyErr error) {
	if a.manifest.UsageFolder == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, usagePatience)
	defer cancel()
	at, addressErr := api.ParseLocation(a.manifest.UsageFolder + protocol.UsageName(task))
	account := protocol.Account{Usage: usage}
	if copyErr != nil {
		account.Reason, account.Message = reasonOf(copyErr), oneLine(copyErr.Error())
	}
	if errors.Is(copyErr, syscall.ENOSPC) {
		account.Reason = protocol.DiskFull
	}
	content, err := json.Marshal(account)
	if addressErr == nil && err == nil {
		_ = a.client.Create(ctx, at, content) // The job has ended as it has, with or without this.
	}
}
