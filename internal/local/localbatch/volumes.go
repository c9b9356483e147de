package localbatch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/chutejobs/chute/internal/local/bucketcopy"
	"github.com/chutejobs/chute/internal/local/runner"
)

// sharedDir holds what is fetched once for all of the job's tasks.
func (j *liveJob) sharedDir() string { return filepath.Join(j.dir(), "shared") }

// volumes lists the volumes of the task in taskDir. The read-only ones are shared by all tasks.
func (j *liveJob) volumes(taskDir string) []bucketcopy.Volume {
	var volumes []bucketcopy.Volume
	for i, spec := range j.spec.GetTaskSpec().GetVolumes() {
		v, dir := bucketcopy.Volume{Mount: runner.Mount{Target: spec.GetMountPath()}}, taskDir
		v.ReadOnly = slices.Contains(spec.GetMountOptions(), "-o ro")
		if v.ReadOnly {
			dir = j.sharedDir()
		}
		v.Source = filepath.Join(dir, "volume-"+strconv.Itoa(i))
		if gcs := spec.GetGcs(); gcs != nil {
			bucket, folder, _ := strings.Cut(gcs.GetRemotePath(), "/")
			v.Bucket, v.Folder = j.server.opts.Storage.Bucket(bucket), folder
			v.Cache = filepath.Join(j.server.opts.Dir, "cache")
			setOptions(&v, spec.GetMountOptions())
		}
		volumes = append(volumes, v)
	}
	return volumes
}

// setOptions reads both "--NAME=VALUE" and "--NAME VALUE".
func setOptions(v *bucketcopy.Volume, options []string) {
	for _, option := range options {
		name, value, _ := strings.Cut(strings.Replace(option, " ", "=", 1), "=")
		_ = v.SetOption(strings.TrimPrefix(name, "--"), value) // A limit that is no number allows no rename.
	}
}

func (j *liveJob) mounts(taskDir string) (mounts []runner.Mount) {
	for _, v := range j.volumes(taskDir) {
		mounts = append(mounts, v.Mount)
	}
	return mounts
}

// startsTogether reports whether Batch could start all of several tasks at once. None can then
// count on seeing another's files, and one copy of their output folders will do for all.
func (j *liveJob) startsTogether() bool {
	count := j.spec.GetTaskCount()
	return count > 1 && cmp.Or(j.spec.GetParallelism(), count) >= count
}

// fillShared fetches what all tasks share, unless an earlier task has.
func (j *liveJob) fillShared(ctx context.Context) error {
	j.filling.Lock()
	defer j.filling.Unlock()
	if j.sharedIsFilled {
		return nil
	}
	if err := os.RemoveAll(j.sharedDir()); err != nil {
		return err
	}
	for _, v := range j.volumes(j.sharedDir()) {
		var err error
		switch {
		case v.ReadOnly:
			err = v.Fill(ctx, j.spec.GetTaskSpec().GetEnvironment().GetVariables())
		case j.startsTogether():
			err = v.Fill(ctx, j.taskFile.Shared)
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", v.Target, err)
		}
	}
	j.sharedIsFilled = true
	return nil
}

// fillVolumes makes a task's volumes ready.
func (j *liveJob) fillVolumes(ctx context.Context, taskDir string, index int64, retry int) error {
	if err := j.fillShared(ctx); err != nil {
		return err
	}
	shared := j.volumes(j.sharedDir())
	for i, v := range j.volumes(taskDir) {
		if v.ReadOnly {
			continue
		}
		var err error
		// A task that runs again must find what it wrote before.
		if j.startsTogether() && retry == 0 {
			err = v.CopyFrom(shared[i])
		} else {
			err = v.Fill(ctx, j.taskFile.Shared)
		}
		if err == nil {
			err = v.Fetch(ctx, j.taskFile.Own(int(index)))
		}
		if err != nil {
			return fmt.Errorf("mount %s: %w", v.Target, err)
		}
	}
	return nil
}
