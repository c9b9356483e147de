package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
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
	job, err := a.jobOfTask(ctx, task)
	if err != nil {
		return 0, err
	}
	if len(arguments) > 0 {
		job.Command = arguments
	}
	if a.manifest.Workdir != nil || len(job.Inputs)+len(job.Outputs) > 0 {
		if err := a.makeFolder(ctx); err != nil {
			return 0, err
		}
	}
	area := staging.Area{Client: a.client, Folder: a.folder, Job: job}
	command, err := a.prepareSingle(ctx, area)
	if err != nil {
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
	defer a.writeUsage(ctx, task, usage)
	if code != 0 {
		return code, nil
	}
	outputs, err := area.Collect(ctx)
	if err != nil {
		return 0, err
	}
	return 0, outputs.Upload(ctx)
}

func (a *agent) prepareSingle(ctx context.Context, area staging.Area) (process.Command, error) {
	command := process.Command{Args: area.Job.Command, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	paths, err := area.Prepare(ctx)
	if err != nil {
		return command, err
	}
	command.Env = environment(area.Job.Env, paths)
	if a.manifest.Workdir == nil {
		return command, nil
	}
	command.Dir = filepath.Join(a.folder, "work")
	command.Env["PWD"] = command.Dir
	if err := os.Mkdir(command.Dir, 0o777); err != nil {
		return command, err
	}
	return command, staging.Unpack(a.archive(), command.Dir)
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

func (a *agent) writeUsage(ctx context.Context, task int, usage protocol.Usage) {
	if a.manifest.UsageFolder == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, usagePatience)
	defer cancel()
	at, addressErr := api.ParseLocation(a.manifest.UsageFolder + protocol.UsageName(task))
	content, err := json.Marshal(usage)
	if addressErr == nil && err == nil {
		_ = a.client.Create(ctx, at, content) // The job has ended as it has, with or without this.
	}
}
